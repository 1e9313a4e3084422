"""Giving and taking roles in single factories."""

import pytest

from factory.access import users
from factory.access.models import AuditEntry, User
from factory.access.roles import Role, has_role, role_in
from factory.catalog import factories
from factory.errors import Refused
from tests.support.access import user_for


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
