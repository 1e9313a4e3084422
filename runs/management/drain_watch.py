"""Follows clusters from the request to drain until each is drained, or never will be."""

import uuid
from collections.abc import Iterator

from django.db.models import QuerySet

from factory.text import listed
from runs import drains, health
from runs.engine.rescue import heard_from
from runs.models import ActivityRun, Cluster, ClusterState, Phase


class DrainWatch:
    """A chosen cluster that starts meanwhile is drained too, or "done" would not be true."""

    def __init__(self, chosen: QuerySet[Cluster], *, is_all: bool) -> None:
        self.clusters: dict[uuid.UUID, Cluster] = {}
        self.failures: list[str] = []
        self.is_waiting = True
        self._chosen, self._is_all = chosen, is_all
        self._seen_alive: set[uuid.UUID] = set()
        self._given_up: set[uuid.UUID] = set()
        self._said: set[str] = set()

    def look(self) -> list[str]:
        """What has changed since the last look."""
        self.is_waiting = False
        recent = self._chosen & health.recent_clusters()
        for cluster in recent.exclude(pk__in=self.clusters):
            drains.drain(cluster)
            self.clusters[cluster.pk] = cluster
        live = set(health.live_clusters().values_list("pk", flat=True))
        self._seen_alive |= live
        now = {each.pk: each for each in recent.all()}
        lines = [
            self._judge(before, now.get(pk), is_live=pk in live)
            for pk, before in self.clusters.items()
            if pk not in self._given_up
        ]
        if self._is_all:
            lines += self._outside_clusters()
        news, self._said = [each for each in lines if each not in self._said], set(lines)
        return news

    def _judge(self, before: Cluster, cluster: Cluster | None, *, is_live: bool) -> str:
        if cluster is None and before.state == ClusterState.DRAINED:
            return f"{before} is drained."
        if cluster is None:
            return self._give_up(before, "stopped before it was drained")
        self.clusters[cluster.pk] = cluster
        if cluster.state == ClusterState.WORKING:
            return self._give_up(cluster, "was resumed")
        if cluster.state == ClusterState.DRAINED:
            return f"{cluster} is drained."
        self.is_waiting = True
        if not is_live:
            return f"{cluster} does not answer."
        held = _named(drains.held_by(cluster))
        return f"{cluster} is finishing {held}." if held else f"{cluster} is coming to rest."

    def _give_up(self, cluster: Cluster, why: str) -> str:
        self._given_up.add(cluster.pk)
        if cluster.pk not in self._seen_alive:
            return f"{cluster} had stopped already."
        self.failures.append(f"{cluster} {why}.")
        return self.failures[-1]

    def _outside_clusters(self) -> Iterator[str]:
        """`headrace run` has workers of its own where it found no server."""
        held = ActivityRun.objects.filter(heard_from(), phase=Phase.CLAIMED)
        for pk in self.clusters.keys() - self._given_up:
            held = held.exclude(owner__startswith=pk.hex)
        if named := _named(held):
            self.is_waiting = True
            yield f"Other workers, such as those of `headrace run`, hold {named}."


def _named(attempts: QuerySet[ActivityRun]) -> str:
    fields = "run__factory__name", "run__pipeline_name", "name", "run__run_id"
    rows = attempts.order_by("pk").values_list(*fields)
    return listed((f"{'/'.join(path)} (run {run_id})" for *path, run_id in rows), most=5)
