"""What an installation holds, as seen from outside."""

from contextlib import suppress

import requests

from tests.support.product import wait_for

KINDS = ["pipelines", "datasets", "linkedservices", "triggers", "globalParameters"]


def start_web(product):
    """Without a cluster, so that nothing changes by itself."""
    process = product.start("web", "--port", product.port)

    def answers():
        assert process.poll() is None, product.log
        with suppress(requests.ConnectionError):
            return requests.get(f"{product.url}/sign-in/", timeout=60).ok

    wait_for(answers, what="the web server")


def row_counts(product):
    if product.env["DATABASE_URL"]:
        tables = product.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    else:
        tables = product.sql("SELECT name FROM sqlite_master WHERE type = 'table'")
    names = [name for (name,) in tables if not name.startswith("sqlite_")]
    return dict(product.sql(" UNION ALL ".join(f"SELECT '{n}', count(*) FROM {n}" for n in names)))


def records(product):
    """All that REST tells of definitions and history."""
    runs = product.query("shop")
    return {
        "factories": {name: product.rest("GET", name) for name in ("shop", "live")},
        **{kind: _by("name", product.rest("GET", "shop", kind)["value"]) for kind in KINDS},
        "runs": _by("runId", runs),
        "activities": {
            run["runId"]: _by("activityRunId", product.activities("shop", run["runId"]))
            for run in runs
        },
        "trigger runs": _by("triggerRunId", product.query("shop", "queryTriggerRuns")),
    }


def known_part(found, known):
    """`found`, without the members that `known` lacks, since a later release may tell more."""
    if isinstance(found, dict) and isinstance(known, dict):
        return {key: known_part(found[key], known[key]) for key in known if key in found}
    return found


def _by(key, items):
    return {item[key]: item for item in items}
