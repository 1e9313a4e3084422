"""The overlap rule: what a firing does while the trigger's earlier runs are unfinished."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime

from django.db.models import Max, OuterRef, Q, QuerySet, Subquery

from factory.db import notify
from factory.db.bulk import update_rows
from factory.db.index_hints import unindexed
from runs.engine.cancel import request_cancel
from runs.launch import Invoker
from runs.models import UNFINISHED, PipelineRun
from triggers.models import NO_RUN, Overlap, Trigger, TriggerRun, TriggerRunStatus


def unfinished_runs(triggers: Collection[Trigger]) -> dict[int, list[uuid.UUID]]:
    """The unfinished pipeline runs that each trigger started and their reruns, by its id."""
    if not triggers:
        return {}
    ids = {(each.factory_id, each.type, each.name): each.pk for each in triggers}
    firing = TriggerRun.objects.filter(trigger_run_id=OuterRef("invoked_by_id"))
    names = {trigger.name for trigger in triggers}
    runs = PipelineRun.objects.filter(
        unindexed(Q(origin_name__in=names)),
        ended_at=None,
        status__in=UNFINISHED,
        factory__in={trigger.factory_id for trigger in triggers},
        invoked_by_name__in={*names, Invoker.name},  # a rerun is started by a person
    ).annotate(owner=Subquery(firing.values("trigger")))
    rows = runs.values_list("id", "run_id", "owner", "factory", "origin_type", "origin_name")
    found = defaultdict(list)
    for _, run_id, owner, factory_id, type_name, name in sorted(rows):
        trigger_id = ids.get((factory_id, type_name, name))
        if trigger_id and owner in (trigger_id, None):  # not a deleted trigger's of the same name
            found[trigger_id].append(run_id)
    return found


def queued(triggers: Iterable[Trigger]) -> QuerySet[TriggerRun]:
    return TriggerRun.objects.filter(
        trigger__in=[trigger.pk for trigger in triggers],
        ended_at=None,
        status=TriggerRunStatus.WAITING,
    )


class Gate:
    """Applies the rules of some locked triggers to a batch of their firings, in order."""

    def __init__(self, triggers: Iterable[Trigger], now: datetime) -> None:
        self.now = now
        self._ruled = {each.pk: each for each in triggers if each.overlap != Overlap.ALLOW}
        self._running = unfinished_runs(self._ruled.values())
        self._holding: set[Trigger] = set()

    def admits(self, run: TriggerRun) -> bool:
        """Whether it may start now. If not, it is marked as skipped or waiting."""
        trigger = self._ruled.get(run.trigger_id)
        if trigger is None:
            return True
        running = self._running.get(trigger.pk)
        if trigger.owed_from:
            run.blocked_by = running[0] if running else None
            self._behind_missed(trigger, run)
            return False
        # Between a run's end and `release`, a newcomer must not jump the queue.
        run.blocked_by = running[0] if running else trigger.waits_for
        if run.blocked_by is None or (not running and trigger.overlap == Overlap.SKIP):
            run.blocked_by = None
            return True
        if trigger.overlap == Overlap.SKIP:
            reason = f"Skipped because run {run.blocked_by} had not finished."
            run.finish(TriggerRunStatus.SKIPPED, self.now, reason)
            return False
        if trigger.overlap == Overlap.QUEUE:
            run.reason = "Waiting for the runs of earlier firings to finish."
        else:
            run.reason = f"Waiting for run {run.blocked_by}, which it replaces, to stop."
        self._hold(trigger, run)
        return False

    def _behind_missed(self, trigger: Trigger, run: TriggerRun) -> None:
        if trigger.overlap == Overlap.SKIP:
            reason = "Skipped because missed occurrences were still being run."
            run.finish(TriggerRunStatus.SKIPPED, self.now, reason)
        else:
            run.reason = "Waiting for missed occurrences to be run first."
            self._hold(trigger, run)

    def _hold(self, trigger: Trigger, run: TriggerRun) -> None:
        trigger.waits_for = trigger.waits_for or run.blocked_by or NO_RUN
        self._holding.add(trigger)

    def started(self, run: TriggerRun, run_ids: list[uuid.UUID]) -> None:
        self._running[run.trigger_id] = run_ids

    def save(self) -> None:
        """Call once the batch's trigger runs and pipeline runs are stored."""
        if not self._holding:
            return
        update_rows(list(self._holding), ["waits_for"])
        if replacing := [each for each in self._holding if each.overlap == Overlap.REPLACE]:
            self._replace(replacing)
        notify.send()

    def _replace(self, triggers: list[Trigger]) -> None:
        reason = "Replaced by a later firing of its trigger."
        newest = queued(triggers).values("trigger").annotate(last=Max("id")).values("last")
        queued(triggers).exclude(id__in=newest).update(
            status=TriggerRunStatus.SKIPPED, ended_at=self.now, reason=reason
        )
        caught_up = [trigger for trigger in triggers if not trigger.owed_from]
        run_ids = [run_id for each in caught_up for run_id in self._running.get(each.pk, ())]
        request_cancel(run_ids, self.now, recursive=True, reason=reason)
