"""What the pages say of a run is what happened to it."""

import pytest
from django.utils import timezone

from runs import launch, lifecycle
from runs.engine.dispatch import MAX_RESTARTS
from tests.support.access import client_for
from tests.support.build import activity, define, fail, pipeline, reference, wait
from tests.support.engine import finish, last, run_pipeline, settle
from tests.support.pages import text, texts, tree

RUNS = "/factories/shop/runs/"


def url(run, rest=""):
    return f"{RUNS}{run.run_id}/{rest}"


def call(name, child, **settings):
    return activity(name, "ExecutePipeline", pipeline=reference("Pipeline", child), **settings)


def fired(definition, trigger):
    run = launch.prepare(definition, {}, launch.Invoker("ScheduleTrigger", trigger), timezone.now())
    launch.launch([run])
    return finish(definition.factory.runs.get(run_id=run.run_id))


def listed(client, **query):
    return tree(client.get(RUNS, query)).xpath("//input[@name='run']/@value")


def verdict(client, run):
    return texts(client.get(url(run)), "//*[@id='verdict']")[0]


def test_a_triggers_runs_include_their_reruns_and_no_namesakes_children(factory, operator):
    define(factory, "trigger", "main")
    pipeline(factory, name="child")
    first = fired(pipeline(factory, call("call", "child")), "main")
    again = finish(lifecycle.rerun(first))
    assert listed(operator, trigger="main") == [str(again.run_id), str(first.run_id)]
    assert listed(operator, trigger="main", latest="on") == [str(again.run_id)]
    starters = texts(operator.get(RUNS), "//tbody/tr/td[4]")
    assert starters == ["mainparent run", "main rerun by hand", "mainparent run", "main"]


def test_each_rerun_names_what_it_repeats_and_all_can_be_reached(factory, operator):
    runs = [run_pipeline(pipeline(factory))]
    for _ in range(12):
        runs.append(finish(lifecycle.rerun(runs[-1])))
    page = operator.get(url(runs[2]))
    repeated = str(runs[1].run_id)[:8]
    assert texts(page, "//*[@id='rerun-of']/dd") == [f"{repeated} from its beginning"]
    assert texts(page, "//*[@id='reruns']//*[@class='badge']") == ["This run", "Original"]
    [link] = tree(page).xpath("//a[.='All 12 reruns']/@href")
    assert len(texts(operator.get(link), "//tbody/tr")) == 13


def test_no_link_leads_to_what_is_gone(factory):
    pipeline(factory, fail("a"), name="child")
    first = fired(pipeline(factory, call("call", "child", waitOnCompletion=True)), "nightly")
    again = finish(lifecycle.rerun(first, from_failure=True))
    orphan = first.children.get()
    factory.runs.filter(pk=first.pk).delete()
    factory.definitions.all().delete()
    client = client_for("admin")
    for page in [url(again), url(orphan), url(again, "activity/?name=call")]:
        for link in tree(client.get(page)).xpath("//main//a[starts-with(@href, '/')]/@href"):
            assert client.get(link, follow=True).status_code == 200, (page, link)
    assert "Its pipeline has been deleted" in text(client.get(url(again)))


def test_a_parent_that_did_not_wait_says_what_became_of_its_children(factory, operator):
    pipeline(factory, fail("a"), name="bad")
    pipeline(factory, wait("a", 600), name="slow")
    calls = [call("one", "bad"), call("two", "slow"), call("three", "slow")]
    parent = run_pipeline(pipeline(factory, *calls))
    lifecycle.cancel(parent.children.filter(pipeline_name="slow").first())
    settle()
    assert verdict(operator, parent) == (
        "Succeeded: no activity failed. "
        "1 child run failed. 1 child run was cancelled. 1 child run has not ended."
    )
    assert tree(operator.get(url(parent))).xpath("//*[@id='verdict']/@class") == ["notice warn"]


def test_a_success_names_what_it_did_not_execute(factory, operator):
    pipeline(factory, name="child")
    kept = [call("a", "child", waitOnCompletion=True), wait("off", state="Inactive")]
    first = run_pipeline(pipeline(factory, *kept, fail("b", after="a")))
    pipeline(factory, *kept, wait("b", after="a"))
    again = finish(lifecycle.rerun(first, from_failure=True))
    assert "Inactive, and so not executed: 'off'." in verdict(operator, again)
    assert "Reused from the earlier run: 'a'" in verdict(operator, again)
    assert url(first.children.get()) in operator.get(url(again, "activity/?name=a")).text


def test_a_handler_that_was_skipped_is_not_laid_to_the_failure(factory, operator):
    handler = wait("log", after={"a": "Failed", "b": "Failed"})
    run = run_pipeline(pipeline(factory, fail("a"), wait("b"), handler))
    assert "'a' failed and its handling was skipped: 'log'." in verdict(operator, run)


@pytest.mark.parametrize(
    "ending", [{"status": "TimedOut"}, {"status": "Interrupted", "interruptions": MAX_RESTARTS}]
)
def test_the_failure_that_counts_is_found_among_iterations(factory, operator, ending):
    loop = activity("each", "ForEach", items=[1, 2, 3], activities=[wait("w")])
    run = run_pipeline(pipeline(factory, loop))
    inner = run.activities.filter(name="w")

    def add(iteration, **fields):
        container = last(run, "each").activity_run_id
        place = {"name": "w", "container_id": container, "iteration": iteration, "phase": "done"}
        run.activities.create(**place, **fields)

    inner.filter(iteration=0).update(status="Interrupted")
    add(0, **{"interruptions": 1, **ending})
    inner.filter(iteration=1).update(status="Failed")
    add(1, status="Succeeded", retry_attempt=1)

    nodes = texts(operator.get(url(run)), "//*[@class='node-label']")
    assert nodes[1] == "w Failed 1/3, retried, restarted"
    assert "iteration 1 " in text(operator.get(url(run, "activity/?name=w")))
    failures = operator.get(url(run), {"status": "Failed"})
    assert texts(failures, "//tr[starts-with(@id, 'row-')]/td[1]") == ["w 1", "w 2"]


def test_a_row_counts_the_parameters_that_it_leaves_out(factory, operator):
    many = {f"p{n}": {"type": "int", "defaultValue": n} for n in range(11)}
    run_pipeline(pipeline(factory, parameters=many))
    assert texts(operator.get(RUNS), "//td[@class='fill']")[0].endswith("p7=7 and 3 more")
