import math
import time
import uuid
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from django.db.models import QuerySet

from factory.doctor import tables
from factory.errors import Refused
from factory.site import command
from factory.text import counted
from runs import drains, health
from runs.management.drain_watch import DrainWatch
from runs.models import Cluster, ClusterState

POLL_SECONDS = 0.25


class Command(command.Command):
    help = "Let clusters finish their activities and take no more, and wait until they have."
    # It must not migrate under the clusters, nor make a new home and find nothing running there.
    needs_home = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        which = parser.add_mutually_exclusive_group()
        which.add_argument("--host", help="only the clusters of this machine")
        which.add_argument("--id", type=uuid.UUID, help="only this cluster")
        what = parser.add_mutually_exclusive_group()
        what.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="give up waiting")
        what.add_argument("--resume", action="store_true", help="let them take activities again")
        what.add_argument("--list", action="store_true", help="only show the clusters")

    def handle(self, *, host: str | None, id: uuid.UUID | None, **options: Any) -> None:
        if lack := tables.lack():
            raise Refused(f"{lack} Run this with the clusters' own release and settings.")
        which = {name: each for name, each in {"host": host, "id": id}.items() if each is not None}
        chosen = Cluster.objects.filter(**which).order_by("host", "started_at")
        if which and not health.recent_clusters().filter(**which).exists():
            raise Refused("No such cluster is running. `headrace drain --list` shows them.")
        if options["resume"]:
            for cluster in chosen:
                drains.resume(cluster)
        if options["resume"] or options["list"]:
            self._list(chosen & health.live_clusters())
        else:
            self._wait(DrainWatch(chosen, is_all=not which), options["timeout"])

    def _list(self, clusters: QuerySet[Cluster]) -> None:
        lines = [f"{each.pk}  {each.state:8}  {each}" for each in clusters]
        self.stdout.write("\n".join(lines) or "No cluster is running.")

    def _wait(self, watch: DrainWatch, timeout: float | None) -> None:
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while True:
            for line in watch.look():
                self.stdout.write(line)
                self.stdout.flush()
            if not watch.is_waiting:
                break
            if time.monotonic() >= deadline:
                raise Refused("Not drained in time. The drain goes on, and `--resume` ends it.")
            time.sleep(POLL_SECONDS)
        if watch.failures:
            raise Refused(" ".join(watch.failures))
        drained = [each for each in watch.clusters.values() if each.state == ClusterState.DRAINED]
        done = f"Drained {counted(len(drained), 'cluster')}. Stopping now interrupts nothing."
        self.stdout.write(done if drained else "No cluster is running.")


def _seconds(text: str) -> float:
    try:
        if (seconds := float(text)) >= 0:
            return seconds
    except ValueError:
        pass
    raise ArgumentTypeError("must be a number of seconds, 0 or more")
