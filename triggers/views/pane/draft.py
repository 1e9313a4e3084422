"""A trigger as it stands in the pane, on its way to becoming a definition."""

import difflib
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any

from django.db import transaction
from django.utils.text import capfirst
from pydantic import ValidationError

from factory.catalog import definitions
from factory.definitions import secrets
from factory.definitions.base import Json, Problem
from factory.definitions.kinds import TRIGGER
from factory.errors import Refused
from factory.models import key_of
from factory.views.formats import json_text
from triggers import kinds, lifecycle
from triggers.views.pane.amending import within
from triggers.views.pane.arguments import values_of
from triggers.views.pane.events import CustomForm, StorageForm
from triggers.views.pane.general import GeneralForm, OtherForm
from triggers.views.pane.links import LinksForm
from triggers.views.pane.origin import Origin
from triggers.views.pane.schedule import ScheduleForm
from triggers.views.pane.sections import Data, Part, Rule, as_posted
from triggers.views.pane.tumbling import TumblingForm

RULES: dict[str, type[Rule]] = {
    "ScheduleTrigger": ScheduleForm,
    "TumblingWindowTrigger": TumblingForm,
    "BlobEventsTrigger": StorageForm,
    "CustomEventsTrigger": CustomForm,
}
LINES_OF_DIFFERENCE = 200


def rule_for(type_name: object) -> type[Rule]:
    kind = kinds.kind_of(type_name)
    return OtherForm if kind is kinds.UNKNOWN else RULES.get(kind.type, OtherForm)


def opening(origin: Origin, pipeline: str = "") -> Data:
    """What the fields hold at first. `pipeline` is added to those that the trigger starts."""
    general = {"name": origin.name, "stamp": origin.stamp, **origin.options}
    if origin.document:
        general |= GeneralForm.read(origin)
        rule = rule_for(origin.typed.type)
        values = {rule.prefix: rule.read(origin), LinksForm.prefix: LinksForm.read(origin)}
    else:
        general |= {"type": next(iter(RULES)), "start": "on"}
        values = {rule.prefix: rule.blank(origin.now) for rule in RULES.values()}
    links = values.setdefault(LinksForm.prefix, {"rows": []})["rows"]
    if not links or (pipeline and key_of(pipeline) not in {key_of(e["pipeline"]) for e in links}):
        links.append({"pipeline": pipeline})
    sections = [(None, general), *values.items()]
    return Data(dict(pair for section in sections for pair in as_posted(*section)))


