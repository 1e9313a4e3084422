import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from factory.definitions.pipelines import Activity
from runs.activities.base import ActivityError, Finder, Output, task
from runs.activities.data import missing_for, workspace_for

if TYPE_CHECKING:
    from factory.connectors.workspace import Workspace
    from runs.engine.job import Job

PROGRESS_SECONDS = 0.5


def missing(activity: Activity, find: Finder) -> Iterator[str]:
    for reference in (*(activity.inputs or []), *(activity.outputs or [])):
        yield from missing_for(reference, find)


@task("Copy", missing=missing)
def copy(job: "Job") -> Output:
    from factory.connectors.copying.copy import Copy

    if not job.inputs or len(job.outputs) != 1:
        raise ActivityError("A Copy needs one dataset in inputs and one in outputs.")
    started = time.monotonic()
    source, sink = (job.resolver.dataset(each[0]) for each in (job.inputs, job.outputs))
    with workspace_for(job) as workspace, _reporting(job, workspace, started):
        run_id = str(job.attempt.activity_run_id)
        totals = Copy(source, sink, job.properties, workspace, job.attempt.name, run_id).run()
    output = _figures(workspace, started) | totals
    details = {
        "source": {"type": source.service.type},
        "sink": {"type": sink.service.type},
        "status": "Succeeded",
        "duration": output["copyDuration"],
    }
    return output | {
        "sourcePeakConnections": 1,
        "sinkPeakConnections": 1,
        "usedParallelCopies": 1,
        "errors": [],
        "executionDetails": [details],
    }


def _figures(workspace: "Workspace", started: float) -> Output:
    seconds = max(time.monotonic() - started, 0.001)
    counts = dict(workspace.counts)
    throughput = round(counts.get("dataRead", 0) / 1000 / seconds, 3)
    return {**counts, "copyDuration": round(seconds), "throughput": throughput}


@contextmanager
def _reporting(job: "Job", workspace: "Workspace", started: float) -> Iterator[None]:
    """From a thread, because one query may take all of a Copy's time."""
    done = threading.Event()

    def report() -> None:
        while not done.wait(PROGRESS_SECONDS):
            percent = workspace.percent_done()
            step = {} if percent is None else {"stepPercent": percent}
            job.progress = _figures(workspace, started) | step

    reporter = threading.Thread(target=report, name="copy-progress", daemon=True)
    reporter.start()
    try:
        yield
    finally:
        done.set()
        reporter.join()
