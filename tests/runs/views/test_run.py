import uuid

import pytest
from django.contrib import admin

from factory.catalog import mocks
from tests.support.access import client_for
from tests.support.build import activity, fail, pipeline, reference, wait
from tests.support.engine import finish, last, run_pipeline
from tests.support.pages import HTMX, text, texts, tree

NOW = "/factories/shop/pipelines/main/trigger-now/"
PARAMETERS = {
    "day": {"type": "string", "defaultValue": "today"},
    "count": {"type": "int", "defaultValue": 2},
    "dry": {"type": "bool", "defaultValue": False},
    "items": {"type": "array", "defaultValue": [1]},
    "token": {"type": "securestring", "defaultValue": "hunter22"},
}


def url(run, rest=""):
    return f"/factories/shop/runs/{run.run_id}/{rest}"


def rows(client, run, **query):
    return texts(client.get(url(run), query), "//tr[starts-with(@id, 'row-')]/td[1]")


def filled(response, **values):
    form = dict(tree(response).get_element_by_id("pane-form").fields)
    form |= {f"parameter-{name}": value for name, value in values.items()}
    return {name: value or "" for name, value in form.items()}


def test_trigger_now_sends_typed_values_once(factory, operator):
    pipeline(factory, wait("a"), parameters=PARAMETERS)
    pane = operator.get(NOW, headers=HTMX)
    assert "hunter22" not in pane.text
    form = filled(pane, day="", count="7", dry="true")
    assert operator.post(NOW, form).url == operator.post(NOW, form).url
    expected = {"day": "", "count": 7, "dry": True, "items": [1], "token": "hunter22"}
    assert factory.runs.get().arguments == expected


def test_trigger_now_names_each_bad_value(factory, operator):
    pipeline(factory, wait("a"), parameters=PARAMETERS)
    response = operator.post(NOW, filled(operator.get(NOW), count="1.5", items="{}"))
    count, items = texts(response, "//*[@class='errorlist']")
    assert "whole number" in count
    assert "JSON array" in items
    assert not factory.runs.exists()


@pytest.mark.parametrize(
    ("activities", "sentence"),
    [
        ([wait("a")], "Succeeded: no activity failed."),
        ([wait("a", 60)], "In progress: waiting for 'a'."),
        ([fail("a")], "Failed because 'a' failed and no activity handles its failure."),
        ([fail("a"), wait("b", after={"a": "Failed"})], "Succeeded with 1 handled failure: 'a'"),
        (
            [fail("a"), wait("log", after={"a": "Failed"}), wait("report", after="a")],
            "Failed because 'a' failed, which left 'report' skipped.",
        ),
    ],
)
def test_a_sentence_says_why(factory, operator, activities, sentence):
    run = run_pipeline(pipeline(factory, *activities))
    assert texts(operator.get(url(run)), "//*[@id='verdict']")[0].startswith(sentence)


def test_a_skipped_activity_says_why_and_the_graph_has_statuses(factory, operator):
    response = operator.get(url(run_pipeline(pipeline(factory, fail("a"), wait("b", after="a")))))
    assert texts(response, "//*[@class='node-label']") == ["a Failed", "b Skipped"]
    assert "It runs when 'a' is Succeeded" in text(response)


def test_every_attempt_is_listed(factory, clock, httpserver):
    httpserver.expect_request("/").respond_with_data(status=400)
    call = activity(
        "a", "WebActivity", url=httpserver.url_for("/"), method="GET", policy={"retry": 1}
    )
    definition = pipeline(factory, call, activity("b", "HDInsightHive"))
    mocks.save(factory, "main", "b", {})
    run = run_pipeline(definition, clock)
    operator = client_for("operator")  # now, or moving the clock would end its session
    assert sorted(rows(operator, run)) == ["a", "a Retry 1", "b Mocked"]
    nodes = texts(operator.get(url(run)), "//*[@class='node-label']")
    assert nodes == ["a Failed retried", "b Succeeded mocked"]


