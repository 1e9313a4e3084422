"""Pages and run queries, with a million pipeline runs and as many trigger runs stored."""

import time
from datetime import UTC, datetime, timedelta

import requests

from factory.definitions.times import iso
from tests.benchmarks.harness import CONTROL, Figure, percentile, seconds_until
from tests.support.triggers_json import backfill, link, schedule

RUNS, PIPELINES, SECONDS_APART = 1_000_000, 20, 30
NOW = datetime.now(UTC).replace(microsecond=0)
BEGINNING = NOW - timedelta(seconds=(RUNS + 100) * SECONDS_APART)
MIDDLE = BEGINNING + (NOW - BEGINNING) / 2
AN_OLD_RUN = "00001388-0000-0000-0000-000000000000"

PAGES = [
    "",
    "?period=30d",
    "pipelines/",
    "pipelines/p3/",
    "triggers/",
    "triggers/t3/",
    "triggers/seed/",
    "pipelines/p3/triggers/",
    "trigger-runs/",
    "trigger-runs/?status=Failed&trigger=t3",
    "trigger-runs/?status=Cancelled&trigger=t3",
    "trigger-runs/?type=BlobEventsTrigger",
    f"trigger-runs/?run={AN_OLD_RUN}",
    "events/",
    "alerts/",
    "runs/",
    "runs/?view=gantt",
    "runs/?status=Failed",
    "runs/?status=Cancelled&pipeline=p3",
    "runs/?status=Succeeded&trigger=Manual",
    "runs/?pipeline=p3&trigger=t4",
    "runs/?latest=on&top=on&period=30d",
    f"runs/?until={MIDDLE:%Y-%m-%dT%H:%M}",
    f"runs/?window={MIDDLE:%Y-%m-%dT%H:%M}",
    f"runs/?parent={AN_OLD_RUN}",
    f"runs/?q={AN_OLD_RUN}",
    "runs/?q=stock",
    "runs/?q=stock_5000.csv",
    "runs/?q=nothing&status=Succeeded",
    f"runs/?q=nothing&since={BEGINNING:%Y-%m-%dT%H:%M}",
    f"runs/?q=nothing&until={NOW:%Y-%m-%dT%H:%M}&after={iso(BEGINNING + timedelta(days=30))}~1",
    f"runs/{AN_OLD_RUN}/",
]
ADMIN_PAGES = [
    "runs/pipelinerun/",
    "runs/pipelinerun/?status__exact=Cancelled",
    "runs/pipelinerun/?status__exact=Succeeded",
    "runs/pipelinerun/?q=p3",
    "runs/pipelinerun/?q=nothing",
    "runs/cluster/",
    "triggers/triggerrun/",
    "triggers/triggerrun/?q=t3",
    "triggers/triggerrun/?q=nothing",
    "triggers/triggerrun/?status__exact=Cancelled",
]
# (filters, order)
QUERIES = {
    "queryPipelineRuns": [
        ({}, ""),
        ({}, "RunStart ASC"),
        ({}, "RunEnd ASC"),
        ({}, "RunEnd DESC"),
        ({}, "PipelineName ASC"),
        ({}, "Status DESC"),
        ({"Status": ["Failed"]}, ""),
        ({"Status": ["Queued", "InProgress"]}, ""),
        ({"Status": ["Succeeded", "Failed"]}, ""),
        ({"Status": ["Cancelled"]}, "RunEnd DESC"),
        ({"PipelineName": ["p3"]}, "RunEnd DESC"),
        ({"PipelineName": ["p3", "p4"]}, ""),
        ({"PipelineName": ["p3"], "Status": ["Cancelled"]}, ""),
        ({"PipelineName": ["absent"]}, "RunEnd DESC"),
        ({"RunGroupId": [AN_OLD_RUN]}, ""),
        ({"LatestOnly": ["true"]}, ""),
    ],
    "queryTriggerRuns": [
        ({}, ""),
        ({}, "TriggerName ASC"),
        ({"TriggerName": ["t3"]}, ""),
        ({"Status": ["Failed"]}, ""),
        ({"Status": ["Inprogress"]}, ""),
    ],
}
PERIODS = {
    "ever": (BEGINNING, NOW),
    "last month": (NOW - timedelta(days=30), NOW),
    "an old month": (MIDDLE, MIDDLE + timedelta(days=30)),
    "an old day": (MIDDLE, MIDDLE + timedelta(days=1)),
}


def _multiply(connection, table, changes):
    """Copies a table's first row RUNS times, with SQL in `n` for the columns that differ."""
    described = connection.execute(f"SELECT * FROM {table} LIMIT 0").description
    columns = [column[0] for column in described if column[0] != "id"]
    connection.execute(
        f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers "
        f"WHERE n < {RUNS}) INSERT INTO {table} ({', '.join(columns)}) "
        f"SELECT {', '.join(changes.get(column, column) for column in columns)} "
        f"FROM numbers, (SELECT * FROM {table} ORDER BY id LIMIT 1) AS model"
    )


