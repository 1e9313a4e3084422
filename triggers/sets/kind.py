"""What the kinds of trigger that gather sets have in common."""

import uuid
from abc import ABC, abstractmethod
from collections import defaultdict
from datetime import datetime

from factory.access import audit
from factory.definitions.times import iso
from factory.errors import Refused
from factory.text import counted
from triggers import fire
from triggers.kinds import Kind, Typed
from triggers.models import Trigger, TriggerRun, TriggerRunStatus
from triggers.sets.gathering import Gathering
from triggers.sets.models import Member, Set
from triggers.sets.rules import Rule


def set_of(run: TriggerRun) -> Set | None:
    if not run.is_of_set:
        return None
    return Set.objects.filter(trigger=run.trigger_id, digest=uuid.UUID(run.occurrence)).first()


def waits(run: TriggerRun) -> bool:
    return run.is_of_set and run.status == TriggerRunStatus.WAITING_ON_DEPENDENCY


class GatheringKind(Kind[Typed], ABC):
    options = ("overlap",)

    @abstractmethod
    def rule_of(self, typed: Typed) -> Rule | None:
        """None if it does not gather."""

    def rule(self, trigger: Trigger) -> Rule | None:
        return self.rule_of(self.typed(trigger))

    @abstractmethod
    def has_backlog(self, trigger: Trigger, before: datetime) -> bool:
        """Whether something that came before then may still be on its way to a set."""

    def saved(self, trigger: Trigger, previous: Typed | None, now: datetime) -> None:
        old, new = previous and self.rule_of(previous), self.rule(trigger)
        if old and new and old.dimension.casefold() == new.dimension.casefold():
            self._wake(trigger, now)
        elif old:
            change = "goes by another run dimension" if new else "no longer gathers sets"
            trigger.runs.filter(
                ended_at=None, status=TriggerRunStatus.WAITING_ON_DEPENDENCY
            ).update(
                status=TriggerRunStatus.CANCELLED, ended_at=now, reason=f"The trigger {change}."
            )
            trigger.sets.filter(waiting=True).update(waiting=False, wake_at=None)

    def starting(self, trigger: Trigger, now: datetime) -> None:
        self._wake(trigger, now)

    def _wake(self, trigger: Trigger, now: datetime) -> None:
        trigger.sets.filter(waiting=True).update(wake_at=now)

    def outlook(self, trigger: Trigger, now: datetime) -> str:
        count = trigger.sets.filter(waiting=True, deadline__lte=now).count()
        return f"{counted(count, 'waiting set')} will time out at once." if count else ""

    def if_stopped(self, trigger: Trigger) -> list[str]:
        count = trigger.sets.filter(waiting=True).count()
        note = f"Nothing will join its {counted(count, 'waiting set')} until it is started."
        return [note] * bool(count)

    def explain(self, runs: list[TriggerRun]) -> None:
        waiting = {(run.trigger_id, uuid.UUID(run.occurrence)): run for run in runs if waits(run)}
        if not waiting:
            return
        sets = Set.objects.select_related("trigger").filter(
            trigger__in={pk for pk, _ in waiting}, digest__in={digest for _, digest in waiting}
        )
        members = defaultdict(list)
        rows = Member.objects.filter(set__in=sets).order_by("id")
        for pk, name, status in rows.values_list("set", "name", "status"):
            members[pk].append((name, status))
        for found in sets:
            run, rule = waiting.get((found.trigger_id, found.digest)), self.rule(found.trigger)
            if run and rule:
                names = [name for name, status in members[found.pk] if rule.counts(name, status)]
                run.dependency_status = {
                    "members": names,
                    "missing": rule.missing(names),
                    "deadline": found.deadline and iso(found.deadline),
                }

    def if_edited(self, trigger: Trigger) -> str:
        count = trigger.sets.filter(waiting=True).count()
        note = "will be judged by what you save. Any that then lacks nothing fires at once."
        return f"Its {counted(count, 'waiting set')} {note}" * bool(count)

    def rerun(self, trigger: Trigger, run: TriggerRun, now: datetime) -> TriggerRun:
        found, rule = set_of(run), self.rule(trigger)
        if found and found.waiting:
            raise Refused("The set is waiting again. Fire or cancel that attempt.")
        # Retention may have taken the members that it fired with.
        if found and rule and (not run.body or found.members.count() >= len(run.body["events"])):
            gathering = Gathering(trigger, rule, now)
            again = gathering.rerun(found, len(run.body["events"]) if run.body else None)
            fire.fire(gathering.ended, now, overlap=False)
            return again
        if run.body is None:
            raise Refused(
                "It has nothing to fire with. Mend the cause, then replay the event or rerun the "
                "pipeline that it came from."
            )
        return super().rerun(trigger, run, now)

    def fire_early(self, trigger: Trigger, run: TriggerRun, now: datetime) -> TriggerRun:
        found, rule = set_of(run), self.rule(trigger)
        if not (found and rule and waits(run)):
            return super().fire_early(trigger, run, now)
        fired = Gathering(trigger, rule, now).fire_early(found, audit.actor())
        fire.fire([fired], now, overlap=False)
        return fired

    def cancel(self, trigger: Trigger, run: TriggerRun, now: datetime, reason: str) -> None:
        if waits(run):
            trigger.sets.filter(digest=run.occurrence).update(waiting=False, wake_at=None)
        super().cancel(trigger, run, now, reason)