def test_iterations_are_paged_and_a_failed_one_is_found(factory, operator):
    seconds = "@if(equals(item(), 170), 'never', 0)"
    loop = activity("each", "ForEach", items="@range(101, 120)", activities=[wait("w", seconds)])
    run = run_pipeline(pipeline(factory, loop))
    assert len(rows(operator, run)) == 13
    inside = {"inside": last(run, "each").activity_run_id}
    [following] = tree(operator.get(url(run), inside)).xpath("//a[@rel='next']/@href")
    assert "w 151" in text(operator.get(url(run, following)))
    assert rows(operator, run, status="Failed", **inside) == ["w 170"]
    assert rows(operator, run, iteration=120) == ["w 220"]
    assert rows(operator, run, inside=uuid.uuid4()) == []
    assert "iteration 70 " in (pane := text(operator.get(url(run, "activity/?name=w"))))
    assert "Item170" in pane


def test_parent_and_child_link_to_each_other(factory, operator):
    pipeline(factory, wait("a"), name="child")
    call = activity("call", "ExecutePipeline", pipeline=reference("Pipeline", "child"))
    parent = run_pipeline(pipeline(factory, call))
    child = parent.children.get()
    assert url(child) in operator.get(url(parent)).text
    assert url(child) in operator.get(url(parent, "activity/?name=call")).text
    assert url(parent) in operator.get(url(child)).text


def test_a_rerun_from_the_failure_takes_new_parameters(factory, operator):
    second = wait("b", "@div(0, sub(pipeline().parameters.count, 2))", after="a")
    first = run_pipeline(pipeline(factory, wait("a"), second, parameters=PARAMETERS), token="own")
    pane = operator.get(url(first, "rerun/?start=failure"))
    operator.post(url(first, "rerun/"), filled(pane, count="3"))
    again = finish(factory.runs.latest("pk"))
    assert (first.status, again.status, again.arguments["token"]) == ("Failed", "Succeeded", "own")
    assert rows(operator, again) == ["a Reused", "b"]
    assert url(again) in operator.get(url(first)).text


def test_history_outlives_its_pipeline(factory, operator):
    main = pipeline(factory, wait("a"))
    run = run_pipeline(main)
    main.delete()
    assert rows(operator, run) == ["a"]


def test_no_page_shows_a_secret_or_obeys_markup(factory):
    name = "<img src=x> & co?"
    leak = activity(name, "Fail", message="@{pipeline().parameters.token}<img>", errorCode="<img>")
    run = run_pipeline(pipeline(factory, leak, name=name, parameters=PARAMETERS), day="<img>")
    client, attempt = client_for("admin"), f"attempts/{last(run, name).activity_run_id}/"
    pages = ["/factories/shop/pipelines/", "/factories/shop/runs/", url(run), url(run, attempt)]
    for page in pages[:]:
        pages += tree(client.get(page)).xpath("//main//a[starts-with(@href, '/')]/@href")
    for model in admin.site._registry:
        if model._meta.app_label in ("factory", "runs"):
            listing = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
            pages += [
                f"{listing}?q=img",
                *(f"{listing}{row.pk}/change/" for row in model.objects.all()),
            ]
    for page in set(pages):
        response = client.get(page, follow=True)
        assert response.status_code == 200, page
        body = response.getvalue().decode()
        assert "hunter22" not in body, page
        assert "text/html" not in response["Content-Type"] or "<img>" not in body, page
        assert "text/html" not in response["Content-Type"] or "<img src=x" not in body, page


def test_the_admin_acts_on_runs_but_cannot_edit_them(factory, operator):
    run = run_pipeline(pipeline(factory, wait("a", 600)))
    listing, admin_client = "/admin/runs/pipelinerun/", client_for("admin")
    assert admin_client.post(f"{listing}{run.pk}/change/").status_code == 403
    assert admin_client.post(f"{listing}{run.pk}/delete/").status_code == 403
    assert "main" in texts(operator.get(listing, {"q": run.run_id}), "//*[@id='result_list']")[0]

    client_for("viewer").post(listing, {"action": "cancel", "_selected_action": run.pk})
    assert finish(run).status == "InProgress"
    operator.post(listing, {"action": "cancel", "_selected_action": run.pk})
    assert finish(run).status == "Cancelled"
    operator.post(listing, {"action": "rerun", "_selected_action": run.pk})
    assert factory.runs.count() == 2


def test_an_error_deep_in_containers_is_told_by_where_it_arose(factory, operator):
    loop = activity("Each", "ForEach", items=[1], activities=[fail("Check, twice", "no stock")])
    run = run_pipeline(pipeline(factory, loop))
    [verdict] = texts(operator.get(url(run)), "//*[@id='verdict']")
    assert "ActionFailed Check, twice failed: no stock What has changed" in verdict
    assert "inner activity" not in verdict
