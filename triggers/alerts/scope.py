"""The runs and triggers that a rule watches."""

from functools import cached_property

from django.db.models import OuterRef, Q, QuerySet

from factory.db.index_hints import by_id, unindexed
from factory.models import key_of
from runs.models import RUNNING, PipelineRun
from triggers.alerts.models import Rule
from triggers.models import Trigger, TriggerRun


def covers(rule: Rule, run: PipelineRun) -> bool:
    trigger = key_of(run.invoked_by_name) if run.invoked_by_type.endswith("Trigger") else ""
    return (
        rule.factory_id == run.factory_id
        and key_of(rule.pipeline) in ("", run.pipeline_key)
        and key_of(rule.trigger) in ("", trigger)
    )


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
        runs = PipelineRun.objects.filter(factory=self.rule.factory_id)
        of_pipeline = Q(pipeline_key=pipeline_key) if pipeline_key else Q()
        if not self.rule.trigger:
            return runs.filter(of_pipeline)
        others = unindexed(of_pipeline & Q(invoked_by_type__endswith="Trigger"))
        return runs.filter(others, invoked_by_name=self._trigger_name)

    @cached_property
    def running(self) -> QuerySet[PipelineRun]:
        going = Q(factory=self.rule.factory_id, ended_at=None, status__in=RUNNING)
        ours = Q(pipeline_key=key_of(self.rule.pipeline)) if self.rule.pipeline else Q()
        if self.rule.trigger:
            ours &= Q(invoked_by_name=self._trigger_name, invoked_by_type__endswith="Trigger")
        return by_id(PipelineRun.objects.filter(going, unindexed(ours) if ours else Q()))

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