def fill(product):
    """A real run and its trigger run, copied to a year's history in which 1 in 97 failed."""
    pipelines = {f"p{n}": CONTROL for n in range(PIPELINES)}
    triggers = {f"t{n}": schedule(NOW, link(f"p{n}")) for n in range(PIPELINES)}
    triggers["seed"] = backfill(1, "p0")
    product.load("shop", "--sandbox", pipeline=pipelines, trigger=triggers)
    product.serve("--workers", 1)
    product.rest("POST", "shop", "triggers/seed/start")
    seconds_until(product, "SELECT count(ended_at) FROM triggers_triggerrun")
    product.stop()

    seconds = f"{BEGINNING.timestamp():.0f} + n * {SECONDS_APART}"
    if product.env["DATABASE_URL"]:
        moment, run_id = "to_timestamp({})", "rpad(lpad(to_hex(n), 8, '0'), 32, '0')::uuid"
    else:
        moment, run_id = "datetime({}, 'unixepoch')", "printf('%08x%024d', n, 0)"
    start, end = moment.format(seconds), moment.format(f"{seconds} + 5 + n % 13")
    number, window = f"(n % {PIPELINES})", f"CASE WHEN n % {PIPELINES} = 0 THEN {{}} END"
    shared = {
        "status": "CASE WHEN n % 97 = 0 THEN 'Failed' ELSE 'Succeeded' END",
        "created_at": start,
        "scheduled_time": start,
        "ended_at": end,
    }
    runs = {
        **shared,
        **dict.fromkeys(["pipeline_name", "pipeline_key"], f"'p' || {number}"),
        "run_id": run_id,
        "parameters": """'{"folder": "landing/acme", "file": "stock_' || n || '.csv"}'""",
        "invoked_by_type": "'ScheduleTrigger'",
        "invoked_by_name": f"'t' || {number}",
        "invoked_by_id": "'R' || n",
        "started_at": start,
        "updated_at": end,
        "window_start": window.format(moment.format(f"{seconds} - {PIPELINES * SECONDS_APART}")),
        "window_end": window.format(start),
    }
    firings = {
        **shared,
        **dict.fromkeys(["trigger_name", "trigger_key"], f"'t' || {number}"),
        **dict.fromkeys(["window_start", "window_end"], "NULL"),
        "trigger_run_id": "'R' || n",
        "trigger_id": f"(SELECT id FROM triggers_trigger WHERE name = 't' || {number})",
        "trigger_type": "'ScheduleTrigger'",
        "occurrence": f"CAST({start} AS text)",
        "pipeline_runs": f"""'[["p' || {number} || '", "' || {run_id} || '"]]'""",
    }
    with product.connect() as connection:
        _multiply(connection, "runs_pipelinerun", runs)
        _multiply(connection, "triggers_triggerrun", firings)
        if product.env["DATABASE_URL"]:
            connection.execute("VACUUM ANALYZE")  # as autovacuum would have by then


def query_bodies():
    for path, queries in QUERIES.items():
        for period, (after, before) in PERIODS.items():
            for filters, order in queries:
                column, _, way = order.partition(" ")
                body = {
                    "lastUpdatedAfter": iso(after),
                    "lastUpdatedBefore": iso(before),
                    "filters": [
                        {"operand": operand, "operator": "In", "values": values}
                        for operand, values in filters.items()
                    ],
                    "orderBy": [{"orderBy": column, "order": way}] if order else [],
                }
                yield f"{path} {period} {filters} {order}", path, body


def _milliseconds(send, *args, **options):
    times = []
    for _ in range(6):
        began = time.perf_counter()
        response = send(*args, **options)
        times.append(1000 * (time.perf_counter() - began))
        assert response.ok, args
    return times[1:]  # the first compiles templates


def _figures(what, timings):
    everything = [each for times in timings.values() for each in times]
    yield Figure(f"{what} with {RUNS:,} runs, p95", percentile(everything, 95), "ms", most=200)
    slowest = max(timings, key=lambda name: percentile(timings[name], 50))
    yield Figure(f"  median of the slowest, {slowest}", percentile(timings[slowest], 50), "ms")


def million_runs(product):
    fill(product)
    product.serve()
    with requests.Session() as session:
        session.get(product.sign_in_link)
        pages = [f"/factories/shop/{page}" for page in PAGES]
        pages += [f"/admin/{page}" for page in ADMIN_PAGES]
        timings = {page: _milliseconds(session.get, product.url + page) for page in pages}
        yield from _figures("Pages", timings)
        session.headers["Authorization"] = f"Bearer {product.token}"
        timings = {
            name: _milliseconds(session.post, product.address("shop", path), json=body)
            for name, path, body in query_bodies()
        }
        yield from _figures("Run queries", timings)
