import uuid
from collections.abc import Iterable
from datetime import datetime

from django.db.models import Q

from factory.catalog.problems import refuse_errors, stored_siblings
from factory.definitions.base import Json, Problem
from factory.definitions.siblings import Siblings
from factory.errors import Refused
from factory.models import key_of
from triggers.chaining import arrivals, checks, text
from triggers.chaining.definition import CHAINING, EVERY_RUN, ChainingProperties, ChainSettings
from triggers.chaining.models import Arrival, Upstream
from triggers.models import Trigger, TriggerRun
from triggers.sets.kind import GatheringKind
from triggers.sets.rules import Rule


class ChainingKind(GatheringKind[ChainingProperties]):
    type = CHAINING
    label = "After pipelines"
    model = ChainingProperties
    settings = ChainSettings
    one_pipeline = True
    awaits = "a run's end"
    icon, occurrence_label = "branch", "Run dimension"
    form = "triggers.chaining.forms.ChainingForm"
    pages = "triggers.chaining.pages.ChainingPages"

    def check(self, name: str, typed: ChainingProperties, siblings: Siblings) -> Iterable[Problem]:
        return checks.of_trigger(name, typed, siblings)

    def in_azure(self, typed: ChainingProperties) -> str:
        ignored = ", and it would go by successes alone, once and without a deadline"
        unproven = "it may never fire, as only the API knows this type and Studio does not"
        return unproven + ignored * bool(typed.settings.model_dump(exclude_defaults=True))

    def follows(self, typed: ChainingProperties) -> Iterable[tuple[str, str]]:
        return [("pipeline", name) for name in typed.chain.upstreams] if typed.chain else []

    def describe(self, typed: ChainingProperties) -> str:
        return text.sentence(typed)

    def sample(self, name: str, typed: ChainingProperties, now: datetime, value: str = "1") -> Json:
        dimension = typed.chain.run_dimension if typed.chain else EVERY_RUN
        run_id = str(uuid.UUID(int=0))
        runs = [
            {
                "pipelineName": pipeline,
                "runId": run_id,
                "status": typed.settings.on[0].value,
                "runDimension": {dimension: run_id if dimension == EVERY_RUN else value},
            }
            for _, pipeline in self.follows(typed)
        ]
        body = (runs[-1] if runs else {}) | {"events": runs}
        return TriggerRun(trigger_name=name, created_at=now, body=body).trigger_values(now)

    def rule_of(self, typed: ChainingProperties) -> Rule | None:
        return typed.rule

    def has_backlog(self, trigger: Trigger, before: datetime) -> bool:
        early = Q(ended_at__lt=before)
        return (
            any(runs.exists() for runs in arrivals.on_their_way(trigger, early))
            or Arrival.objects.filter(early, trigger=trigger).exists()
        )

    def outlook(self, trigger: Trigger, now: datetime) -> str:
        return f"Runs that have already ended do not count. {super().outlook(trigger, now)}".strip()

    def saved(self, trigger: Trigger, previous: ChainingProperties | None, now: datetime) -> None:
        super().saved(trigger, previous, now)
        self._listen(trigger)

    def starting(self, trigger: Trigger, now: datetime) -> None:
        typed, siblings = self.typed(trigger), stored_siblings(trigger.factory)
        # Version 0.1.0 stored it unchecked, and its type in any letter case.
        refuse_errors(f"The trigger {trigger}", self.check(trigger.name, typed, siblings))
        trigger.type = CHAINING
        for _, name in self.follows(typed):
            if not siblings.get("pipeline", name):
                raise Refused(
                    f"Trigger '{trigger}' waits for '{name}', but there is no such pipeline.",
                    target=trigger.name,
                )
        super().starting(trigger, now)
        self._listen(trigger)
        arrivals.open_to(trigger)

    def stopping(self, trigger: Trigger, now: datetime) -> None:
        arrivals.close_to(trigger, now)

    def _listen(self, trigger: Trigger) -> None:
        trigger.upstreams.all().delete()
        if chain := self.typed(trigger).chain:
            Upstream.objects.bulk_create(
                Upstream(trigger=trigger, pipeline_key=key_of(name), dimension=chain.run_dimension)
                for name in chain.upstreams
            )
