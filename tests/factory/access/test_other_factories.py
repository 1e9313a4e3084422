"""Walks every route as someone whose roles differ between factories, and compares the answers."""

# ruff: noqa: F811 (the fixture `shop` is imported)

import difflib
import json
import re

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.messages import get_messages
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from factory.catalog import bindings, definitions, factories
from factory.db import index_hints
from factory.db.cascade import path_to
from factory.models import Definition, Factory
from runs import lifecycle
from runs.models import ActivityRun, PipelineRun
from tests.factory.access.test_secrets_stay_secret import route_values, shop  # noqa: F401
from tests.support.access import member, token_for
from tests.support.build import wait
from tests.support.crawling import addresses_of, contents, page_routes
from tests.support.deletion import delete_and_remove
from tests.support.engine import settle
from tests.support.pages import HTMX
from tests.support.rest import ALWAYS, Api, hourly
from tests.support.routes import rest_calls
from triggers.models import TriggerRun

MAIN = {"name": "main", "properties": {"activities": [wait("Pause", 0)]}}
# Made anew for each answer: tokens against forgery, Copy data's sheet, and some ids.
RANDOM = re.compile(r"\b\w{64}\b|eJyr[\w-]{20,}|(id&quot;: &quot;|request_id\W+value=.)[\w-]{36}")


def answers(client, addresses, posts=()):
    """By request, all that the user is told."""

    def told(response):
        messages = list(get_messages(response.wsgi_request))
        client.cookies.pop("messages", None)
        response.cookies.clear()
        del response["Content-Length"]
        return RANDOM.sub("", f"{response.status_code} {messages} {contents(response)}")

    found = {address: told(client.get(address, follow=True)) for address in addresses}
    for address, form in posts:
        found[f"{address} {form}"] = told(client.post(address, form, headers=HTMX))
    return found


def differences(one, other):
    def changed(key):
        lines = difflib.unified_diff(one[key].split("\n"), other[key].split("\n"), n=0)
        return "\n".join([key, *list(lines)[3:7]])

    return "\n\n".join(changed(key) for key in one if one[key] != other[key])


def addresses_in(values):
    return [each for pattern in page_routes() for each in addresses_of(pattern, values)]


def rows_of(factory):
    """By model, all that belongs to it."""
    paths = {model: path_to(Factory, model) for model in apps.get_models()}
    return {
        model: model._base_manager.filter(**{path: factory.pk}).order_by("pk")
        for model, path in paths.items()
        if path
    }


def state_of(factory):
    return {model: list(rows.values_list()) for model, rows in rows_of(factory).items()}


def in_admin(model, view="changelist", *args):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}", args=args)


@pytest.fixture
def mill(db):
    """It has namesakes of shop's definitions, so that routes get as far as their ids."""
    mill = factories.create("mill", sandbox=True)
    definitions.save(mill, "trigger", "hourly", {"name": "hourly", "properties": hourly()})
    start_run(mill)
    return mill


def start_run(factory):
    definitions.save(factory, "pipeline", "main", MAIN)
    lifecycle.create_run(factory.definitions.named("pipeline", "main"), {})
    settle()
    return factory.runs.get()


