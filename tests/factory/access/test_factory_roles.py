"""Giving and taking roles in single factories."""

import io

import pytest
from django.core.management import CommandError, call_command
from lxml import html

from factory.access import users
from factory.access.models import AuditEntry, FactoryRole, User
from factory.access.roles import Role, has_role, role_in
from factory.catalog import factories
from factory.errors import Refused
from tests.support.access import client_for, user_for
from tests.support.pages import texts


@pytest.fixture
def ana(db):
    return User.objects.create_user("ana", role="editor")


def changes():
    entries = AuditEntry.objects.filter(target="user ana").order_by("pk")
    return list(entries.values_list("factory", "detail"))


def test_a_role_in_a_factory_replaces_the_general_one(ana):
    assert has_role(ana, Role.EDITOR, "prod")
    users.set_roles(ana, "operator", {"Prod": "viewer", "dev": "editor"})
    found = [role_in(ana, name) for name in ("PROD", "dev", "other", None)]
    assert found == ["viewer", "editor", "operator", "operator"]
    ana.is_active = False
    assert not has_role(ana, Role.VIEWER, "dev")


def test_only_what_differs_is_written(ana, django_assert_num_queries):
    users.set_roles(ana, "", {"prod": "viewer", "dev": "editor"})
    with django_assert_num_queries(2):
        users.set_roles(ana, "", {"PROD": "viewer", "dev": "editor"})
    users.set_roles(ana, "", {"prod": "operator"})
    assert changes() == [
        ("", "role none (was editor)"),
        ("prod", "role in prod: viewer"),
        ("dev", "role in dev: editor"),
        ("dev", "role in dev: removed (was editor)"),
        ("prod", "role in prod: operator (was viewer)"),
    ]


def test_setting_roles_undoes_no_other_change(ana):
    User.objects.update(is_active=False)
    users.set_roles(ana, "viewer", {})
    assert not User.objects.get().is_active


@pytest.mark.parametrize(
    ("role", "in_factories", "message"),
    [
        ("admin", {"prod": "viewer"}, "An admin is an admin in every factory"),
        ("publisher", {}, "A user's role is one of"),
        ("", {"prod": "admin"}, "viewer, operator or editor"),
        ("", {"a b": "viewer"}, "A factory's name must be"),
        ("", {"prod": "viewer", "PROD": "editor"}, "two roles"),
    ],
)
def test_roles_that_make_no_sense_are_refused(ana, role, in_factories, message):
    with pytest.raises(Refused, match=message):
        users.set_roles(ana, role, in_factories)
    assert changes() == []


def test_the_last_admin_keeps_the_role(db):
    with pytest.raises(Refused, match="only admin"):
        users.set_roles(user_for("admin"), "editor", {"prod": "viewer"})


@pytest.mark.parametrize(
    ("general", "there", "afterwards"),
    [("", "viewer", ""), ("viewer", "editor", "viewer"), ("editor", "viewer", "viewer")],
)
def test_nobody_gains_in_the_namesake_of_a_deleted_factory(
    ana, factory, general, there, afterwards
):
    users.set_roles(ana, general, {"SHOP": there})
    factories.delete(factory)
    assert role_in(User.objects.get(), factories.create("shop")) == afterwards


def save(user, **form):
    form = {"username": user.username, "role": user.role, "is_active": "on"} | form
    return client_for("admin").post(f"/users/{user.pk}/", form)


def test_an_admin_gives_roles_in_the_users_form(ana, factory):
    factories.create("Mill")
    save(ana, role="", **{"in-shop": "operator", "in-mill": ""})
    assert changes() == [("", "role none (was editor)"), ("shop", "role in shop: operator")]
    admin = client_for("admin")
    assert texts(admin.get("/users/"), f"//tr[@id='user-{ana.pk}']/td")[1:3] == [
        "None",
        "Operator in shop",
    ]
    for name, listed in {"shop": ["admin", "ana"], "mill": ["admin"]}.items():
        page = admin.get(f"/factories/{name}/settings/")
        assert texts(page, "//*[@id='members']//td[1]") == listed
    assert texts(client_for("editor").get("/factories/shop/settings/"), "//*[@id='members']") == []


def test_the_form_keeps_a_role_that_it_did_not_show_and_shows_one_without_a_factory(ana):
    users.set_roles(ana, "editor", {"Prod": "viewer"})
    assert "Prod (no such factory now)" in client_for("admin").get(f"/users/{ana.pk}/").text
    save(ana)
    assert User.objects.get(pk=ana.pk).in_factories == {"prod": "viewer"}
    save(ana, **{"in-prod": ""})
    assert User.objects.get(pk=ana.pk).in_factories == {}


@pytest.mark.parametrize(
    "meanwhile", [{"in-shop": "viewer"}, {"role": "operator"}, {"is_active": ""}]
)
def test_a_form_that_was_open_undoes_no_other_admins_change(ana, factory, meanwhile):
    def drawn():
        page = html.fromstring(client_for("admin").get(f"/users/{ana.pk}/").text)
        return dict(page.xpath("//form[.//*[@name='drawn_from']]")[0].form_values())

    stale = drawn()
    save(ana, **stale | meanwhile)
    before = changes()
    assert "Someone has changed this user" in save(ana, **stale).text
    assert changes() == before != []
    save(ana, **drawn() | {"username": "anna"})
    assert User.objects.get(pk=ana.pk).username == "anna"


def test_nobody_becomes_an_admin_and_keeps_a_role_in_one_factory(ana, factory):
    users.set_roles(ana, "editor", {"shop": "viewer"})
    form = {"username": "ana", "role": "admin", "is_active": "on"}
    in_admin = client_for("admin").post(f"/admin/access/user/{ana.pk}/change/", form)
    for response in (save(ana, role="admin"), in_admin):
        assert "Take away the roles in shop" in response.text
    assert User.objects.get(pk=ana.pk).role == "editor"
    save(ana, role="admin", **{"in-shop": ""})
    assert User.objects.get(pk=ana.pk).role == "admin"


def test_deleting_a_user_in_the_admin_takes_their_roles_along(ana):
    users.set_roles(ana, "", {"shop": "viewer"})
    client_for("admin").post(f"/admin/access/user/{ana.pk}/delete/", {"post": "yes"})
    assert not FactoryRole.objects.exists()


def test_the_command_sets_and_shows_roles(ana, factory):
    def role(*words):
        call_command("role", "ANA", *words, stdout=(out := io.StringIO()))
        return out.getvalue().splitlines()

    role("viewer", "--factory", "shop")
    role("editor", "--factory", "mill")
    assert role("none") == [
        "General role: none",
        "In mill: editor (no such factory now)",
        "In shop: viewer",
    ]
    assert role("general", "--factory", "MILL") == ["General role: none", "In shop: viewer"]
    for words in [("none", "--factory", "shop"), ("general",), ("admin", "--factory", "shop")]:
        with pytest.raises(CommandError):
            role(*words)
    assert role() == ["General role: none", "In shop: viewer"]
