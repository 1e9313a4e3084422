"""Draining: a cluster's workers finish the activities that they hold, and take no more.

Its loop goes on. That work is safe to cut off at any moment, and it keeps schedules from being
missed, and cancel and timeout working.
"""

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from factory.access import audit
from factory.db import notify
from runs.models import ActivityRun, Cluster, Phase


@transaction.atomic
def drain(cluster: Cluster) -> None:
    working = Cluster.objects.filter(pk=cluster.pk, draining_since=None)
    if working.update(draining_since=Now()):
        notify.send()
        audit.record("drained", f"cluster {cluster}")


@transaction.atomic
def resume(cluster: Cluster) -> None:
    draining = Cluster.objects.filter(pk=cluster.pk).exclude(draining_since=None)
    if draining.update(draining_since=None, drained_at=None):
        notify.send()
        audit.record("resumed", f"cluster {cluster}")


def held_by(cluster: Cluster) -> QuerySet[ActivityRun]:
    return ActivityRun.objects.filter(phase=Phase.CLAIMED, owner__startswith=cluster.pk.hex)