def attempts_on(hidden, mill):
    """Addresses and posts that name the hidden factory or its rows, by any way in."""
    values = route_values(hidden)
    run, trigger_run = values["run_id"][0], values["trigger_run_id"][0]
    versions = hidden.revisions.exclude(version=None).values_list("version", flat=True)
    event = hidden.events.earliest("pk").pk
    values |= {
        "factory": ["mill"],
        "name": ["main", "hourly"],
        "kind": ["pipelines"],
        "run_id": [run, mill.runs.get().run_id],
        "trigger_run_id": [trigger_run],
        "uuid": [*values["uuid"], versions[0]],
        "int": sorted({*values["int"], event, hidden.deliveries.earliest("pk").pk}),
    }
    direct = addresses_in({key: each[:1] for key, each in values.items()} | {"factory": ["shop"]})
    addresses = [*addresses_in(values), *direct]
    addresses += [f"/factories/mill/runs/?{key}={run}" for key in ("q", "parent", "group")]
    addresses += [f"/factories/mill/{each}={run}" for each in ("runs.csv?q", "search/?q")]
    addresses += [f"/factories/mill/trigger-runs/?run={each}" for each in (run, trigger_run)]
    addresses += ["/admin/", "/upload/?name=shop"]
    posts = [(f"/factories/mill/runs/{verb}/", {"run": run}) for verb in ("cancel", "rerun")]
    for verb in ("cancel", "rerun", "fire"):
        posts.append((f"/factories/mill/trigger-runs/{verb}/", {"run": trigger_run}))
    posts += [
        ("/factories/mill/events/replay/", {"event": event}),
        ("/new-factory/", {"name": "SHOP"}),
    ]
    posts += [(each, {}) for each in direct if each.startswith("/factories/shop/")]
    for model, rows in rows_of(hidden).items():
        if admin.site.is_registered(model) and (row := rows.first()):
            addresses += [in_admin(model), in_admin(model, "change", row.pk)]
            for action in admin.site.get_model_admin(model).actions:
                posts.append((in_admin(model), {"action": action, "_selected_action": row.pk}))
    run_key = hidden.runs.earliest("pk").pk
    addresses += [in_admin(PipelineRun, view, run_key) for view in ("history", "delete")]
    addresses += [f"{in_admin(PipelineRun)}?q={each}" for each in ("main", run)]
    addresses += [f"{in_admin(TriggerRun)}?q={each}" for each in ("hourly", trigger_run)]
    choices = "/admin/autocomplete/?app_label=runs&model_name=pipelinerun&field_name=factory"
    return dict.fromkeys([*addresses, choices]), posts


def test_a_factory_without_a_role_is_like_one_that_does_not_exist(shop, mill):
    attempts, before = attempts_on(shop.factory, mill), state_of(shop.factory)
    client = member("", mill="editor")
    with_it = answers(client, *attempts)
    assert str(mill.runs.get().run_id) in with_it[in_admin(PipelineRun)]
    assert state_of(shop.factory) == before
    delete_and_remove(shop.factory)
    assert not (found := differences(with_it, answers(client, *attempts))), found


@pytest.mark.parametrize(("general", "there"), [("editor", "viewer"), ("viewer", "editor")])
def test_a_role_in_a_factory_shows_what_it_would_as_the_general_one(shop, general, there):
    # Someone who has been demoted must not be shown their drafts either.
    draft = member("editor").post("/factories/shop/new/pipelines/", {"name": "unpublished"})
    values = {key: each[:1] for key, each in route_values(shop.factory).items()}
    values |= {"kind": ["pipelines"], "name": ["main", "orders", "hourly"]}
    addresses = [each for each in addresses_in(values) if each.startswith("/factories/shop/")]
    addresses = [each for each in addresses if "/download/" not in each]  # a zip holds the time
    addresses += [draft.url, "/factories/shop/search/?q=unpublished"]
    usual = answers(member(there), addresses)
    own = answers(member(general, shop=there), addresses)
    own = {key: text.replace(" role in shop.", " role.") for key, text in own.items()}
    assert not (found := differences(usual, own)), found


@pytest.mark.parametrize("few", [0, 100])
def test_the_admin_lists_own_rows_whether_they_are_few_or_many(factory, mill, monkeypatch, few):
    monkeypatch.setattr(index_hints, "QUICK_TO_SORT", few)
    start_run(factory)
    for model in (PipelineRun, ActivityRun, Definition):
        listed = member("", mill="viewer").get(in_admin(model)).context["cl"].result_list
        assert set(listed) == set(rows_of(mill)[model]) != set()


