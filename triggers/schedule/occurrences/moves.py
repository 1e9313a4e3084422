"""What a change of plan moves across the present, and would otherwise lose or fire again."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from factory.definitions.times import LATEST, iso
from triggers.models import Trigger, TriggerRunStatus
from triggers.schedule.occurrences.due import DueOccurrences
from triggers.schedule.recurrence.plans import Plan, due_between, roll_of, rule_of
from triggers.schedule.recurrence.rules import DAWN, TICK, time_of
from triggers.schedule.recurrence.working import OnWorkingDays

OVERTAKEN = "A change to the trigger or its calendar moved it to a time that had passed."
RECOUNTED = "A change to the calendar moved it here after it had been due."


def account_for(due: DueOccurrences, trigger: Trigger, plan: Plan) -> None:
    """Call before the locked trigger takes `plan`, and once what was due is saved."""
    now = max(due.now, trigger.cursor or due.now) if trigger.started else due.now
    overtaken = list(_rolled_into_the_past(trigger.plan, plan, now))
    if _counts_alike(trigger.plan, plan):
        # The month's nth firing is the same one, on whichever day it now falls.
        before, after = _of_month(trigger.plan, now), _of_month(plan, now)
        runs = trigger.runs.filter(occurrence__in=list(map(iso, before)), attempt=1)
        recorded = set(runs.values_list("scheduled_time", flat=True))
        runs.filter(reason=RECOUNTED, scheduled_time__gt=now).delete()
        for old, new in zip(before, after, strict=False):
            if old in recorded and new > now:
                run = trigger.new_run(iso(new), due.now, scheduled_time=new)
                run.finish(TriggerRunStatus.SKIPPED, due.now, RECOUNTED)
                due.runs.append(run)
            elif old not in recorded and new <= now < old:
                overtaken.append(new)
        overtaken += [each for each in after[len(before) :] if each <= now]
    for time in overtaken if trigger.started else ():
        due.miss(trigger, plan, time, time, OVERTAKEN)


def _rolled_into_the_past(before: Plan, after: Plan, now: datetime) -> Iterator[datetime]:
    """Either it was rolled on and its own time has gone by, or it is now rolled back."""
    old, new, times = rule_of(before), rule_of(after), list[datetime]()
    if roll_of(before) > 0:
        times += rule_of(due_between(before, now + TICK, LATEST)[0]).between(DAWN, now)
    if roll_of(after) < 0:
        times += rule_of(due_between(after, DAWN, now)[0]).between(now + TICK)
    for time in times:
        in_both = old.count(time, time) and new.count(time, time)
        if in_both and new.due_at(time) <= now < old.due_at(time):
            yield time


def _counts_alike(before: Plan, after: Plan) -> bool:
    counted = all("working" in each and each["working"]["counted"] for each in (before, after))
    return counted and before["calendar"] == after["calendar"]


def _of_month(plan: Plan, now: datetime) -> list[datetime]:
    rule = rule_of(plan)
    assert isinstance(rule, OnWorkingDays)
    first = now.astimezone(rule.zone).date().replace(day=1)
    following = (first + timedelta(days=31)).replace(day=1)
    start, end = (time_of(rule.midnight(each.toordinal())) for each in (first, following))
    return list(rule.between(start, end - TICK))
