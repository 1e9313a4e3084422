"""The conditions that last: too long, late, and no success. Each says what is so at `now`."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from django.db.models import Max, Min, Q, QuerySet, Subquery

from factory.db.index_hints import unindexed
from factory.definitions.base import Json
from factory.definitions.times import iso
from runs.models import ActivityStatus, PipelineRun, RunStatus
from triggers import kinds
from triggers.alerts import facts
from triggers.alerts.models import About, Alert, Condition
from triggers.alerts.scope import Scope, last_ends
from triggers.alerts.text import in_words
from triggers.models import Link, Trigger, TriggerRun, TriggerRunStatus, TriggerState


@dataclass(frozen=True)
class Delay:
    about: About
    subject: str
    reference: str
    # Called only when the reference is new, since most checks find what the last one did.
    facts: Callable[[], Json]


def too_long(scope: Scope, limit: timedelta, now: datetime) -> Iterator[Delay]:
    def describe(pk: int) -> Json:
        run = PipelineRun.objects.get(pk=pk)
        summary = f"Pipeline {run.pipeline_name} has been running for over {in_words(limit)}"
        going = run.activities.filter(retired=False, status=ActivityStatus.IN_PROGRESS)
        activity = going.order_by("-pk").values_list("name", flat=True).first()
        return facts.of_run(run, scope.factory, summary) | (
            {"activity": activity} if activity else {}
        )

    slow = scope.running.filter(started_at__lte=now - limit)
    for key, pk in slow.values_list("pipeline_key").annotate(Max("pk")):
        yield Delay(About.PIPELINE, key, str(pk), partial(describe, pk))


def late(scope: Scope, limit: timedelta, now: datetime) -> Iterator[Delay]:
    for find in (_queued_runs, _waiting_firings, _late_windows):
        yield from find(scope, now - limit, f"is over {in_words(limit)} late")


def _queued_runs(scope: Scope, cutoff: datetime, is_late: str) -> Iterator[Delay]:
    def describe(pk: int) -> Json:
        run = PipelineRun.objects.get(pk=pk)
        found = facts.of_run(run, scope.factory, f"A run of {run.pipeline_name} {is_late}")
        return found | {"reason": "It is queued, as the pipeline is at its concurrency."}

    queued = scope.runs.filter(ended_at=None, status=RunStatus.QUEUED)
    heads = queued.values("pipeline_key").annotate(head=Min("pk")).values("head")
    overdue = PipelineRun.objects.filter(pk__in=heads, created_at__lte=cutoff)
    for key, pk in overdue.values_list("pipeline_key", "pk"):
        yield Delay(About.PIPELINE, key, str(pk), partial(describe, pk))


def _waiting_firings(scope: Scope, cutoff: datetime, is_late: str) -> Iterator[Delay]:
    """For their turn, or for the rest of a set."""

    def describe(trigger_id: int, pk: int) -> Json:
        trigger = Trigger.objects.get(pk=trigger_id)
        reason = TriggerRun.objects.filter(pk=pk).values_list("reason", flat=True).first()
        summary = f"A firing of {trigger.name} {is_late}"
        return facts.of_trigger(trigger, scope.factory, summary, reason=reason)

    started = scope.triggers.filter(state=TriggerState.STARTED)
    held = TriggerRun.objects.filter(
        unindexed(Q(created_at__lte=cutoff)),
        trigger__in=started.exclude(type__in=kinds.following_pipelines()),
        ended_at=None,
    )
    for trigger_id, key, pk in held.values_list("trigger", "trigger_key").annotate(Min("pk")):
        yield Delay(About.TRIGGER, key, str(pk), partial(describe, trigger_id, pk))


def _late_windows(scope: Scope, cutoff: datetime, is_late: str) -> Iterator[Delay]:
    def describe(window: kinds.LateWindow) -> Json:
        return facts.of_trigger(
            window.trigger,
            scope.factory,
            f"A window of {window.trigger.name} {is_late}",
            windowStart=window.start,
            windowEnd=window.end,
            reason=window.reason()[: facts.ERROR_CHARACTERS],
        )

    started = scope.triggers.filter(state=TriggerState.STARTED, started_at__lte=cutoff)
    for kind in kinds.registered():
        for each in kind.late(started, cutoff):
            yield Delay(About.TRIGGER, each.trigger.key, str(each.number), partial(describe, each))


def no_success(
    scope: Scope, limit: timedelta, now: datetime, known: Collection[str]
) -> Iterator[Delay]:
    """Stopped triggers count too. Starting one resets its time, unless it is `known` as silent."""

    def describe(pk: int, since: datetime | None) -> Json:
        trigger = Trigger.objects.get(pk=pk)
        summary = f"Trigger {trigger.name} has had no success for over {in_words(limit)}"
        found = facts.of_trigger(
            trigger, scope.factory, summary, lastSuccess=since, reason=_why_stopped(trigger)
        )
        latest = scope.runs_started_by(trigger).order_by("-created_at").first()
        if latest and latest.status == RunStatus.FAILED:
            return facts.of_run(latest, scope.factory, summary) | found
        return found

    cutoff = now - limit
    successes = _successes(scope, None)
    watched = scope.triggers.filter(
        Q(started_at__lte=cutoff) | Q(key__in=known), pk__in=Link.objects.values("trigger")
    ).exclude(stopped_by="Headrace")  # it has reached its end
    last_success = Subquery(successes.order_by("-created_at").values("ended_at")[:1])
    needed = (
        "key",
        "name",
        "created_at",
        "started_at",
        "type",
        "version",
        "cursor",
        "plan",
        "settings",
    )
    for trigger in watched.annotate(since=last_success).only(*needed):
        since = trigger.since
        if since and since <= cutoff:  # an older run may have ended later
            since = last_ends(_successes(scope, trigger)).get(RunStatus.SUCCEEDED)
        is_silent = since is None or since <= cutoff
        kind = kinds.kind_of(trigger.type)
        if is_silent and trigger.key not in known:
            start = since or trigger.started_at or now
            is_silent = start + kind.time_off(trigger, start, now) <= cutoff
        if is_silent and not kind.has_finished(trigger):
            reference = iso(since) if since else ""
            yield Delay(About.TRIGGER, trigger.key, reference, partial(describe, trigger.pk, since))


def _successes(scope: Scope, trigger: Trigger | None) -> QuerySet[PipelineRun]:
    return scope.runs_started_by(trigger).filter(unindexed(Q(status=RunStatus.SUCCEEDED)))


def is_mended(scope: Scope, alert: Alert) -> bool:
    """An alert also closes when its trigger is stopped or deleted, and that is no recovery."""
    if alert.about != About.TRIGGER:
        return True
    trigger = scope.triggers.filter(key=alert.subject).first()
    if trigger is None:
        return False
    if alert.condition == Condition.FAILED:  # a deleted namesake's success is not this one's
        return trigger.runs.filter(status=TriggerRunStatus.SUCCEEDED).exists()
    if alert.condition == Condition.LATE:
        return trigger.started or trigger.stopped_by == "Headrace"
    success = last_ends(_successes(scope, trigger)).get(RunStatus.SUCCEEDED)
    return success is not None and success >= alert.opened_at


def _why_stopped(trigger: Trigger) -> str:
    if not trigger.stopped_at:
        return ""
    when = iso(trigger.stopped_at.replace(microsecond=0))
    why = f". Reason: {trigger.stop_reason}" if trigger.stop_reason else "."
    return f"It was stopped by {trigger.stopped_by} at {when}{why}"