def test_what_belongs_to_no_factory_needs_a_general_role(mill):
    client = member("", mill="editor")
    for model in admin.site._registry:
        if not path_to(Factory, model):
            assert client.get(in_admin(model)).status_code == 403, model
    assert member("").get("/admin/").status_code == 302


@pytest.mark.parametrize(
    "roles", [("editor", {"shop": "viewer"}), ("viewer", {"mill": "operator"})]
)
def test_an_action_in_the_admin_needs_the_role_for_every_row(factory, mill, roles):
    def rerun(*runs):
        form = {"action": "rerun", "_selected_action": [run.pk for run in runs]}
        return client.post(in_admin(PipelineRun), form, follow=True).text

    client, own, other = member(roles[0], **roles[1]), mill.runs.get(), start_run(factory)
    assert "This needs the operator role in shop" in rerun(own, other)
    assert PipelineRun.objects.count() == 2
    rerun(own)
    assert (mill.runs.count(), factory.runs.count()) == (2, 1)


def upload(client, name, **form):
    file = SimpleUploadedFile("new.json", json.dumps({**MAIN, "name": "new"}).encode())
    return client.post("/upload/", {"name": name, **(form or {"file": file})})


def test_an_upload_needs_the_role_in_its_factory_at_each_step(factory, mill):
    assert "has the viewer role in SHOP" in upload(member("editor", shop="viewer"), "SHOP").text
    client = member("", mill="editor")
    for name in ("shop", "absent"):
        assert f"has no role in {name}." in upload(client, name).text
    plan = upload(client, "mill").context
    yes = {"kept": plan["form"].upload.pk, "agreed": plan["report"].plan.token}
    assert "has the operator role" in upload(member("editor", mill="operator"), "mill", **yes).text
    assert not Definition.objects.filter(name="new").exists()
    upload(member("", mill="editor"), "mill", **yes)
    assert Definition.objects.get(name="new").factory == mill


def test_a_factory_is_made_by_whoever_would_be_its_editor(db):
    client = member("", mill="editor", shop="viewer")
    page = client.get("/factories/").text
    assert "You have a role in mill, shop." in page
    assert "/new-factory/" in page
    for name in ("mill", "shop", "other"):
        client.post("/new-factory/", {"name": name})
    assert list(Factory.objects.values_list("name", "sandbox")) == [("mill", True)]
    assert client.get("/").url == "/factories/mill/"
    assert "/new-factory/" not in client.get("/factories/").text


def test_a_refusal_does_not_name_another_factory(factory):
    bindings.bind(factory, "lake", "mill/in")
    page = member("", mill="editor").post("/new-factory/", {"name": "mill"}).text
    assert "are in use" in page
    assert "shop" not in page


def test_a_token_for_one_factory_learns_nothing_of_another(shop, mill):
    def replies():
        found = {"metrics": api.send("GET", "/metrics").text}
        for name in ("shop", "mill"):
            for method, path, _ in rest_calls(name="main", run_id=run, factory_name=name):
                if method == "GET" or name == "shop" or "query" in path or str(run) in path:
                    found[f"{method} {path}"] = api.send(method, path, ALWAYS).text
        return found

    api, run = Api(token=token_for("admin", "mill")), shop.factory.runs.earliest("pk").run_id
    with_it = replies()
    delete_and_remove(shop.factory)
    assert not (found := differences(with_it, replies())), found


def test_a_token_for_one_factory_gets_only_its_metrics(factory, mill):
    def series(token):
        lines = Api(token=token).send("GET", "/metrics").text.splitlines()
        return {line for line in lines if not line.startswith("#")}

    start_run(factory)
    every, own = series(token_for("viewer")), series(token_for("editor", "MILL"))
    assert own == {line for line in every if 'factory="mill"' in line} != set()
    assert Api(token=token_for("publisher", "mill")).send("GET", "/metrics").status_code == 403
