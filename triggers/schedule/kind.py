from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from django.utils import timezone

from factory.access import audit
from factory.catalog.problems import stored_siblings
from factory.definitions.base import Problem
from factory.definitions.siblings import Siblings
from factory.definitions.times import iso, shift
from factory.errors import Refused
from factory.text import counted
from triggers.definition import Firing
from triggers.kinds import Coming, Kind
from triggers.models import Overlap, Trigger, TriggerRun, TriggerRunStatus
from triggers.schedule import checks, clock, coming
from triggers.schedule.definition import ScheduleProperties, ScheduleSettings
from triggers.schedule.occurrences import missed, moves
from triggers.schedule.occurrences.due import DueOccurrences
from triggers.schedule.recurrence.plans import due_between, rule_of, why_cut_short
from triggers.schedule.recurrence.rules import DAY, TICK, instant_of, time_of
from triggers.schedule.recurrence.working import OnWorkingDays
from triggers.schedule.text import sentence


class ScheduleKind(Kind[ScheduleProperties]):
    """A trigger's `cursor` is the time up to which its occurrences are accounted for."""

    type = "ScheduleTrigger"
    label = "Schedule"
    model = ScheduleProperties
    options = ("overlap", "missed")
    settings = ScheduleSettings
    timed = True
    icon, occurrence_label = "calendar", "Scheduled time"
    form = "triggers.schedule.forms.ScheduleForm"
    pages = "triggers.schedule.views.pages.SchedulePages"

    def check(self, name: str, typed: ScheduleProperties, siblings: Siblings) -> Iterable[Problem]:
        return checks.problems(typed.recurrence, timezone.now())

    def check_settings(self, typed: ScheduleProperties, siblings: Siblings) -> Iterable[Problem]:
        return checks.of_settings(typed, siblings, timezone.now())

    def in_azure(self, typed: ScheduleProperties) -> str:
        if typed.settings.count_working_days:
            return "its monthDays would count all days of the month, and not working days"
        return "it would fire on closed days as on any other" if typed.settings.calendar else ""

    def describe(self, typed: ScheduleProperties) -> str:
        return sentence(typed.recurrence, timezone.now(), typed.settings)

    def upcoming(
        self, typed: ScheduleProperties, after: datetime, siblings: Siblings
    ) -> Iterator[Firing]:
        return coming.firings(rule_of(typed.plan(after, siblings)), shift(after, TICK))

    def coming(self, trigger: Trigger, first: datetime, last: datetime) -> Coming:
        return coming.within(rule_of(trigger.plan), first, last)

    def time_off(self, trigger: Trigger, first: datetime, last: datetime) -> timedelta:
        rule = rule_of(trigger.plan)
        if not isinstance(rule, OnWorkingDays):
            return timedelta(0)
        return timedelta(days=sum(1 for _ in rule.closed_days(first, last)))

    def saved(self, trigger: Trigger, previous: ScheduleProperties | None, now: datetime) -> None:
        typed, siblings = self.typed(trigger), stored_siblings(trigger.factory)
        if any(checks.mismatches(typed, siblings)):
            return  # The change either goes on to mend that, or is refused.
        plan = typed.plan(trigger.created_at, siblings)
        old = trigger.plan
        if old and plan != old:
            # The old rule holds up to this instant, and the new one after it.
            if trigger.started:
                due = DueOccurrences(now)
                due.add(trigger)
                due.save()
                trigger.next_at = rule_of(plan).next_due(trigger.cursor or now)
                trigger.error = "" if trigger.next_at else why_cut_short(plan)
            moves.account_for(moved := DueOccurrences(now), trigger, plan)
            moved.save()
        trigger.plan = plan

    def outlook(self, trigger: Trigger, now: datetime) -> str:
        rule, notes = rule_of(trigger.plan), []
        plan, *passed = due_between(trigger.plan, (trigger.stopped_at or now) + TICK, now - TICK)
        if count := rule_of(plan).count(*passed):
            some = "1 occurrence was" if count == 1 else f"{count:,} occurrences were"
            notes.append(f"{some} passed over while it was stopped, and will not run.")
        for backfill in trigger.backfills.filter(ended_at=None, automatic=True).order_by("id"):
            notes.append(f"{backfill} ({backfill.progress}) will go on catching up.")
        following = rule.next_due(now - TICK)
        notes.append(
            f"It fires next at {iso(following)}." if following else "It will not fire again."
        )
        return " ".join(notes)

    def starting(self, trigger: Trigger, now: datetime) -> None:
        rule = rule_of(trigger.plan)
        following = rule.next_due(now - TICK)
        if not following and (why := why_cut_short(trigger.plan)):
            raise Refused(why, target=trigger.name)
        if rule.end < instant_of(now) and not following:
            raise Refused(
                f"The schedule of '{trigger.name}' ended at {iso(time_of(max(rule.end, DAY)))}. "
                "Change its endTime or count, then start it.",
                code="InvalidWorkflowTriggerRecurrence",
                target=trigger.name,
            )
        if trigger.cursor and trigger.cursor > now:
            clock.rewind([trigger], now)
        trigger.cursor, trigger.next_at = now - TICK, following
        trigger.backfills.filter(ended_at=None).update(wake_at=now)

    def stopping(self, trigger: Trigger, now: datetime) -> None:
        due = DueOccurrences(now)
        due.abandon(trigger)
        due.save()

    def if_stopped(self, trigger: Trigger) -> list[str]:
        return [
            f"{backfill} ({backfill.progress}) will wait until the trigger is started."
            if backfill.automatic
            else f"{backfill} ({backfill.progress}) will go on firing, unless you cancel it."
            for backfill in trigger.backfills.filter(ended_at=None).order_by("id")
        ]

    def if_deleted(self, trigger: Trigger) -> list[str]:
        return [
            f"{backfill} ({backfill.progress}) will end, and its record will be removed. "
            f"{counted(backfill.total - backfill.passed - len(backfill.active), 'occurrence')} "
            "of it will never fire."
            for backfill in trigger.backfills.filter(ended_at=None).order_by("id")
        ]

    def still_missed(self, runs: list[TriggerRun]) -> list[TriggerRun]:
        found = missed.outstanding(TriggerRun.objects.filter(pk__in=[run.pk for run in runs]))
        return [run for each in found.values() for run in each.runs]

    def rerun(self, trigger: Trigger, run: TriggerRun, now: datetime) -> TriggerRun:
        """A missed one that cannot simply start becomes a backfill, and is itself returned."""
        if run.status != TriggerRunStatus.MISSED:
            return super().rerun(trigger, run, now)
        if run.last_scheduled_time or trigger.overlap != Overlap.ALLOW:
            missed.run(trigger, TriggerRun.objects.filter(pk=run.pk))
            return run
        if not run.reason.endswith(how := f"Run later by {audit.actor()}."):
            run.reason += f" {how}"
            run.save(update_fields=["reason"])
        return super().rerun(trigger, run, now)
