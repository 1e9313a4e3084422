"""Real clusters, and what happens to their processes."""

import os
import signal
from datetime import UTC, datetime, timedelta

import pytest
import requests

from tests.support.build import wait
from tests.support.needs import missing
from tests.support.postgres import programs, running_postgres
from tests.support.product import alive, free_port, running_product, wait_for
from tests.support.receiver import receiving
from tests.support.triggers_json import backfill, link, schedule


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


def prepare(product, receiver, **more):
    product.env |= {
        "HEADRACE_LOG_LEVEL": "DEBUG",
        "HEADRACE_LEASE_SECONDS": "4",
        "HEADRACE_SHUTDOWN_GRACE_SECONDS": "1",
    }
    keyed = receiver.call("Call", "/slow/@{pipeline().parameters.key}")
    pipelines = {
        "hold": {"activities": [receiver.call("Call", "/hold")]},
        "hasty": {"activities": [receiver.call("Call", "/hold", policy={"timeout": "00:00:02"})]},
        "main": {"activities": [keyed], "parameters": {"key": {"type": "String"}}},
        "pause": {"activities": [wait("Pause", 600)]},
    }
    product.load("shop", "--sandbox", pipeline=pipelines, **more)


def held_run(product, receiver, pipeline="hold"):
    run_id = product.create_run("shop", pipeline)
    wait_for(lambda: receiver.holding)
    return run_id


def busy_worker(product):
    ((owner,),) = product.sql("SELECT owner FROM runs_activityrun WHERE phase = 'claimed'")
    return int(owner.partition(":")[2])


def attempts(product, run_id):
    product.finished("shop", run_id)
    return [attempt["status"] for attempt in product.activities("shop", run_id)]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_a_killed_or_frozen_worker_costs_one_attempt(product, receiver, how):
    prepare(product, receiver)
    product.serve()
    run_id = held_run(product, receiver)
    worker = busy_worker(product)
    os.kill(worker, how)
    wait_for(lambda: receiver.hits["/hold"] == 2)
    if how == signal.SIGSTOP and alive(worker):
        os.kill(worker, signal.SIGCONT)
    receiver.release()

    assert attempts(product, run_id) == ["Interrupted", "Succeeded"]
    assert receiver.hits["/hold"] == 2


def test_every_idle_process_is_replaced(product, receiver):
    prepare(product, receiver)
    server = product.serve()
    for child in server.children():
        child.kill()
    wait_for(lambda: product.log.count("replacing it") >= 9 and product.healthy())

    assert attempts(product, product.create_run("shop", "main")) == ["Succeeded"]


def test_cancel_and_timeout_stop_the_activity_and_free_its_worker(product, receiver):
    prepare(product, receiver)
    product.serve("--workers", 1)
    cancelled = held_run(product, receiver)
    product.rest("POST", "shop", f"pipelineruns/{cancelled}/cancel")
    wait_for(lambda: not receiver.holding, seconds=30)
    timed_out = product.create_run("shop", "hasty")

    assert attempts(product, cancelled) == ["Cancelled"]
    assert attempts(product, timed_out) == ["TimedOut"]
    assert attempts(product, product.create_run("shop", "main")) == ["Succeeded"]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_stopping_leaves_no_process_and_the_next_start_goes_on(product, receiver, how):
    prepare(product, receiver)
    server = product.serve()
    run_id = held_run(product, receiver)
    children = server.children(recursive=True)
    server.send_signal(how)
    status = server.wait(30)
    wait_for(lambda: not any(alive(child.pid) for child in children))
    receiver.release()
    product.serve()

    assert status == (-how if how == signal.SIGKILL else 0)
    assert attempts(product, run_id) == ["Interrupted", "Succeeded"]
    assert "Traceback" not in product.log


def test_an_activity_may_finish_within_the_grace_period(product, receiver):
    prepare(product, receiver)
    product.env["HEADRACE_SHUTDOWN_GRACE_SECONDS"] = "60"
    server = product.serve()
    held_run(product, receiver)
    server.terminate()
    wait_for(lambda: not product.pids("loop"))
    receiver.release()
    server.wait(30)

    assert product.sql("SELECT status FROM runs_activityrun") == [("Succeeded",)]


