"""What the pane was opened on."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any
from zlib import crc32

from django.utils import timezone

from factory.catalog.problems import stored_siblings
from factory.definitions import secrets
from factory.definitions.base import Json, member
from factory.definitions.pipelines import Parameter
from factory.definitions.siblings import Siblings
from factory.models import Factory, key_of
from triggers import kinds
from triggers.models import Trigger
from triggers.options import DEFAULT_OPTIONS


@dataclass
class Origin:
    factory: Factory
    name: str
    document: Json = field(default_factory=dict)  # empty for a new trigger, but not for a clone
    options: dict[str, str] = field(default_factory=DEFAULT_OPTIONS.copy)
    trigger: Trigger | None = None  # the one that saving replaces
    settings: Json = field(default_factory=dict)
    now: datetime = field(default_factory=timezone.now)

    @classmethod
    def of(cls, trigger: Trigger) -> "Origin":
        options = {name: getattr(trigger, name) for name in DEFAULT_OPTIONS}
        document, settings = trigger.definition.document, trigger.settings or {}
        return cls(trigger.factory, trigger.name, document, options, trigger, settings)

    @property
    def stamp(self) -> str:
        """Changes with whatever the pane could overwrite, which starting and stopping are not."""
        if self.trigger is None:
            return "none"
        version, settings = self.trigger.definition.version_id, json.dumps(self.settings).encode()
        return "-".join([str(version), *self.options.values(), str(crc32(settings))])

    @cached_property
    def siblings(self) -> Siblings:
        return stored_siblings(self.factory)

    @cached_property
    def shown(self) -> Json:
        shown: Json = secrets.mask(self.document, self.siblings)
        return shown

    @cached_property
    def typed(self) -> Any:
        return kinds.read(self.shown, self.settings)[1] if self.document else None

    def names(self, kind: str) -> list[str]:
        return sorted((name for name, _ in self.siblings.all(kind)), key=key_of)

    def parameters_of(self, pipeline_name: str) -> dict[str, Parameter]:
        pipeline = self.siblings.pipeline(pipeline_name)
        return pipeline.parameters if pipeline else {}


def links_in(document: Json) -> list[Json]:
    """A trigger's links to pipelines, as they are written."""
    several, one = (member(document, "properties", key) for key in ("pipelines", "pipeline"))
    found = [*several, one] if isinstance(several, list) else [one]
    return [link for link in found if pipeline_of(link)]


def pipeline_of(link: Any) -> str:
    return member(link, "pipelineReference", "referenceName") or ""


def is_expression(text: str) -> bool:
    return text.startswith("@") or "@{" in text
