"""Prometheus metrics, read from the database at each scrape, so any web process has them all."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Count, Min, Sum
from django.utils import timezone
from prometheus_client.core import GaugeMetricFamily, Metric

from factory.models import Factory, without_deleted_factories
from runs import health
from runs.models import Announcement, ClusterState, PipelineRun

RECENT = timedelta(hours=1)


def gauge(name: str, text: str, labels: Sequence[str], rows: Iterable[Sequence[Any]]) -> Metric:
    """Each row is the labels' values, then the number."""
    metric = GaugeMetricFamily(f"headrace_{name}", text, labels=labels)
    for *values, number in rows:
        metric.add_metric(values, number)
    return metric


def of_clusters() -> Iterator[Metric]:
    live = health.live_clusters().aggregate(count=Count("id"), workers=Sum("workers", default=0))
    yield gauge("clusters", "Clusters whose loop is alive.", [], [[live["count"]]])
    states = Counter(cluster.state for cluster in health.live_clusters())
    by_state = [(state, states[state]) for state in ClusterState]
    yield gauge("clusters_by_state", "Only working ones take activities.", ["state"], by_state)
    yield gauge("workers", "Workers of live clusters.", [], [[live["workers"]]])
    yield gauge("workers_busy", "Workers that hold an activity.", [], [[health.busy_workers()]])
    yield gauge("queue_depth", "Activities waiting for a worker.", [], [[health.queue_depth()]])


def of_runs() -> Iterator[Metric]:
    now, labels = timezone.now(), ["factory", "pipeline", "status"]
    runs = without_deleted_factories(PipelineRun.objects.usual())
    groups = runs.values_list("factory__name", "pipeline_name", "status")
    factories = list(Factory.objects.values_list("pk", flat=True))
    unfinished = groups.filter(ended_at=None).annotate(Count("id"))
    ended = groups.filter(factory__in=factories, ended_at__gte=now - RECENT).annotate(Count("id"))
    yield gauge("pipeline_runs_unfinished", "Queued and running pipeline runs.", labels, unfinished)
    yield gauge("pipeline_runs_last_hour", "Runs that ended in the last hour.", labels, ended)
    oldest = PipelineRun.objects.filter(wake_at__lte=now).aggregate(at=Min("wake_at"))["at"]
    lag = (now - (oldest or now)).total_seconds()
    yield gauge("loop_lag_seconds", "How long a run has waited for the loop.", [], [[lag]])
    owed = without_deleted_factories(Announcement.objects.all())
    yield gauge(
        "announcements_owed",
        "Finished runs that a parent, trigger or alert rule has failed to take.",
        ["factory", "receiver"],
        owed.values_list("run__factory__name", "receiver").annotate(Count("id")),
    )