def test_run_alone_advances_only_its_own_run_and_ctrl_c_cancels(product, receiver):
    prepare(product, receiver)
    web = product.start("web", "--port", product.port)
    wait_for(lambda: "serving" in product.log)
    assert requests.get(f"{product.url}/healthz", timeout=30).status_code == 503
    product.create_run("shop", "main", key="other")

    run = product.json("run", "MAIN", "--factory", "shop", "-p", "key=a=b")
    command = product.start("run", "hold", "--factory", "shop")
    wait_for(lambda: receiver.holding)
    command.send_signal(signal.SIGINT)

    assert command.wait(30) == 1
    assert (run["status"], run["activities"][0]["activityName"]) == ("Succeeded", "Call")
    assert set(receiver.hits) == {"/slow/a=b", "/hold"}
    assert {run["status"] for run in product.query("shop")} == {
        "InProgress",
        "Succeeded",
        "Cancelled",
    }
    assert web.poll() is None


def test_mistakes_on_the_command_line_get_a_sentence(product, receiver):
    prepare(product, receiver)
    product.serve()
    for args, words in [
        (("run", "main", "--factory", "shop", "-p", "kye=1"), "Did you mean 'key'?"),
        (("run", "main", "--factory", "none"), "no factory named 'none'"),
        (("serve", "--port", product.port), "Cannot listen on 127.0.0.1"),
    ]:
        result = product.command(*args, check=False)
        assert (result.returncode, result.stdout) == (1, "")
        assert words in result.stderr
        assert "Traceback" not in result.stderr


def test_async_task_and_schedule_keep_working(product):
    done = product.folder / "done"
    product.command(
        "shell",
        "-c",
        "from django_q.tasks import async_task, schedule;"
        f"async_task('os.mkdir', {str(done)!r}); schedule('os.mkdir', {str(done / 'too')!r})",
    )
    product.serve()

    assert wait_for((done / "too").exists)
    assert wait_for(lambda: product.count("django_q_ormq") == 0)


def test_clusters_race_for_the_same_firings_and_survive_losing_one(product, receiver):
    soon = datetime.now(UTC) + timedelta(seconds=30)
    triggers = {
        f"t{n}": schedule(soon, link("main", key=f"t{n}"), frequency="Day") for n in range(20)
    }
    triggers["windows"] = backfill(600, concurrency=10, key="@trigger().outputs.windowStartTime")
    prepare(product, receiver, trigger=triggers)
    product.start_triggers(but="windows")
    product.serve("--workers", 2)
    others = [product.start("qcluster", "--workers", 2) for _ in range(2)]
    product.start("web", "--port", free_port())
    wait_for(lambda: product.count("runs_cluster") == 3)
    product.rest("POST", "shop", "triggers/windows/start")
    wait_for(lambda: len(receiver.hits) > 200)
    others[0].kill()
    wait_for(lambda: product.count("runs_pipelinerun WHERE status = 'Succeeded'") == 620, 300)

    interrupted = product.count("runs_activityrun WHERE status = 'Interrupted'")
    clusters = {
        owner.partition(":")[0] for (owner,) in product.sql("SELECT owner FROM runs_activityrun")
    }
    assert product.count("runs_pipelinerun") == product.count("triggers_triggerrun") == 620
    assert len(receiver.hits) == 620 <= receiver.hits.total() <= 620 + interrupted
    assert len(clusters) == 3


def test_postgresql_restarts_in_mid_run(tmp_path, receiver):
    if not programs():
        missing("PostgreSQL's server is not installed")
    with running_postgres() as postgres, running_product(tmp_path, postgres.url) as product:
        windows = backfill(400, concurrency=10, key="@trigger().outputs.windowStartTime")
        prepare(product, receiver, trigger={"windows": windows})
        product.serve()
        product.rest("POST", "shop", "triggers/windows/start")
        wait_for(lambda: len(receiver.hits) > 50)
        postgres.stop("immediate")
        wait_for(lambda: not product.healthy())
        postgres.start()
        wait_for(
            lambda: product.count("triggers_triggerrun WHERE status = 'Succeeded'") == 400, 300
        )

        interrupted = product.count("runs_activityrun WHERE status = 'Interrupted'")
        assert product.count("runs_pipelinerun") == 400
        assert len(receiver.hits) == 400 <= receiver.hits.total() <= 400 + interrupted
        assert product.healthy()


def test_a_worker_that_is_leaving_takes_sigterm_quietly(product):
    script = """
import ctypes, os, signal, uuid
from runs.cluster import processes, workers
shared = processes.Shared(uuid.uuid4(), os.getpid(), 1, None, ctypes.c_bool(True), *[None] * 3)
workers.run(shared, 0)
signal.raise_signal(signal.SIGTERM)
"""
    assert "Abandoned" not in product.command("shell", "-c", script).stderr
