"""The runs and triggers that a rule watches."""

from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import OuterRef, Q, QuerySet

from factory.db.index_hints import by_id, unindexed
from factory.models import key_of
from runs.models import RUNNING, PipelineRun
from triggers.alerts.models import Rule
from triggers.models import Trigger, TriggerRun

MOST_OVERLAPPING = 100


def covers(rule: Rule, run: PipelineRun) -> bool:
    trigger = key_of(run.origin_name) if run.origin_type.endswith("Trigger") else ""
    return (
        rule.factory_id == run.factory_id
        and key_of(rule.pipeline) in ("", run.pipeline_key)
        and key_of(rule.trigger) in ("", trigger)
    )


def last_ends(history: QuerySet[Any]) -> dict[str, datetime]:
    """When one of each status last ended. They overlap, so that need not be the newest."""
    finished = history.filter(unindexed(Q(ended_at__isnull=False))).order_by("-created_at")
    newest = finished.values_list("status", "ended_at")[:MOST_OVERLAPPING]
    return dict(sorted(newest))


class Scope:
    def __init__(self, rule: Rule, factory: str) -> None:
        self.rule = rule
        self.factory = factory  # its name

    @cached_property
    def triggers(self) -> QuerySet[Trigger]:
        triggers = Trigger.objects.filter(factory=self.rule.factory_id)
        if self.rule.trigger:
            triggers = triggers.filter(key=key_of(self.rule.trigger))
        return triggers.of_pipeline(self.rule.pipeline) if self.rule.pipeline else triggers

    @cached_property
    def runs(self) -> QuerySet[PipelineRun]:
        return self.runs_of(key_of(self.rule.pipeline))

    def runs_of(self, pipeline_key: str | OuterRef) -> QuerySet[PipelineRun]:
        runs = PipelineRun.objects.usual().filter(factory=self.rule.factory_id)
        of_pipeline = Q(pipeline_key=pipeline_key) if pipeline_key else Q()
        if not self.rule.trigger:
            return runs.filter(of_pipeline)
        others = unindexed(of_pipeline & Q(origin_type__endswith="Trigger"))
        return runs.filter(others, origin_name=self._trigger_name)

    def runs_started_by(self, trigger: Trigger | None) -> QuerySet[PipelineRun]:
        """With their reruns, and without those of a deleted namesake. None is the outer query's."""
        name, since = (getattr(trigger, f, OuterRef(f)) for f in ("name", "created_at"))
        of_trigger = Q(origin_type__endswith="Trigger", created_at__gte=since)
        return self.runs.filter(unindexed(of_trigger), origin_name=name)

    @cached_property
    def running(self) -> QuerySet[PipelineRun]:
        going = Q(factory=self.rule.factory_id, ended_at=None, status__in=RUNNING)
        ours = Q(pipeline_key=key_of(self.rule.pipeline)) if self.rule.pipeline else Q()
        if self.rule.trigger:
            ours &= Q(origin_name=self._trigger_name, origin_type__endswith="Trigger")
        return by_id(PipelineRun.objects.usual().filter(going, unindexed(ours) if ours else Q()))

    @cached_property
    def firings(self) -> QuerySet[TriggerRun]:
        firings = TriggerRun.objects.filter(factory=self.rule.factory_id)
        if self.rule.pipeline or self.rule.trigger:
            return firings.filter(unindexed(Q(trigger__in=self.triggers.values("pk"))))
        return firings

    @cached_property
    def _trigger_name(self) -> str:
        """In the letter case that its runs have."""
        return self.triggers.values_list("name", flat=True).first() or self.rule.trigger
