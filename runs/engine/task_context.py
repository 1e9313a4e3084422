"""What a task activity sees of its attempt."""

from functools import cached_property
from typing import TYPE_CHECKING, Any
from uuid import UUID

from factory.definitions.pipelines import Activity
from factory.definitions.secrets import mask, secret_values
from factory.expressions import Scope
from runs.engine import effects
from runs.models import ActivityRun
from runs.scopes import pipeline_values, trigger_values

if TYPE_CHECKING:
    from factory.connectors.resolve import Resolver


class TaskContext:
    def __init__(self, attempt: ActivityRun) -> None:
        self.attempt = attempt
        self.run = attempt.run
        # Every expression has been evaluated, in these and in the references below.
        self.properties: dict[str, Any] = dict(attempt.input or {})
        references = (attempt.state or {}).get("references", {})
        self.linked_service: Any = references.get("linkedServiceName")
        self.inputs: list[Any] = references.get("inputs", [])
        self.outputs: list[Any] = references.get("outputs", [])
        # What the last `Later` kept; empty on the first call.
        self.state: dict[str, Any] = (attempt.state or {}).get("task", {})
        # What `runs.engine.perform.deliver` brought, if anything yet.
        self.callback: Any = attempt.callback
        # Shown while the attempt runs: replace it, as another thread reads it.
        self.progress: dict[str, Any] | None = None
        self.warnings: list[str] = list(attempt.warnings or [])
        self.kept_secrets: set[str] = set()
        self.performed = False

    @cached_property
    def resolver(self) -> "Resolver":
        """Turns references to datasets and linked services into things to connect to."""
        from factory.connectors.resolve import Resolver

        scope = Scope(pipeline=pipeline_values(self.run), trigger=trigger_values(self.run))
        scope.gaps.update((self.attempt.state or {}).get("gaps", ()))
        resolver = Resolver(self.run.factory, scope, self.before_effect, effects.is_sole_copy)
        resolver.drafts = {(each.kind, each.key): each for each in self.run.drafts}
        # A dataset's arguments may only be passed on, to credentials that a binding replaces.
        resolver.outgoing += [each for key, each in self.properties.items() if key != "dataset"]
        return resolver

    @property
    def first_attempt_id(self) -> str:
        """The same for every retry and restart."""
        return str((self.attempt.state or {}).get("first", self.attempt.activity_run_id))

    @cached_property
    def activity(self) -> Activity:
        """Its definition, with the expressions as they were written."""
        return next(each for each in self.run.pipeline.walk() if each.name == self.attempt.name)

    def before_effect(self, effect: str, *, sole_copy: UUID | None = None) -> None:
        """Call this just before doing what a second attempt would do again."""
        effects.mark(self.attempt, effect, sole_copy=sole_copy)

    @property
    def secrets(self) -> set[str]:
        """What must not appear in this attempt's errors and warnings."""
        met = self.resolver.secrets if "resolver" in self.__dict__ else set()
        return self.run.secrets | self.kept_secrets | met | secret_values(self.properties)

    def keep_secret(self, value: str) -> None:
        """Mask `value` wherever this run shows it from now on."""
        self.kept_secrets.add(value)

    def without_secrets(self, value: Any) -> Any:
        return mask(value, known=self.secrets, data=True)
