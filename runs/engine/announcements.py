"""Gives each finished run to its parent and to each receiver of `runs_finished`, exactly once.

Normally one transaction tells them all. If that fails, each run becomes an `Announcement` for each
receiver, and each of those is tried until a transaction both delivers and deletes it.
"""

import logging
import uuid
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from factory.access import audit
from factory.db import notify
from factory.db.bulk import update_rows
from factory.db.prepared import prepared
from runs.engine.children import report_to_parents
from runs.engine.pacing import timed
from runs.models import Announcement, PipelineRun
from runs.signals import Receiver, runs_finished

logger = logging.getLogger("headrace.runs")

BATCH = 100
FIRST_PAUSE = timedelta(seconds=1)
LONGEST_PAUSE = timedelta(minutes=5)


@prepared
def _unannounced(root: uuid.UUID | None, *, most: int) -> QuerySet[PipelineRun, int]:
    waiting = PipelineRun.objects.in_family(root).filter(unannounced=True).order_by("id")
    return waiting.values_list("pk", flat=True)[:most]


def announce(now: datetime, root: uuid.UUID | None = None) -> datetime | None:
    """A step."""
    if not (ids := _unannounced(root, most=BATCH)):
        return None
    # Some receivers' faults look like an outage. In a real one, what follows fails too.
    with suppress(Exception):
        _tell_all(ids, now)
        return now
    _deliver(_owe(ids, now), now)
    return now


@timed
def announce_again(now: datetime, root: uuid.UUID | None = None) -> datetime | None:
    """A step. Those that have failed least go first, so that hopeless ones hold up no other."""
    owed = Announcement.objects.all()
    if root:
        owed = owed.filter(run__in=PipelineRun.objects.in_family(root))
    # The second matters only after the clock has been set back.
    due = owed.filter(Q(due_at__lte=now) | Q(due_at__gt=now + 2 * LONGEST_PAUSE))
    batch = list(due.order_by("failures", "pk")[:BATCH])
    _deliver(batch, now)
    return now if len(batch) == BATCH else None


@transaction.atomic
def give_up(announcement: Announcement) -> None:
    """For a person who has found that it can never be delivered."""
    run = announcement.run
    detail = f"to {announcement.receiver}"
    audit.record("gave up", f"announcing run {run.run_id}", factory=run.factory, detail=detail)
    announcement.delete()


def _receivers() -> dict[str, Receiver]:
    others = {name: partial(_tell_usual, each) for name, each in runs_finished.receivers.items()}
    return {**others, "parent": _tell_parents}


def _tell_usual(receiver: Receiver, runs: Sequence[PipelineRun], now: datetime) -> None:
    """Only its parent hears of a debug run."""
    if usual := [run for run in runs if not run.is_debug]:
        receiver(runs=usual, now=now)


def _tell_parents(runs: Sequence[PipelineRun], **_: Any) -> None:
    report_to_parents(runs)


@prepared
def _locked(ids: Sequence[int], *, only: tuple[str, ...] = ()) -> QuerySet[PipelineRun]:
    runs = PipelineRun.objects.filter(pk__in=ids).order_by("id")
    runs = runs.only(*only) if only else runs.defer("variables")
    return runs.select_for_update(skip_locked=True, no_key=True)


def _take(runs: Sequence[PipelineRun]) -> list[PipelineRun]:
    taken = [run for run in runs if run.unannounced]
    for run in taken:
        run.unannounced = False
    update_rows(taken, ["unannounced"])
    return taken


def _log(runs: Sequence[PipelineRun]) -> None:
    for run in runs:
        logger.info("%s: %s", run.pipeline_name, run.status, extra={"run_id": run.run_id})


def _tell_all(ids: Sequence[int], now: datetime) -> None:
    with transaction.atomic():
        if runs := _take(_locked(ids)):
            for receiver in _receivers().values():
                receiver(runs=runs, now=now)
            notify.send()
    _log(runs)


def _owe(ids: Sequence[int], now: datetime) -> list[Announcement]:
    with transaction.atomic():
        # Few columns, as a run that cannot be read may be what failed.
        runs = _take(_locked(ids, only=("run_id", "pipeline_name", "status", "unannounced")))
        owed = Announcement.objects.bulk_create(
            Announcement(run=run, receiver=name, due_at=now)
            for name in _receivers()
            for run in runs
        )
    _log(runs)
    return owed


def _deliver(owed: Sequence[Announcement], now: datetime) -> None:
    by_receiver: dict[str, list[Announcement]] = defaultdict(list)
    for each in owed:
        by_receiver[each.receiver].append(each)
    for some in by_receiver.values():
        _deliver_or_postpone(some, now)


def _deliver_or_postpone(owed: Sequence[Announcement], now: datetime) -> None:
    if len(owed) > 1:
        with suppress(Exception):
            _tell_one(owed, now)
            return
    for each in owed:
        try:
            _tell_one([each], now)
        except Exception as error:
            _postpone(each, error, now)


@transaction.atomic
def _tell_one(owed: Sequence[Announcement], now: datetime) -> None:
    name, runs = owed[0].receiver, _locked([each.run_id for each in owed])
    # Under the runs' locks, this leaves out what another cluster has delivered.
    rows = Announcement.objects.filter(run__in=runs, receiver=name)
    if still_owed := set(rows.values_list("run", flat=True)):
        _receivers()[name](runs=[run for run in runs if run.pk in still_owed], now=now)
        rows.delete()
        notify.send()


def _postpone(owed: Announcement, error: Exception, now: datetime) -> None:
    pause = min(FIRST_PAUSE * 2 ** min(owed.failures, 20), LONGEST_PAUSE)
    # Only its type, since its text may quote the run's secrets.
    kind = type(error).__name__
    row = Announcement.objects.filter(pk=owed.pk, failures=owed.failures)
    if row.update(failures=owed.failures + 1, error=kind, due_at=now + pause) and not owed.failures:
        run_ids = PipelineRun.objects.filter(pk=owed.run_id).values_list("run_id", flat=True)
        logger.error(
            "%s did not take a finished run, and will be given it again",
            owed.receiver,
            exc_info=error,
            extra={"run_id": run_ids.first()},
        )
