"""Draining real clusters, and `headrace health`."""

import os
import signal
from datetime import UTC, datetime, timedelta

import pytest
import requests

from tests.support.build import fail
from tests.support.product import alive, wait_for
from tests.support.receiver import receiving
from tests.support.triggers_json import link, schedule
from tests.support.web import serving


@pytest.fixture
def receiver(product):
    with receiving() as receiver:
        product.env |= {"HEADRACE_LOG_LEVEL": "DEBUG", "HEADRACE_SHUTDOWN_GRACE_SECONDS": "0"}
        yield receiver


def load(product, receiver):
    steps = [receiver.call("First", "/hold"), receiver.call("Second", "/second", after="First")]
    pipelines = {
        "long": {"activities": steps},
        "quick": {"activities": [receiver.call("Call", "/quick")]},
    }
    product.load("shop", "--sandbox", pipeline=pipelines)


def hold(product, receiver):
    before = receiver.hits["/hold"]
    run_id = product.create_run("shop", "long")
    wait_for(lambda: receiver.hits["/hold"] > before)
    return run_id


def said(product, text):
    wait_for(lambda: text in product.log, what=text)


def statuses(product):
    return [status for (status,) in product.sql("SELECT status FROM runs_activityrun ORDER BY id")]


def healthz(product):
    response = requests.get(f"{product.url}/healthz", timeout=30)
    return response.status_code, response.json()["status"]


def test_a_drain_finishes_what_is_held_and_the_restart_does_the_rest(product, receiver):
    load(product, receiver)
    server = product.serve("--workers", 2)
    run_id = hold(product, receiver)

    late = product.command("drain", "--timeout", 0, check=False)
    assert (late.returncode, "Not drained in time" in late.stderr) == (1, True)
    assert f"is finishing shop/long/First (run {run_id})" in late.stdout
    assert healthz(product) == (200, "draining")
    assert product.command("health").stdout == "ok\n"

    drain = product.start("drain")
    said(product, "is finishing")
    receiver.release()
    assert drain.wait(60) == 0
    assert healthz(product) == (200, "drained")

    # What arrives now is stored, and `run` starts no workers of its own, even after the stop.
    soon = schedule(datetime.now(UTC) + timedelta(seconds=2), link("quick"), frequency="Day")
    product.rest("PUT", "shop", "triggers/soon", {"properties": soon})
    product.rest("POST", "shop", "triggers/soon/start")
    run = product.start("run", "quick", "--factory", "shop")
    said(product, "told to drain")
    wait_for(lambda: len(statuses(product)) == 4)
    server.terminate()
    assert server.wait(30) == 0
    assert "No server" in product.command("health", check=False).stderr
    assert statuses(product) == ["Succeeded", "Queued", "Queued", "Queued"]
    assert not run.children()

    product.serve()
    assert run.wait(60) == 0
    wait_for(lambda: statuses(product) == ["Succeeded"] * 4)
    assert receiver.hits == {"/hold": 1, "/second": 1, "/quick": 2}


def test_one_of_two_clusters_is_drained_and_resumed(product, receiver):
    load(product, receiver)
    product.serve("--workers", 1)
    ((first,),) = product.sql("SELECT id FROM runs_cluster")
    run_id = hold(product, receiver)
    other = product.start("qcluster", "--workers", 1)
    wait_for(lambda: product.count("runs_cluster") == 2)
    drain = product.start("drain", "--id", first)
    said(product, "is finishing")
    receiver.release()

    assert drain.wait(60) == 0
    assert product.finished("shop", run_id)["status"] == "Succeeded"
    owners = product.sql("SELECT owner FROM runs_activityrun ORDER BY id")
    is_first = [owner.startswith(str(first).replace("-", "")) for (owner,) in owners]
    assert is_first == [True, False]
    assert healthz(product) == (200, "ok")

    other.terminate()
    other.wait(30)
    run_id = product.create_run("shop", "quick")
    assert "working" in product.command("drain", "--resume").stdout
    assert product.finished("shop", run_id)["status"] == "Succeeded"


def test_replaced_processes_stay_drained_and_cancel_and_alerts_still_work(product, receiver):
    with serving() as hook:
        product.env["HEADRACE_SECRET_ALERTS_OPS"] = f"{hook.url}/ops"
        product.load(
            "watched",
            pipeline={"broken": {"activities": [fail("Break")]}},
            settings={"alerts": {"broken": {"failed": True, "to": "ops"}}},
        )
        load(product, receiver)
        product.serve("--workers", 2)
        runs = [hold(product, receiver), hold(product, receiver)]
        drain = product.start("drain")
        said(product, "is finishing")
        product.create_run("watched", "broken")
        wait_for(lambda: hook.received)

        ((owner,), _) = product.sql("SELECT owner FROM runs_activityrun WHERE phase = 'claimed'")
        for pid in (*product.pids("loop"), int(owner.partition(":")[2])):
            os.kill(pid, signal.SIGKILL)
        wait_for(lambda: "Queued" in statuses(product))
        assert drain.poll() is None
        for run_id in runs:
            product.rest("POST", "shop", f"pipelineruns/{run_id}/cancel")

        assert drain.wait(60) == 0
    assert receiver.hits == {"/hold": 2}
    assert not receiver.holding


def test_a_cluster_that_is_killed_is_not_done(product, receiver):
    load(product, receiver)
    server = product.serve("--workers", 1)
    hold(product, receiver)
    drain = product.start("drain")
    said(product, "is finishing")
    children = server.children()
    server.kill()
    wait_for(lambda: not any(alive(child.pid) for child in children))
    assert "No server" in product.command("health", check=False).stderr
    product.command("shell", "-c", "Cluster.objects.update(heartbeat_at='2020-01-01T00:00Z')")

    assert drain.wait(60) == 1
    assert "stopped before it was drained" in product.log


def test_health_is_about_this_machines_own_servers(product):
    web = product.start("web", "--port", product.port)
    wait_for(lambda: product.command("health", check=False).returncode == 0)
    assert healthz(product)[0] == 503

    cluster = product.start("qcluster", "--workers", 1)
    wait_for(product.healthy)
    product.command("health")
    web.terminate()
    web.wait(30)
    for each in [cluster, *cluster.children()]:
        each.suspend()
    try:
        (file,) = product.home.glob("servers/*/*")
        os.utime(file, (0, 0))
        result = product.command("health", check=False)
    finally:
        for each in [*cluster.children(), cluster]:
            each.resume()
    assert (result.returncode, "loop has not reached" in result.stderr) == (1, True)


def test_a_mistaken_home_is_neither_made_nor_called_drained(product):
    product.env |= {"HEADRACE_HOME": str(product.folder / "other"), "DATABASE_URL": ""}
    result = product.command("drain", check=False)

    assert (result.returncode, "no tables" in result.stderr) == (1, True)
    assert not (product.folder / "other").exists()
