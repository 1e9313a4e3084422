"""What `run` and `rerun` share: waiting for a run, with or without a server, and reporting it."""

import signal
import time
from argparse import ArgumentParser
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any

from django.core.management.base import CommandError
from django.db import connection
from django.utils import timezone

from factory.errors import Refused
from factory.management.arguments import pairs
from factory.models import Definition, key_of
from factory.site import command
from runs import health, lifecycle, records, remote_jobs
from runs.cluster.private import PrivateCluster
from runs.management.attendance import Attendance
from runs.management.progress import Progress
from runs.models import ClusterState, PipelineRun, RunStatus, pipeline_of

POLL_SECONDS = 0.05


class Command(command.Command):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--factory", required=True)
        parser.add_argument(
            "-p", "--parameter", action="append", default=[], metavar="NAME=VALUE", dest="pairs"
        )
        parser.add_argument("--json", action="store_true", help="print the run as JSON")

    def execute(self, *args: Any, **options: Any) -> str | None:
        # A CI job, a container and systemd all end a command with SIGTERM.
        earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().execute(*args, **options)
        finally:
            signal.signal(signal.SIGTERM, earlier)

    def follow(self, run: PipelineRun, *, json: bool) -> None:
        try:
            attendance = Attendance(run)
            progress = Progress(run, self.stderr if json else self.stdout)
        except KeyboardInterrupt:
            _cancel(run)
            raise
        try:
            _wait(run, progress, attendance)
        except KeyboardInterrupt:
            _cancel(run)
        remote_jobs.cancel_family(run.run_id, progress.say)
        self.conclude(run, progress, json=json)

    def conclude(self, run: PipelineRun, progress: Progress, *, json: bool) -> None:
        progress.conclude()
        if json:
            self.write_json(records.whole_run(run))
        if run.status != RunStatus.SUCCEEDED:
            raise CommandError(f"The run ended as {run.status}. {run.message}")


def _wait(run: PipelineRun, progress: Progress, attendance: Attendance) -> None:
    unfinished = PipelineRun.objects.in_family(run.run_id).filter(ended_at=None)
    started = time.monotonic()
    is_drained = False
    with PrivateCluster(run.run_id) as alone:
        # Alone, it also sees through the children that the pipeline does not wait for.
        try:
            while not run.finished or (alone.started and unfinished.exists()):
                if not alone.started:
                    state = health.state()
                    # Drained clusters are stopped for an upgrade, which would cut our workers off.
                    if state is None and not is_drained:
                        alone.start()
                    elif state and is_drained == (state == ClusterState.WORKING):
                        is_drained = not is_drained
                        progress.say(health.DRAINED if is_drained else "A cluster is working.")
                alone.check()
                # Asking less often in a long run leaves the processor to its work.
                time.sleep(POLL_SECONDS * (1 if time.monotonic() < started + 2 else 2))
                progress.update()
                if alone.started:  # with no housekeeper
                    remote_jobs.cancel_unwanted(timezone.now())
                for line in attendance.keep():
                    progress.say(line)
        except KeyboardInterrupt:
            _cancel(run)  # before the workers stop, which would count as an interruption
            raise


def _cancel(run: PipelineRun) -> None:
    connection.close()  # Ctrl-C may have left a query half sent or half read
    lifecycle.cancel_now(run)


def arguments(pipeline: Definition, written: list[str]) -> dict[str, str]:
    given = pairs(written)
    require_declared(pipeline, given)
    return given


def require_declared(pipeline: Definition, names: Iterable[str]) -> None:
    declared = {key_of(name): name for name in pipeline_of(pipeline.version_id).parameters}
    for name in names:
        if key_of(name) not in declared:
            close = get_close_matches(key_of(name), declared, n=1)
            hint = f" Did you mean '{declared[close[0]]}'?" if close else ""
            raise Refused(f"Pipeline '{pipeline.name}' has no parameter named '{name}'.{hint}")
