"""Walks every route, so that a new one cannot be left open."""

import re
import uuid

import pytest
from django.contrib import admin
from django.http import HttpResponse
from django.test import Client
from django.urls import path, reverse

from factory import urls
from factory.access.roles import INCLUDES, AccessRule, Role
from factory.catalog import factories
from tests.support.access import client_for, member, token_for, user_for
from tests.support.rest import Api
from tests.support.routes import every_route, rest_calls

USERS = [Role.VIEWER, Role.OPERATOR, Role.EDITOR, Role.ADMIN]
# A view that is open, or that checks a token itself, has to be named here.
PUBLIC = {
    "factory.access.views.signing_in",
    "factory.api.base.urls",
    "factory.sso.views",
    "runs.callbacks",
    "runs.health",
    "triggers.events.endpoint",
}
ANYWHERE = {
    *("/", "/factories/", "/new-factory/", "/upload/", "/cluster/banner/", "/time-zone/"),
    *("/password/", "/admin/password_change/"),
}
urlpatterns = [
    path("forgotten/", lambda request: HttpResponse("open")),
    *urls.urlpatterns,
]


def pages():
    for route in every_route():
        rule = getattr(route.callback, "access_rule", None)
        if isinstance(rule, AccessRule) and rule.read:
            samples = {"int": "999", "uuid": str(uuid.uuid4()), "kind": "pipelines"}
            address = re.sub(
                r"<(?:(\w+):)?\w+>", lambda m, s=samples: s.get(m[1], "shop"), route.pattern
            )
            yield f"/{address}", rule


def test_every_route_has_a_rule():
    assert [route for route in every_route() if not hasattr(route.callback, "access_rule")] == []


def test_the_public_routes_are_the_known_ones():
    public = [r for r in every_route() if r.callback.access_rule == AccessRule(None, None)]
    assert {route.callback.__module__ for route in public} == PUBLIC


@pytest.mark.urls(__name__)
def test_a_view_without_a_rule_is_shut(db):
    assert client_for("admin").get("/forgotten/").status_code == 403


def test_every_page_asks_a_stranger_to_sign_in(factory):
    stranger = Client(headers={"Authorization": f"Bearer {token_for('admin')}"})
    for address, _ in pages():
        for response in (stranger.get(address), stranger.post(address)):
            assert response.status_code == 302, address
            assert response.url.startswith("/sign-in/"), address


@pytest.mark.parametrize("role", USERS[:-1])
def test_every_page_refuses_a_lower_role(factory, role):
    client = client_for(role)
    for address, rule in pages():
        for send, needed in [(client.get, rule.read), (client.post, rule.write)]:
            if needed not in INCLUDES[role]:
                assert send(address).status_code == 403, address


@pytest.mark.parametrize(
    ("general", "there"),
    [("editor", "viewer"), ("editor", "operator"), ("viewer", "operator"), ("", "editor")],
)
def test_every_page_of_a_factory_goes_by_the_role_there(factory, general, there):
    factories.set_sandbox(factory, True)  # or only an admin could delete it
    client = member(general, shop=there, mill="editor")
    for address, rule in pages():
        if address.startswith("/factories/shop/"):
            for send, needed in [(client.get, rule.read), (client.post, rule.write)]:
                assert (send(address).status_code == 403) == (needed not in INCLUDES[there]), (
                    address
                )


def test_the_pages_outside_factories_are_the_known_ones(factory):
    """Each of these must itself keep to the user's factories, or need an admin."""
    outside = {address for address, rule in pages() if rule.read != Role.ADMIN}
    assert {each for each in outside if not each.startswith("/factories/shop/")} == ANYWHERE
    nobody = member("")
    refused = {each for each in ANYWHERE if nobody.get(each, follow=True).status_code != 200}
    assert refused == {"/new-factory/", "/upload/"}


def needed_for(method, address):
    """The roles as the manual states them, apart from how the code does."""
    if method == "GET" or re.search(r"/query\w+$|SubscriptionStatus$", address):
        return Role.VIEWER
    return Role.OPERATOR if method == "POST" else Role.EDITOR


@pytest.mark.parametrize("role", list(Role))
def test_every_rest_route_admits_exactly_the_right_roles(db, role):
    api = Api(role)
    for method, address, _ in rest_calls(name="x", run_id="x"):
        refused = api.send(method, address, b"{").status_code == 403
        assert refused == (needed_for(method, address) not in INCLUDES[role]), (method, address)


def test_no_rest_route_takes_a_session_or_a_token_for_another_factory(factory):
    signed_in, limited = client_for("admin"), Api(token=token_for("admin", factory="other"))
    for method, address, _ in rest_calls(name="x", run_id="x"):
        assert signed_in.generic(method, address).status_code == 401
        if "/shop" in address:
            limited.refused(403, method, address)


@pytest.mark.parametrize("role", USERS)
def test_the_admin_follows_the_roles(factory, role, rf):
    client, request = client_for(role), rf.get("/")
    request.user = user_for(role)
    for model, model_admin in admin.site._registry.items():
        app, name = model._meta.app_label, model._meta.model_name
        private = app in ("access", "axes", "django_q", "keys", "sso") or name == "binding"
        status = client.get(reverse(f"admin:{app}_{name}_changelist")).status_code
        assert status == (403 if private and role != Role.ADMIN else 200), name
        changes = [
            model_admin.has_add_permission(request),
            model_admin.has_delete_permission(request),
            role == Role.VIEWER and model_admin.has_change_permission(request),
            role == Role.VIEWER and not private and model_admin.get_actions(request),
        ]
        if role in (Role.VIEWER, Role.OPERATOR):
            assert not any(changes), name


def test_the_admin_is_shut_to_strangers(db, client):
    assert "next=/admin/access/user/" in client.get("/admin/access/user/").url


@pytest.mark.parametrize(("allowed", "status"), [(False, 403), (True, 200)])
def test_an_admin_schedules_python_only_where_commands_are_allowed(db, settings, allowed, status):
    settings.CUSTOM_COMMANDS = allowed
    assert client_for("admin").get("/admin/django_q/schedule/add/").status_code == status
