"""What the JSON of every type of trigger has in common."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import Field

from factory.definitions.base import Json, Model


class PipelineReference(Model):
    reference_name: str = Field(min_length=1, max_length=260)


class PipelineLink(Model):
    pipeline_reference: PipelineReference
    parameters: Json = Field(default_factory=dict)

    @property
    def pipeline_name(self) -> str:
        return self.pipeline_reference.reference_name


class TriggerProperties(Model):
    """A trigger's `properties`. Each kind adds its `type_properties`."""

    type: str = Field(min_length=1, max_length=40)
    description: str = ""
    annotations: list[Any] = Field(default_factory=list)
    pipelines: list[PipelineLink] = Field(default_factory=list)
    pipeline: PipelineLink | None = None

    @property
    def links(self) -> list[PipelineLink]:
        return [*self.pipelines, self.pipeline] if self.pipeline else self.pipelines


@dataclass(frozen=True)
class Firing:
    """A time at which a trigger is due."""

    time: datetime
    window_start: datetime | None = None
    window_end: datetime | None = None
