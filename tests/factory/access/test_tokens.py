import re
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from factory.access.models import AuditEntry, Token
from tests.support.access import client_for, token_for
from tests.support.rest import Api


def printed_by(*arguments):
    call_command("token", *arguments, stdout=(printed := StringIO()))
    return printed.getvalue()


def test_the_command_prints_only_an_admin_token_that_is_not_stored(factory):
    text = printed_by("deploy")
    assert re.fullmatch(r"hr_\w{48}\n", text)
    Api(token=text.strip()).ok("GET")
    assert Token.objects.get().role == "admin"
    assert text[8:-1] not in str([*Token.objects.values(), *AuditEntry.objects.values()])


@pytest.mark.parametrize(
    "arguments",
    [["x", "--factory", ""], [" "], ["x" * 101], ["a", "--role", "king"], ["a", "--days", "0"]],
)
def test_the_command_refuses_bad_arguments(db, arguments):
    with pytest.raises(CommandError):
        printed_by(*arguments)
    assert not Token.objects.exists()


def test_a_token_expires(factory, clock):
    api = Api(token=printed_by("brief", "--role", "viewer", "--days", "2").strip())
    api.ok("GET")
    clock.shift(timedelta(days=2))
    assert api.refused(401, "GET")["code"] == "ExpiredAuthenticationToken"


def test_a_token_is_made_shown_once_and_revoked_in_the_dashboard(factory):
    browser = client_for("admin")
    shown = browser.post("/tokens/new/", {"name": "ci", "role": "viewer", "factory": "shop"})
    text = shown.context["text"]
    assert "no-store" in shown["Cache-Control"]
    Api(token=text).ok("GET")
    token = Token.objects.get()
    assert (token.factory, token.created_by, bool(token.last_used_at)) == ("shop", "admin", True)
    assert text not in browser.get("/tokens/").text
    browser.post(f"/tokens/{token.pk}/revoke/")
    assert "revoked" in Api(token=text).refused(401, "GET")["message"]


def test_the_admin_site_revokes(factory):
    api = Api(token=token_for("viewer"))
    chosen = {"action": "revoke", "_selected_action": Token.objects.get().pk}
    client_for("admin").post("/admin/access/token/", chosen)
    api.refused(401, "GET")


@pytest.mark.parametrize("text", ["", "hr_unknown", "é", "x" * 10_000])
def test_an_unknown_token_is_a_401_that_does_not_repeat_it(factory, text):
    response = Api(token=text).send("GET")
    assert (response.status_code, response["WWW-Authenticate"][:6]) == (401, "Bearer")
    assert "hr_unknown" not in response.text
