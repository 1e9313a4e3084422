"""Failures: recording each once, and telling when they are over."""

import uuid
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, Subquery

from factory.db.index_hints import unindexed
from factory.definitions.base import Json
from runs.models import PipelineRun, RunStatus
from triggers import kinds
from triggers.alerts import facts
from triggers.alerts.models import About, Condition, Failure, Rule
from triggers.alerts.scope import Scope, covers, last_ends
from triggers.models import TriggerRun, TriggerRunStatus

BATCH = 200
# Another cluster may commit a trigger run this long after the time that it wrote in it.
OVERLAP = timedelta(minutes=1)


def record_runs(runs: Sequence[PipelineRun], now: datetime, **_: Any) -> None:
    """Receives `runs_finished`. Its sender holds locks on runs, so this must lock no rule."""
    # A window has failed only when its retries are spent, which its trigger run tells.
    followed = kinds.following_pipelines()
    failed = [r for r in runs if r.status == RunStatus.FAILED and r.invoked_by_type not in followed]
    if not failed:
        return
    rules = Rule.objects.filter(failed=True, factory__in={run.factory_id for run in failed})
    Failure.objects.bulk_create(
        [
            Failure(
                rule=rule,
                about=About.PIPELINE,
                subject=run.pipeline_key,
                reference=str(run.run_id),
                facts=facts.of_run(run, rule.factory_name, f"Pipeline {run.pipeline_name} failed"),
                seen_at=run.ended_at or now,
            )
            for rule in rules.annotate(factory_name=F("factory__name"))
            for run in failed
            if covers(rule, run)
        ],
        ignore_conflicts=True,
    )


def record_firings(scope: Scope, now: datetime) -> None:
    """Record the trigger runs that have failed or been missed since the rule last looked."""
    rule = scope.rule
    since = min(max(rule.seen_to - OVERLAP, rule.watching_since), now)
    rule.failures.filter(counted=True, seen_at__lt=since).delete()
    known = Failure.objects.filter(rule=rule, reference=OuterRef("trigger_run_id"))
    new = scope.firings.filter(~Exists(known))
    failed = new.filter(status=TriggerRunStatus.FAILED, ended_at__gte=since)
    missed = new.filter(status=TriggerRunStatus.MISSED, created_at__gte=since)
    found = [*failed.order_by("ended_at")[:BATCH], *missed.order_by("created_at")[:BATCH]]
    runs = PipelineRun.objects.defer("variables").in_bulk(
        [each.run_ids[-1] for each in found if each.window_start and each.run_ids],
        field_name="run_id",
    )
    Failure.objects.bulk_create(
        Failure(
            rule=rule,
            about=About.TRIGGER,
            subject=firing.trigger_key,
            reference=firing.trigger_run_id,
            facts=_facts(firing, runs, scope.factory),
            seen_at=firing.ended_at or now,
        )
        for firing in found
    )
    if len(found) < BATCH:
        rule.seen_to = now


def _facts(firing: TriggerRun, runs: dict[uuid.UUID, PipelineRun], factory: str) -> Json:
    name = firing.trigger_name
    if firing.status == TriggerRunStatus.MISSED:
        return facts.of_firing(firing, factory, f"Trigger {name} missed a firing")
    if firing.is_of_set and not firing.pipeline_runs:
        return facts.of_firing(firing, factory, f"A set of {name} failed")
    if not firing.window_start:
        return facts.of_firing(firing, factory, f"Trigger {name} could not start a pipeline")
    summary = f"A window of {name} failed"
    run = runs.get(uuid.UUID(firing.run_ids[-1])) if firing.run_ids else None
    return facts.of_run(run, factory, summary) if run else facts.of_firing(firing, factory, summary)


def mended(scope: Scope) -> dict[int, bool]:
    """The open alerts whose subject has succeeded since, and for each whether it is still busy."""
    alerts = scope.rule.alerts.filter(condition=Condition.FAILED, closed_at=None)
    runs = scope.runs_of(OuterRef("subject"))
    firings = scope.firings.filter(trigger_key=OuterRef("subject"))
    about = scope.rule.factory_id, OuterRef("subject"), OuterRef("opened_at")
    gaps = [kind.gaps(*about) for kind in kinds.registered()]
    no_gaps = [~Exists(each) for each in gaps if each is not None]
    pipelines = alerts.filter(about=About.PIPELINE).annotate(
        latest=_latest(runs, RunStatus.SUCCEEDED, RunStatus.FAILED),
        busy=Q(subject__in=scope.running.values("pipeline_key")),
    )
    triggers = alerts.filter(*no_gaps, about=About.TRIGGER).annotate(
        latest=_latest(
            firings, TriggerRunStatus.SUCCEEDED, TriggerRunStatus.FAILED, TriggerRunStatus.MISSED
        ),
        busy=Exists(firings.filter(ended_at=None, status=TriggerRunStatus.RUNNING)),
    )
    return {
        pk: busy
        for each in (pipelines, triggers)
        for pk, busy, about, subject, failed_at in each.filter(latest="Succeeded").values_list(
            "pk", "busy", "about", "subject", "seen_at"
        )
        if _succeeded_after(scope, about, subject, failed_at)
    }


def _succeeded_after(scope: Scope, about: str, subject: str, failed_at: datetime) -> bool:
    """Also after any failure that the alert has yet to hear of."""
    of_pipeline = about == About.PIPELINE
    ends = last_ends(
        scope.runs_of(subject) if of_pipeline else scope.firings.filter(trigger_key=subject)
    )
    success, failure = ends.get("Succeeded"), max(failed_at, ends.get("Failed", failed_at))
    # A firing that follows missed ones is recorded at the same instant as they are.
    return success is not None and (success > failure if of_pipeline else success >= failure)


def _latest(history: Any, *statuses: str) -> Subquery:
    """The status of the newest that has one of `statuses`."""
    newest = history.filter(unindexed(Q(status__in=statuses))).order_by("-created_at", "-pk")
    return Subquery(newest.values("status")[:1])


def take_uncounted(rule: Rule) -> list[Failure]:
    failures = list(rule.failures.filter(counted=False).order_by("pk")[: 2 * BATCH])
    if failures:
        Failure.objects.filter(pk__in=[each.pk for each in failures]).update(counted=True)
    return failures
