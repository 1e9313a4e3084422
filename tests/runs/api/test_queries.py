import itertools
import random
from datetime import UTC, datetime, timedelta

import pytest

from factory.api.base import pagination
from factory.db import index_hints
from runs.launch import Invoker, prepare
from runs.models import PipelineRun
from tests.support.rest import ALWAYS, Api

START = datetime(2027, 6, 1, tzinfo=UTC)
COLUMNS = {"PipelineName": "pipeline_key", "Status": "status"}
COLUMNS |= {"RunStart": "created_at", "RunEnd": "ended_at"}


@pytest.fixture(params=[1, 1000], ids=["walked", "sorted"])
def api(factory, monkeypatch, request):
    """Thirty runs with many ties and nulls, in pages of four."""
    monkeypatch.setattr(index_hints, "QUICK_TO_SORT", request.param)
    monkeypatch.setattr(pagination, "PAGE_SIZE", 4)
    api, dice = Api(), random.Random(2)
    for name in "aB":
        api.define(f"pipelines/{name}", activities=[])
    for _ in range(30):
        pipeline = factory.definitions.named("pipeline", dice.choice("ab"))
        run = prepare(pipeline, {}, Invoker(), START + timedelta(minutes=dice.randrange(4)))
        run.status = dice.choice(["Queued", "InProgress", "Succeeded", "Failed"])
        if run.status == "Queued":
            run.started_at = None
        elif run.status != "InProgress":
            run.finish(run.status, run.created_at + timedelta(minutes=dice.randrange(3)))
        run.save()
    return api


def found(api, *filters, **options):
    return [row["runId"] for row in api.query("queryPipelineRuns", *filters, **options)]


def where(test):
    newest_first = PipelineRun.objects.order_by("-created_at", "-pk")
    return [str(run.run_id) for run in newest_first if test(run)]


def test_every_order_pages_like_a_plain_sort(api):
    keys = list(itertools.product(COLUMNS, ["ASC", "DESC"]))
    for order in [*itertools.permutations(keys, 1), *itertools.permutations(keys, 2)]:
        if len({name for name, _ in order}) < len(order):
            continue
        timed = any(name.startswith("Run") for name, _ in order)
        ties = ["pk"] if timed else ["created_at", "pk"]
        runs = list(PipelineRun.objects.order_by(*ties))[:: -1 if order[-1][1] == "DESC" else 1]
        for name, way in reversed(order):
            values = {run: getattr(run, COLUMNS[name]) for run in runs}
            runs.sort(key=lambda run, v=values: (v[run] is None, v[run]), reverse=way == "DESC")
        assert found(api, order=order) == [str(run.run_id) for run in runs], order


@pytest.mark.parametrize(
    ("asked", "test"),
    [
        (("PipelineName", "Equals", "b"), lambda run: run.pipeline_name == "B"),
        (("pipelinename", "notequals", "B"), lambda run: run.pipeline_name == "a"),
        (("Status", "In", "Failed", "queued"), lambda run: run.status in ("Failed", "Queued")),
        (("Status", "NotIn", "Failed", "Unheard"), lambda run: run.status != "Failed"),
        (("RunStart", "Equals", "2027-06-01T00:00:00.0000000Z"), lambda r: r.created_at == START),
        (("RunEnd", "NotEquals", "2027-06-01T02:00:00+02:00"), lambda r: r.ended_at != START),
    ],
)
def test_filters(api, asked, test):
    assert found(api, asked) == where(test) != []


def test_the_window_is_on_the_last_update_and_includes_its_ends(api):
    after, before = START + timedelta(minutes=2), START + timedelta(minutes=3)
    window = {"lastUpdatedAfter": after.isoformat(), "lastUpdatedBefore": before.isoformat()}
    expected = where(lambda run: after <= run.updated_at <= before)
    assert found(api, **window) == expected
    for order in itertools.product(COLUMNS, ["ASC", "DESC"]):
        assert sorted(found(api, order=[order], **window)) == sorted(expected), order


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({}, "lastUpdatedAfter: is required"),
        ({**ALWAYS, "lastUpdatedBefore": "soon"}, "ISO 8601"),
        ({**ALWAYS, "filters": [{"operand": "Colour", "operator": "In"}]}, "PipelineName, Status"),
        ({**ALWAYS, "filters": [{"operand": "Status", "operator": "Like"}]}, "'NotIn'"),
        ({**ALWAYS, "orderBy": [{"orderBy": "Colour"}]}, "RunEnd"),
        ({**ALWAYS, "continuationToken": "made up"}, "continuation token"),
    ],
)
def test_a_bad_query_says_what_would_be_right(api, body, words):
    assert words in api.refused(400, "POST", "queryPipelineRuns", body)["message"]


def test_a_token_fits_only_the_order_that_it_came_from(api):
    token = api.ok("POST", "queryPipelineRuns", ALWAYS)["continuationToken"]
    body = {**ALWAYS, "continuationToken": token, "orderBy": [{"orderBy": "Status"}]}
    assert api.refused(400, "POST", "queryPipelineRuns", body)["code"] == "InvalidContinuationToken"
