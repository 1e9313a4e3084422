"""Passwords and links beside single sign-on, and the way back in."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from factory.access import first_run, links, users
from factory.access.models import User
from factory.catalog import factories
from factory.errors import Refused
from tests.factory.sso.conftest import Browser
from tests.support.pages import HTMX

pytestmark = pytest.mark.django_db
PASSWORD = "seven quiet otters"
CREDENTIALS = {"username": "cy", "password": PASSWORD}


@pytest.fixture
def cy(provider):
    """A local admin's browser."""
    User.objects.create_user("cy", password=PASSWORD, role="admin")
    (browser := Browser()).post("/sign-in/", CREDENTIALS)
    return browser


def by_link(*arguments, browser=None):
    call_command("signin", *arguments, stdout=(printed := StringIO()), stderr=StringIO())
    (browser := browser or Browser()).get(printed.getvalue().strip())
    return browser


def move(browser, subject):
    return browser.sign_in(subject, browser.post("/sso/move/").context["address"])


def test_a_managed_user_gets_no_password_or_link(signed_in):
    bo, user = signed_in("b2"), User.objects.get()
    new = {"new_password1": PASSWORD, "new_password2": PASSWORD}
    for path in ("/password/", "/admin/password_change/"):
        assert bo.post(path, new).status_code == 403
    assert "Change password" not in bo.get("/users/").text
    for command in ("signin", "changepassword"):
        with pytest.raises(CommandError, match="uses single sign-on"):
            call_command(command, "bo")
    with pytest.raises(Refused):
        links.issue(user)
    user.set_password(PASSWORD)
    user.save()
    bo.post("/sign-in/", {"username": "bo", "password": PASSWORD})
    assert bo.who is None


def test_managed_sessions_end_when_single_sign_on_is_taken_away(signed_in, settings):
    bo = signed_in("b2")
    settings.OIDC_ISSUER = ""
    assert bo.who is None
    assert "not set up" in bo.get("/sso/start/").text
    assert by_link("bo", "--local", browser=bo).get("/users/").status_code == 200


def test_a_local_user_moves_by_signing_in_to_both(cy, signed_in):
    (other := Browser()).post("/sign-in/", CREDENTIALS)
    link = links.issue(User.objects.get())
    assert move(cy, "a1").url == "/"
    user = User.objects.get()
    assert (user.role, user.has_usable_password(), user.is_managed) == ("editor", False, True)
    assert (cy.who, other.who, signed_in("a1").who) == ("cy", None, "cy")
    assert Browser().get(link).status_code == 403


def test_a_move_that_would_lose_something_is_refused(cy, provider, signed_in):
    signed_in("a1")
    provider.people["c3"] = {}
    assert "already the user ana" in move(cy, "a1").text
    assert "no role here" in move(cy, "c3").text
    assert (cy.who, User.objects.get(username="cy").is_managed) == ("cy", False)
    assert Browser().post("/sso/move/").url.startswith("/sign-in/")


def test_an_ordinary_sign_in_moves_nobody(cy):
    cy.sign_in("a1")
    assert (cy.who, User.objects.get(username="cy").is_managed) == ("ana", False)


def test_passwords_can_be_turned_off(cy, settings):
    earlier = by_link("cy")
    settings.PASSWORDS = False
    assert (cy.who, earlier.who) == (None, None)
    for path in ("/sign-in/", "/admin/login/"):
        assert 'type="password"' not in cy.get(path, follow=True).text
        cy.post(path, CREDENTIALS)
        assert "_auth_user_id" not in cy.session
    with pytest.raises(CommandError, match="turned off"):
        call_command("changepassword", "cy")


def test_without_passwords_only_the_command_makes_links(cy, signed_in, settings, clock):
    settings.PASSWORDS = False
    address = f"/users/{User.objects.get().pk}/"
    bo, form = signed_in("b2"), {"role": "admin", "is_active": "on"}
    bo.post(address, {**form, "username": "cy", "link": "yes"}, headers=HTMX)
    bo.post("/users/new/", {**form, "username": "spare"}, headers=HTMX)
    assert not User.objects.exclude(link_digest="").exists()
    rescued = by_link()
    assert (rescued.who, rescued.get("/password/").status_code) == ("cy", 403)
    clock.shift(8 * 3600)
    assert rescued.who is None


def test_the_first_link_is_printed_only_while_it_is_needed(signed_in, settings):
    settings.PASSWORDS = False
    assert (first_run.sign_in_path(), User.objects.count()) == (None, 0)
    settings.PASSWORDS = True
    assert first_run.sign_in_path()
    signed_in("b2")
    assert first_run.sign_in_path() is None


def test_the_command_makes_an_admin_if_no_local_one_is_left(signed_in, settings):
    settings.PASSWORDS = False
    signed_in("b2")
    assert by_link().get("/users/").status_code == 200
    admin = User.objects.get(username="admin")
    admin.is_active = False
    users.save(admin)
    assert [by_link().who, by_link().who] == ["admin-2", "admin-2"]


def test_an_admin_may_deactivate_a_managed_user_but_not_set_roles(cy, signed_in):
    signed_in("a1")
    ana = User.objects.get(username="ana")
    form = {"username": "ana", "role": "operator", "in-production": "editor", "is_active": "on"}
    assert cy.post(f"/admin/access/user/{ana.pk}/change/", form).status_code == 302
    cy.post(f"/users/{ana.pk}/", {**form, "is_active": ""}, headers=HTMX)
    with pytest.raises(Refused, match="provider sets"):
        users.set_roles(ana, "viewer", {})
    ana = User.objects.get(username="ana")
    assert (ana.role, ana.role_in("production"), ana.is_active) == ("editor", "viewer", False)


def test_the_admin_lists_and_releases_identities(cy, signed_in):
    ana, key = signed_in("a1"), User.objects.get(username="ana").identity.pk
    for page in ("grant/?q=ana", "identity/?q=a1"):
        assert ">ana<" in cy.get(f"/admin/sso/{page}").text
    cy.post(f"/admin/sso/identity/{key}/delete/", {"post": "yes"})
    assert (ana.who, User.objects.get(username="ana").is_managed) == (None, False)


def test_deleting_a_factory_leaves_the_providers_roles(provider, signed_in):
    provider.people["a1"]["groups"] = ["analysts"]
    browser = signed_in("a1")
    factories.delete(factories.create("production"))
    factories.create("production")
    assert browser.get("/factories/production/").status_code == 200
