"""A chaining trigger's JSON, typed."""

from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any

from pydantic import AfterValidator, Field, ValidationError

from factory.definitions.base import Choice, Model
from triggers.definition import SETTINGS, OneOrMany, PipelineReference, Settings, TriggerProperties
from triggers.sets.rules import Rule
from triggers.spans import Span

CHAINING = "ChainingTrigger"
EVERY_RUN = "upstreamRunId"  # the dimension that the pane adds for "after every run"
MOST_UPSTREAMS = 100


class Ending(Choice):
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    CANCELLED = "Cancelled"


def _some(given: list[Any]) -> list[Any]:
    if not 0 < len(given) <= MOST_UPSTREAMS:
        raise ValueError(f"must have 1 to {MOST_UPSTREAMS} items")
    return given


class Chain(Model):
    run_dimension: str = Field(min_length=1, max_length=260)
    depends_on: Annotated[list[PipelineReference], AfterValidator(_some)]

    @property
    def upstreams(self) -> tuple[str, ...]:
        names = {each.reference_name.casefold(): each.reference_name for each in self.depends_on}
        return tuple(names.values())


class ChainSettings(Settings):
    on: Annotated[list[Ending], OneOrMany, AfterValidator(_some)] = [Ending.SUCCEEDED]
    within: Span | None = None
    repeat: bool = False


class ChainingProperties(TriggerProperties):
    # Version 0.1.0 stored these unread, so they can be anything.
    type_properties: Any = None
    settings: ChainSettings = Field(default_factory=ChainSettings, alias=SETTINGS)

    @cached_property
    def chain(self) -> Chain | None:
        """None if it is malformed."""
        with suppress(ValidationError):
            return Chain.model_validate(self.type_properties)
        return None

    @property
    def rule(self) -> Rule | None:
        chain, settings = self.chain, self.settings
        if chain is None:
            return None
        return Rule(
            chain.upstreams,
            settings.within,
            repeat=settings.repeat,
            dimension=chain.run_dimension,
            statuses=tuple(settings.on),
        )
