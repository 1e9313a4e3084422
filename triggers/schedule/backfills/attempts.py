"""The next attempt at an occurrence, and what became of the earlier ones."""

from collections.abc import Collection, Iterable
from datetime import datetime
from functools import cached_property

from factory.definitions.times import iso
from runs.models import RunStatus
from triggers.models import Trigger, TriggerRun, TriggerRunStatus
from triggers.schedule.occurrences import outcomes
from triggers.schedule.recurrence.plans import rule_of


class Attempts:
    """What some occurrences of locked triggers have had so far."""

    def __init__(self, triggers: Collection[Trigger], times: Iterable[datetime]) -> None:
        self._latest: dict[tuple[int, str], int] = {}
        self._queued: set[tuple[int, str]] = set()
        self._begun: set[tuple[int, str]] = set()
        keys = set(map(iso, times))
        self._runs = TriggerRun.objects.filter(trigger__in=triggers, occurrence__in=keys)
        rows = self._runs.values_list("attempt", "trigger", "occurrence", "status")
        for attempt, trigger_id, occurrence, status in sorted(rows):
            self._latest[trigger_id, occurrence] = attempt
            if status == TriggerRunStatus.WAITING:
                self._queued.add((trigger_id, occurrence))

    def outcome(self, trigger: Trigger, time: datetime) -> RunStatus | None:
        """None if it has never fired."""
        key = trigger.pk, iso(time)
        if key in self._begun:
            return RunStatus.IN_PROGRESS
        return self._outcomes.get((trigger.pk, time)) if key in self._latest else None

    def next(self, trigger: Trigger, time: datetime, now: datetime, reason: str) -> TriggerRun:
        key = trigger.pk, iso(time)
        # Attempt 1 of an occurrence that is still to come is kept for the schedule itself.
        due = rule_of(trigger.plan).due_at(time)
        to_come = due > (trigger.cursor if trigger.started and trigger.cursor else now)
        self._latest[key] = attempt = self._latest.get(key, int(to_come)) + 1
        self._begun.add(key)
        return trigger.new_run(key[1], now, attempt=attempt, scheduled_time=time, reason=reason)

    def unqueue(self, trigger: Trigger, time: datetime, now: datetime, reason: str) -> None:
        """Cancel the firing of it that the overlap rule has queued, if there is one."""
        if (trigger.pk, iso(time)) in self._queued:
            trigger.runs.filter(occurrence=iso(time), ended_at=None).update(
                status=TriggerRunStatus.CANCELLED, ended_at=now, reason=reason
            )

    @cached_property
    def _outcomes(self) -> outcomes.Outcomes:
        return outcomes.of(self._runs)
