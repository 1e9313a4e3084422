"""Whether anything is there to do the work, and how much is waiting."""

from datetime import timedelta

from django.db.models import QuerySet
from django.db.models.functions import Now

from runs.models import ActivityRun, Cluster, Phase

REPORT_EVERY = timedelta(seconds=3)
SILENCE = timedelta(seconds=10)


def live_clusters() -> QuerySet[Cluster]:
    return Cluster.objects.filter(heartbeat_at__range=(Now() - SILENCE, Now() + SILENCE))


def queue_depth() -> int:
    """How many activities wait for a worker."""
    return ActivityRun.objects.filter(phase=Phase.READY).count()


def busy_workers() -> int:
    return ActivityRun.objects.filter(phase=Phase.CLAIMED).count()
