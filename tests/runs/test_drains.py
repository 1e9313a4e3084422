import multiprocessing
import uuid
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db.models.functions import Now
from django.utils import timezone

from factory.access.models import AuditEntry
from runs import drains, lifecycle
from runs.cluster.brake import Brake
from runs.engine import claims, steps
from runs.management.drain_watch import DrainWatch
from runs.models import Cluster
from tests.support.access import client_for, token_for
from tests.support.build import activity, pipeline
from tests.support.pages import text, texts

pytestmark = pytest.mark.django_db

CLUSTERS = "/admin/runs/cluster/"


def cluster(host="one", silent=0, **fields):
    at = timezone.now() - timedelta(seconds=silent)
    return Cluster.objects.create(
        id=uuid.uuid4(), host=host, pid=1, workers=2, started_at=at, heartbeat_at=at, **fields
    )


def states():
    return [each.state for each in Cluster.objects.order_by("host")]


def watch():
    made = DrainWatch(Cluster.objects.all(), is_all=True)
    made.look()
    return made


def drain(*arguments):
    call_command("drain", *arguments, stdout=(said := StringIO()))
    return said.getvalue()


def test_an_answer_to_an_earlier_drain_does_not_count():
    brake = Brake(multiprocessing, seats=2)
    assert not brake.has_stopped()
    brake.set(on=True)
    brake.answer(0, brake.drain)
    assert (brake.has_stopped(1), brake.has_stopped()) == (True, False)
    late = brake.drain
    brake.set(on=False)
    brake.set(on=True)
    brake.answer(1, late)
    assert not brake.has_stopped(1)
    brake.answer(0, brake.drain)
    assert not brake.has_stopped()


def test_a_host_is_drained_alone_and_a_mistaken_one_is_refused():
    cluster("one")
    cluster("two")
    for host in ("three", ""):
        with pytest.raises(CommandError, match="No such cluster"):
            drain("--host", host)
    with pytest.raises(CommandError, match="Not drained in time"):
        drain("--host", "two", "--timeout", "0")

    assert states() == ["working", "draining"]
    assert "draining  two (1)" in drain("--list")


def test_with_no_cluster_there_is_nothing_to_wait_for():
    cluster(silent=3600)
    assert drain() == "No cluster is running.\n"


def test_a_cluster_that_starts_meanwhile_is_drained_too():
    cluster("one")
    waiting = watch()
    Cluster.objects.update(drained_at=Now())
    cluster("two")

    assert waiting.look() == ["one (1) is drained.", "two (1) is coming to rest."]
    assert waiting.is_waiting
    assert states() == ["drained", "draining"]


def test_a_silent_loop_is_waited_for_as_its_workers_may_go_on():
    cluster(silent=20)
    waiting = watch()
    assert waiting.is_waiting
    Cluster.objects.update(heartbeat_at=Now() - timedelta(minutes=5))

    assert waiting.look() == ["one (1) had stopped already."]
    assert (waiting.is_waiting, waiting.failures) == (False, [])


@pytest.mark.parametrize(
    ("end", "why"), [(drains.resume, "was resumed"), (Cluster.delete, "stopped before")]
)
def test_a_cluster_that_is_resumed_or_stopped_is_not_done(end, why):
    made = cluster()
    waiting = watch()
    end(made)
    waiting.look()

    assert why in waiting.failures[0]
    assert not waiting.is_waiting


def test_the_workers_of_headrace_run_are_waited_for(factory):
    call = activity("Call", "WebActivity", url="http://127.0.0.1:1", method="GET")
    run = lifecycle.create_run(pipeline(factory, call), {})
    steps.advance(timezone.now())
    assert claims.claim("private:1")
    waiting = DrainWatch(Cluster.objects.all(), is_all=True)

    assert f"hold shop/main/Call (run {run.run_id})" in waiting.look()[0]
    assert waiting.is_waiting


def test_only_an_admin_drains_and_everyone_sees_it(client):
    chosen = {"_selected_action": [cluster().pk]}
    operator, admin = client_for("operator"), client_for("admin")
    operator.post(CLUSTERS, {**chosen, "action": "drain"})
    assert states() == ["working"]

    admin.post(CLUSTERS, {**chosen, "action": "drain"})
    assert "Headrace is draining" in text(operator.get("/factories/"))
    Cluster.objects.update(drained_at=Now())
    assert "Headrace is drained" in text(operator.get("/factories/"))
    assert "drained" in texts(admin.get(CLUSTERS), "//td[@class='field-state']")
    metrics = client.get("/metrics", headers={"Authorization": f"Bearer {token_for('viewer')}"})
    assert 'headrace_clusters_by_state{state="working"} 0.0' in metrics.text
    assert 'headrace_clusters_by_state{state="drained"} 1.0' in metrics.text

    admin.post(CLUSTERS, {**chosen, "action": "resume"})
    assert "Headrace is drain" not in text(operator.get("/factories/"))
    entries = AuditEntry.objects.filter(target="cluster one (1)").order_by("pk")
    assert [entry.action for entry in entries] == ["drained", "resumed"]
