"""Adds members to sets, and fires or fails the sets whose wait has ended."""

import json
import uuid
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from django.db.models import Max

from factory.db.bulk import insert_rows
from factory.definitions.base import Json
from factory.definitions.secrets import mask, secret_values
from factory.definitions.times import iso
from triggers.digests import digest
from triggers.models import DIMENSION, SET, Trigger, TriggerRun, TriggerRunStatus, new_run_id
from triggers.sets.models import Member, Set
from triggers.sets.rules import MOST_MEMBERS, MOST_NAMED, Rule, setback, some_of

MOST_WAITING = 10_000  # of one trigger
MOST_BYTES = 4 * 1024 * 1024  # of a set's members, which all go into `triggerBody()`


class Taken(NamedTuple):
    run: TriggerRun  # of the set's latest attempt
    late: bool


class Gathering:
    """The sets of one locked trigger. Call `fire.fire` with `ended`, in the same transaction."""

    def __init__(self, trigger: Trigger, rule: Rule, now: datetime) -> None:
        self.trigger, self.rule, self.now = trigger, rule, now
        self.ended: list[TriggerRun] = []

    def add(self, key: str, name: str, body: Json, came_at: datetime) -> Taken:
        """Without a key, it joins the set that is waiting or begins one."""
        found = self._find(key, came_at)
        if found is None:
            found = self.trigger.sets.create(
                digest=self._digest(key) if key else uuid.uuid4(), key=_shown(key, body)
            )
        is_late = bool(found.attempt and not found.waiting and not self.rule.repeat)
        excess = self._join(found, name, body, came_at)
        if is_late:
            found.save()
            return Taken(self._run(found), late=True)
        if not found.waiting:
            self._begin(found, came_at)
        run = self._end(found, TriggerRunStatus.FAILED, excess) if excess else self._settle(found)
        return Taken(run, late=False)

    def set_back(self, key: str, name: str, body: Json, came_at: datetime) -> None:
        """A run that does not count takes its pipeline's place in a set, but begins none."""
        if found := self._find(key, came_at):
            self._join(found, name, body, came_at)
            found.save()
            if found.waiting:
                self._settle(found)

    def rename(self, found: Set, name_of: Callable[[Json, datetime], str | None]) -> None:
        """Members are now told apart in another way. One that gets no name goes."""
        members = list(found.members.order_by("id"))
        found.members.all().delete()
        for each in members:
            if name := name_of(each.body, each.came_at):
                self._join(found, name, each.body, each.came_at)

    def review(self, found: Set) -> None:
        """Its deadline has come, or its trigger has changed."""
        if found.deadline and found.deadline <= self.now:
            self._time_out(found)
        else:
            self._settle(found)

    def fire_early(self, found: Set, by: str) -> TriggerRun:
        return self._end(found, None, f"Fired by {by} without {self._missing(found)}.")

    def rerun(self, found: Set, fired_with: int | None) -> TriggerRun:
        """With its members as they are now. It waits for the rest, unless it fired with as few."""
        self._begin(found, self.now)
        is_enough = fired_with is not None and len(self._names(found)) >= fired_with
        if is_enough and (missing := self._missing(found)):
            return self._end(found, None, f"Rerun without {missing}.")
        return self._settle(found)

    def _digest(self, key: str) -> uuid.UUID:
        return digest(self.rule.dimension.casefold(), key)

    def _identity(self, name: str) -> uuid.UUID:
        return digest(name if isinstance(self.rule.expect, int) else name.casefold())

    def _find(self, key: str, at: datetime) -> Set | None:
        """A deadline goes by when things came, however late the loop gets to them."""
        sets = self.trigger.sets.order_by("id")
        wanted = sets.filter(digest=self._digest(key)) if key else sets.filter(waiting=True, key="")
        found = wanted.first()
        if found and found.waiting and found.deadline and found.deadline <= at:
            self._time_out(found)
            return found if key else self._find(key, at)
        return found

    def _join(self, found: Set, name: str, body: Json, came_at: datetime) -> str:
        """Returns why it cannot, if so."""
        others = found.members.exclude(digest=self._identity(name))
        sizes, size = list(others.values_list("size", flat=True)), len(json.dumps(body))
        if len(sizes) >= MOST_MEMBERS or sum(sizes) + size > MOST_BYTES:
            return f"A set may hold {MOST_MEMBERS:,} members, of {MOST_BYTES >> 20} MB in all."
        found.members.filter(digest=self._identity(name)).delete()
        shown = name if isinstance(self.rule.expect, tuple) else _shown(name, body)
        member = Member(
            set=found, digest=self._identity(name), name=shown, came_at=came_at, size=size
        )
        member.body, member.status, found.touched_at = body, body.get("status", ""), self.now
        insert_rows([member])
        return ""

    def _begin(self, found: Set, at: datetime) -> None:
        if found.attempt:  # there can be reruns from a time when the trigger did not gather
            earlier = self.trigger.runs.filter(occurrence=found.digest.hex)
            last = earlier.aggregate(last=Max("attempt", default=0))["last"]
            found.attempt = max(found.attempt, last)
        found.attempt += 1
        found.trigger_run_id, found.touched_at = new_run_id(self.now), self.now
        found.deadline = at + self.rule.within if self.rule.within else None

    def _names(self, found: Set) -> list[str]:
        members = found.members.order_by("id").values_list("name", "status")
        return [name for name, status in members if self.rule.counts(name, status)]

    def _missing(self, found: Set) -> str:
        return some_of(self.rule.missing(self._names(found)))

    def _settle(self, found: Set) -> TriggerRun:
        names = self._names(found)
        if not (missing := self.rule.missing(names)):
            return self._end(found)
        if not found.waiting and self.trigger.sets.filter(waiting=True).count() >= MOST_WAITING:
            full = f"It could not wait, as {MOST_WAITING:,} sets of the trigger were waiting."
            return self._end(found, TriggerRunStatus.FAILED, full)

        run = self._run(found)
        notes = [f"Waiting for {some_of(missing)}."]
        others = found.members.filter(name__in=missing[:MOST_NAMED]).values_list("name", "status")
        notes += [setback(*each) for each in others] if self.rule.dimension else []
        notes += [f"It has {some_of(names)}."] * bool(names)
        if found.deadline:
            verb = "fires without the rest" if self.rule.fires_on_timeout else "fails"
            notes.append(f"It {verb} at {iso(found.deadline.replace(microsecond=0))}.")
        run.status, run.reason = TriggerRunStatus.WAITING_ON_DEPENDENCY, " ".join(notes)
        if found.waiting:
            TriggerRun.objects.filter(trigger_run_id=run.trigger_run_id).update(reason=run.reason)
        else:
            insert_rows([run])
        found.waiting, found.wake_at = True, found.deadline
        found.save()
        return run

    def _time_out(self, found: Set) -> None:
        assert found.deadline
        missing, deadline = self._missing(found), iso(found.deadline.replace(microsecond=0))
        why = f"Its deadline passed at {deadline} without {missing}."
        fires = self.rule.fires_on_timeout or not missing
        self._end(found, None if fires else TriggerRunStatus.FAILED, why if missing else "")

    def _end(
        self, found: Set, failure: TriggerRunStatus | None = None, reason: str = ""
    ) -> TriggerRun:
        """Its trigger run gets a new row, as the overlap rule takes firings in order of id."""
        if found.waiting:
            TriggerRun.objects.filter(trigger_run_id=found.trigger_run_id).only("pk").delete()
        run = self._run(found)
        run.reason = reason
        if failure:
            run.finish(failure, self.now, reason)
        else:
            members = found.members.order_by("id").values_list("name", "status", "body")
            bodies = [body for name, status, body in members if self.rule.counts(name, status)]
            own = {"runDimension": {self.rule.dimension: found.key}} if self.rule.dimension else {}
            run.body = own | (bodies[-1] if bodies else {}) | {"events": bodies}
        found.waiting, found.wake_at = False, None
        found.save()
        self.ended.append(run)
        return run

    def _run(self, found: Set) -> TriggerRun:
        named = {DIMENSION: self.rule.dimension} if self.rule.dimension else {}
        run = self.trigger.new_run(
            found.digest.hex, self.now, attempt=found.attempt, properties={SET: found.key} | named
        )
        run.trigger_run_id = found.trigger_run_id
        return run


def _shown(text: str, body: Json) -> str:
    return str(mask(text, known=secret_values(body), data=True))
