"""The runs and triggers that a rule watches."""

from functools import cached_property

from django.db.models import Case, QuerySet, When

from factory.models import key_of
from runs.models import PipelineRun
from triggers.alerts.models import Rule
from triggers.models import Trigger, TriggerRun


def covers(rule: Rule, run: PipelineRun) -> bool:
    trigger = key_of(run.invoked_by_name) if run.invoked_by_type.endswith("Trigger") else ""
    return (
        rule.factory_id == run.factory_id
        and key_of(rule.pipeline) in ("", run.pipeline_key)
        and key_of(rule.trigger) in ("", trigger)
    )


def having(*statuses: str) -> Case:
    """A filter by status that cannot tempt the database away from a better index."""
    return Case(When(status__in=statuses, then=True), default=False)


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
        runs = PipelineRun.objects.filter(factory=self.rule.factory_id)
        if self.rule.pipeline:
            runs = runs.filter(pipeline_key=key_of(self.rule.pipeline))
        if self.rule.trigger:
            name = self.triggers.values_list("name", flat=True).first() or self.rule.trigger
            runs = runs.filter(invoked_by_name=name, invoked_by_type__endswith="Trigger")
        return runs

    @cached_property
    def firings(self) -> QuerySet[TriggerRun]:
        firings = TriggerRun.objects.filter(factory=self.rule.factory_id)
        if self.rule.pipeline or self.rule.trigger:
            # As with `having`, since a trigger's own index leads through all of its history.
            ours = When(trigger__in=self.triggers.values("pk"), then=True)
            return firings.filter(Case(ours, default=False))
        return firings
