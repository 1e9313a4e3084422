from urllib.parse import unquote, urlsplit

import pytest

from factory.access import vault
from factory.errors import Refused
from factory.models import Factory
from tests.support.access import client_for
from tests.support.rest import Api


def test_the_store_comes_before_the_environment(factory, monkeypatch):
    factory.sandbox = False
    monkeypatch.setenv("HEADRACE_SECRET_DB_PASSWORD", "from the environment")
    assert vault.secret(factory, "db-password") == "from the environment"
    vault.store(factory, "DB-Password", "first")
    vault.store(factory, "db-password", "second")
    assert vault.secret(factory, "DB-PASSWORD") == "second"


def test_another_factory_cannot_read_a_stored_secret(factory):
    vault.store(factory, "api-key", "ours")
    with pytest.raises(Refused, match="HEADRACE_SECRET_API_KEY"):
        vault.secret(Factory.objects.create(name="other"), "api-key")


def test_only_secret_variables_expand(monkeypatch):
    monkeypatch.setenv("HEADRACE_SECRET_A", r"\1${HOME}")
    found = set()
    assert vault.expand(Factory(), "x:${HEADRACE_SECRET_A}@y", found) == r"x:\1${HOME}@y"
    assert found == {r"\1${HOME}"}
    for text in ("${HOME}", "${HEADRACE_SIGNING_KEY}", "${HEADRACE_SECRET_ABSENT}"):
        with pytest.raises(Refused):
            vault.expand(Factory(), text)


def test_the_page_lists_what_definitions_need_and_takes_values(factory):
    password = {"type": "AzureKeyVaultSecret", "secretName": "sftp-key"}
    Api().define("linkedservices/partner", type="Sftp", typeProperties={"password": password})
    browser, page = client_for("admin"), "/factories/shop/secrets/"
    assert all(words in browser.get(page).text for words in ("sftp-key", "Not set", "partner"))

    assert "hush" not in browser.post(f"{page}set/", {"name": "a b", "value": "hush"}).text
    browser.post(f"{page}set/", {"name": "sftp-key", "value": " line one\r\nline two\r\n"})
    assert vault.secret(factory, "sftp-key") == " line one\nline two"
    assert "Not set" not in browser.get(page).text
    browser.post(f"{page}{factory.secrets.get().pk}/delete/")
    assert not factory.secrets.exists()


@pytest.mark.parametrize("scheme", ["postgresql", "sftp"])
def test_any_password_can_stand_in_a_url(monkeypatch, scheme):
    monkeypatch.setenv("HEADRACE_SECRET_A", password := "p@ss/w+rd#1:%40?")
    url = urlsplit(vault.expand(Factory(), scheme + "://me:${HEADRACE_SECRET_A}@db/sales"))
    assert (unquote(url.password), url.hostname, url.path) == (password, "db", "/sales")
    assert (
        vault.expand(Factory(), "https://acme?${HEADRACE_SECRET_A}") == f"https://acme?{password}"
    )
