import os
import subprocess
import sys

import pytest
from django.test import Client
from django.urls import path

from factory import urls
from factory.access.roles import Role, requires
from factory.errors import NotFound, Refused
from tests.support.access import client_for
from tests.support.needs import ROOT


@requires(Role.VIEWER)
def refuse(request, how):
    raise {"absent": NotFound, "wrong": Refused}[how]("Not <that> one.")


urlpatterns = [path("refuse/<how>/", refuse), *urls.urlpatterns]


def test_check_deploy_is_clean_with_an_https_address(tmp_path):
    settings = {"HEADRACE_HOME": str(tmp_path), "HEADRACE_PUBLIC_URL": "https://headrace.example"}
    command = [sys.executable, "manage.py", "check", "--deploy", "--fail-level", "WARNING"]
    environment = os.environ | settings | {"DJANGO_SETTINGS_MODULE": "factory.settings"}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("address", ["/sign-in/", "/admin/login/", "/nowhere/", "/static/logo.svg"])
def test_pages_forbid_inline_script(db, client, address):
    assert "script-src 'self';" in client.head(address)["Content-Security-Policy"]


def test_an_unknown_host_is_told_what_to_set(db, client):
    response = client.get("/sign-in/", headers={"Host": "elsewhere.example"})
    assert response.status_code == 400
    assert "HEADRACE_ALLOWED_HOSTS" in response.text
    assert "cluster" in client.get("/healthz", headers={"Host": "elsewhere.example"}).text


@pytest.mark.parametrize(
    ("setting", "value", "host"),
    [
        ("HOST", "192.0.2.7", "192.0.2.7:8000"),
        ("HOST", "2001:db8::7", "[2001:db8::7]"),
        ("PUBLIC_URL", "http://mill.example:81", "mill.example:81"),
    ],
)
def test_the_address_given_at_start_is_known(db, settings, setting, value, host):
    settings.ALLOWED_HOSTS = []
    setattr(settings, setting, value)
    assert Client().get("/sign-in/", headers={"Host": host}).status_code == 200


def test_a_form_from_elsewhere_is_refused(db):
    response = client_for("admin", enforce_csrf_checks=True).post("/tokens/new/", {"name": "x"})
    assert (response.status_code, "Nothing was changed" in response.text) == (403, True)


@pytest.mark.urls(__name__)
def test_a_refusal_becomes_a_page_or_a_message(db):
    browser = client_for("admin")
    for how, status in [("absent", 404), ("wrong", 400)]:
        response = browser.get(f"/refuse/{how}/")
        assert (response.status_code, "Not &lt;that&gt; one." in response.text) == (status, True)
    back = browser.post("/refuse/wrong/", headers={"Referer": "http://testserver/users/?a=1"})
    assert back.url == "/users/?a=1"
    assert "Not &lt;that&gt; one." in browser.get(back.url).text
    assert browser.post("/refuse/wrong/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"
    assert "Not &lt;that&gt; one." in browser.get(back.url).text


def test_htmx_is_sent_to_sign_in_and_back_to_its_page(db, client):
    headers = {"HX-Request": "true", "Referer": "http://testserver/tokens/"}
    assert client.get("/tokens/new/", headers=headers)["HX-Redirect"] == "/sign-in/?next=/tokens/"