class Draft:
    def __init__(self, origin: Origin, data: Data) -> None:
        self.type, self.data = data.get("type", ""), data
        self.kind = kinds.kind_of(self.type)
        self.stored = origin
        if origin.document and key_of(origin.typed.type) != key_of(self.type):
            origin = replace(origin, document={})  # Someone has since changed its type.
        self.origin = origin
        self.general = GeneralForm(data, origin)
        self.rule = rule_for(self.type)(data, origin)
        self.links = LinksForm(data, origin)
        self.sections = [self.general, self.rule, self.links]
        self.warnings: list[tuple[str, str]] = []
        self.errors: list[str] = []  # those that belong to no field

    @property
    def name(self) -> str:
        return self.origin.name if self.origin.trigger else self.data.get("name", "").strip()

    @cached_property
    def document(self) -> Json | None:
        """The definition with the changes made, once the rule's fields are filled in."""
        _, rule_is_complete, _ = [section.complete for section in self.sections]
        if not rule_is_complete:
            return None
        origin = self.origin
        opened = Draft(origin, opening(origin)) if origin.document else None
        document = deepcopy(origin.document)
        if not (opened and origin.trigger):
            document = {**document, "name": self.name}
        properties = within(document, ("properties",))
        self.general.write(properties, opened and opened.general)
        self.links.write(properties, opened and opened.links)
        if not opened:
            properties["type"] = self.type
        self.rule.write(properties, opened and opened.rule)
        restored: Json = secrets.restore(document, origin.document)
        return restored

    @cached_property
    def shown(self) -> Json | None:
        return self.document and self.origin.conceal(self.document)

    # Checking

    def check(self) -> None:
        """Put the definition's own problems beside the fields that they are about."""
        factory, document = self.origin.factory, self.document
        name = self.name or "trigger"
        if not self.origin.trigger and definitions.find(factory, TRIGGER, self.name):
            self.general.add_error("name", "Another trigger has this name.")
        if document:
            checked = document if self.name else {**document, "name": name}
            for problem in definitions.check(factory, TRIGGER, name, checked):
                self._place(problem)

    def _place(self, problem: Problem) -> None:
        path = problem.path
        section = self.rule if "typeProperties" in path else self.general
        part, field = section.place_of(path if ".pipeline" not in path else "")
        label = str(part[field].label) if field else path.rpartition(".")[2]
        if not problem.is_error:
            self.warnings.append((label, problem.message))
        elif field or part is not section:
            part.add_error(field, f"{capfirst(problem.message.removesuffix('.'))}.")
        else:
            self.errors.append(f"{label}: {problem.message}")

    @property
    def parts(self) -> list[Part]:
        return [part for section in self.sections for part in section.parts]

    @property
    def rule_is_sound(self) -> bool:
        return not any(part.errors for part in [self.general, *self.rule.parts])

    @property
    def is_sound(self) -> bool:
        return not self.errors and not any(part.errors for part in self.parts)

    def obstacles(self) -> list[str]:
        """What keeps the preview from being made."""
        labels = [
            str(part[name].label) if name in part.fields else "The list"
            for part in self.rule.parts
            for name in part.errors
        ]
        return list(dict.fromkeys(labels))

    def excuse_blanks(self) -> None:
        """Until the user tries to go on, a field that is not yet filled in is no mistake."""
        for part in self.parts:
            for name in [name for name in part.errors if part.has_error(name, "required")]:
                del part.errors[name]

    # Previewing

    @cached_property
    def typed(self) -> Any:
        """With its secrets masked. None while the rule has mistakes."""
        if self.shown is None or self.obstacles():
            return None
        try:
            return kinds.read(self.shown)[1]
        except ValidationError:
            return None

    def preview(self) -> Json:
        typed = self.typed
        if typed is None:
            return {"obstacles": self.obstacles()}
        preview = self.rule.preview(typed, self.name)
        samples = preview["samples"]
        pipelines = [
            (link.pipeline_name, values_of(link, self.origin, samples))
            for link in (typed.links if samples else ())
        ]
        varying = [value for _, values in pipelines for value in values if value.varies]
        return preview | {
            "sentence": self.kind.describe(typed),
            "pipelines": [(name, values) for name, values in pipelines if values],
            "varying": varying[:1],
        }

    def other_fields(self) -> Iterator[tuple[str, str]]:
        """What was typed for the other types, which is kept in case the user goes back."""
        others = {rule.prefix for rule in RULES.values()} - {self.rule.prefix}
        for name, values in self.data.lists():
            if name.partition("-")[0] in others:
                yield from ((name, value) for value in values)

    # Saving

    @property
    def overtaken(self) -> bool:
        """Whether someone else has saved or deleted the trigger since the pane was opened."""
        return self.data.get("stamp") != self.stored.stamp

    def difference(self) -> list[str]:
        """What saving would do to the stored trigger, as the lines of a diff."""
        if not (self.shown and self.stored.trigger):
            return []
        options = {name: self.data.get(name) for name in self.kind.options}
        theirs = self.stored.shown | self.stored.options
        mine = self.shown | self.stored.options | options
        lines = (json_text(each).splitlines() for each in (theirs, mine))
        return list(difflib.unified_diff(next(lines), next(lines), n=1))[3:LINES_OF_DIFFERENCE]

    @transaction.atomic
    def save(self) -> str:
        """Save, and start if asked, or do neither. Returns what to tell the user."""
        factory, old = self.origin.factory, self.origin.trigger
        if self.overtaken and self.data.get("replace") != self.stored.stamp:
            raise Refused("Not saved, as someone else has changed this trigger.")
        assert self.document
        etag = old and old.definition.etag
        definitions.save(factory, TRIGGER, self.name, self.document, etag=etag, create_only=not old)
        trigger = lifecycle.find(factory, self.name)
        lifecycle.set_options(trigger, **self.general.options)
        if old:
            return f"Saved {trigger.name}."
        if not self.general.cleaned_data["start"]:
            return f"Created {trigger.name}. It is stopped until you start it."
        if self.kind.needs_pipeline and not self.links.items():
            raise Refused("Choose a pipeline, or untick 'Start trigger on creation'.")
        return f"Created and started {trigger.name}. {lifecycle.start(trigger)}".strip()
