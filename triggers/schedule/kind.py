from collections.abc import Iterable, Iterator
from datetime import datetime

from django.utils import timezone

from factory.access import audit
from factory.definitions.base import Problem
from factory.definitions.siblings import Siblings
from factory.definitions.times import iso
from factory.errors import Refused
from triggers.definition import Firing
from triggers.kinds import Kind
from triggers.models import Trigger, TriggerRun, TriggerRunStatus
from triggers.schedule import backfills, checks, clock
from triggers.schedule.definition import ScheduleProperties
from triggers.schedule.occurrences import missed
from triggers.schedule.occurrences.due import DueOccurrences
from triggers.schedule.recurrence.plans import rule_of
from triggers.schedule.recurrence.rules import DAY, TICK, instant_of, time_of
from triggers.schedule.text import sentence


class ScheduleKind(Kind[ScheduleProperties]):
    """A trigger's `cursor` is the time up to which its occurrences are accounted for."""

    type = "ScheduleTrigger"
    label = "Schedule"
    model = ScheduleProperties
    options = ("overlap", "missed")
    timed = True
    icon, occurrence_label = "calendar", "Scheduled time"
    form = "triggers.schedule.forms.ScheduleForm"
    pages = "triggers.schedule.views.pages.SchedulePages"

    def check(self, name: str, typed: ScheduleProperties, siblings: Siblings) -> Iterable[Problem]:
        return checks.problems(typed.recurrence, timezone.now())

    def describe(self, typed: ScheduleProperties) -> str:
        return sentence(typed.recurrence, timezone.now())

    def upcoming(self, typed: ScheduleProperties, after: datetime) -> Iterator[Firing]:
        return (
            Firing(time) for time in typed.recurrence.rule(after).between(after) if time > after
        )

    def saved(self, trigger: Trigger, previous: ScheduleProperties | None, now: datetime) -> None:
        plan = self.typed(trigger).recurrence.plan(trigger.created_at)
        if trigger.started and plan != trigger.plan:
            # The old rule holds up to this instant, and the new one after it.
            due = DueOccurrences(now)
            due.add(trigger)
            due.save()
            trigger.next_at = rule_of(plan).next_after(trigger.cursor or now)
        trigger.plan = plan

    def outlook(self, trigger: Trigger, now: datetime) -> str:
        rule, notes = rule_of(trigger.plan), []
        if trigger.stopped_at and (count := rule.count(trigger.stopped_at + TICK, now - TICK)):
            counted = "1 occurrence was" if count == 1 else f"{count:,} occurrences were"
            notes.append(f"{counted} passed over while it was stopped, and will not run.")
        following = next(rule.between(now), None)
        notes.append(
            f"It fires next at {iso(following)}." if following else "It will not fire again."
        )
        return " ".join(notes)

    def starting(self, trigger: Trigger, now: datetime) -> None:
        rule = rule_of(trigger.plan)
        if rule.end < instant_of(now):
            raise Refused(
                f"The schedule of '{trigger.name}' ended at {iso(time_of(max(rule.end, DAY)))}. "
                "Change its endTime or count, then start it.",
                code="InvalidWorkflowTriggerRecurrence",
                target=trigger.name,
            )
        if trigger.cursor and trigger.cursor > now:
            clock.rewind([trigger], now)
        trigger.cursor = now - TICK
        trigger.next_at = rule.next_after(trigger.cursor)
        trigger.backfills.filter(ended_at=None).update(wake_at=now)

    def stopping(self, trigger: Trigger, now: datetime) -> None:
        due = DueOccurrences(now)
        due.abandon(trigger)
        due.save()

    def still_missed(self, runs: list[TriggerRun]) -> list[TriggerRun]:
        return missed.outstanding(TriggerRun.objects.filter(pk__in=[run.pk for run in runs]))

    def rerun(self, trigger: Trigger, run: TriggerRun, now: datetime) -> TriggerRun:
        """A summary of missed occurrences becomes a backfill, and is itself returned."""
        if run.scheduled_time and run.last_scheduled_time:
            span = run.scheduled_time, run.last_scheduled_time
            again, how = run, f"{backfills.create(trigger, *span, only_missing=True)} runs them."
        else:
            again, how = super().rerun(trigger, run, now), f"Run later by {audit.actor()}."
        if run.status == TriggerRunStatus.MISSED and not run.reason.endswith(how):
            run.reason += f" {how}"
            run.save(update_fields=["reason"])
        return again
