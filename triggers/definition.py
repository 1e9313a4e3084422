"""What the JSON of every type of trigger has in common."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from factory.definitions.base import Json, Model, describe

OPTIONS_KIND = "triggerOptions"  # of a trigger's item in headrace.json, among siblings
SETTINGS = "$settings"  # where `kinds.read` puts them among a trigger's properties
OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Settings(Model):
    """Part of headrace.json. Unlike in Data Factory's JSON, an unknown key is a mistake."""

    @classmethod
    def names(cls) -> list[str]:
        return [str(field.alias) for field in cls.model_fields.values()]

    @model_validator(mode="after")
    def _has_no_other(self) -> Self:
        if unknown := ", ".join(map(describe, self.model_extra or ())):
            raise ValueError(f"has no option {unknown}; use {', '.join(self.names())}")
        return self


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
    settings: Settings = Field(default_factory=Settings, alias=SETTINGS)

    @field_validator("pipelines", "pipeline", mode="before")
    @classmethod
    def _without_blanks(cls, value: Any, info: ValidationInfo) -> Any:
        """Studio writes an empty object for a trigger that has no pipeline yet."""
        if info.field_name == "pipeline":
            return None if _is_blank(value) else value
        if isinstance(value, list):
            return [] if all(map(_is_blank, value)) else value
        return [] if _is_blank(value) else value

    @property
    def links(self) -> list[PipelineLink]:
        return [*self.pipelines, self.pipeline] if self.pipeline else self.pipelines


def _is_blank(value: Any) -> bool:
    return isinstance(value, dict) and not any(value.values())


@dataclass(frozen=True)
class Firing:
    """A time at which a trigger is due."""

    time: datetime
    window_start: datetime | None = None
    window_end: datetime | None = None
    scheduled_time: datetime | None = None  # if it was moved from then
    why_moved: str = ""
    skipped: tuple[str, ...] = ()  # what does not fire since the firing before, and why
