"""A trigger as it stands in the pane, on its way to becoming a definition."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cached_property, partial
from itertools import zip_longest
from typing import Any

from django.utils.module_loading import import_string
from django.utils.text import capfirst
from pydantic import ValidationError

from factory.catalog import definitions
from factory.catalog.problems import stored_siblings
from factory.definitions import secrets
from factory.definitions.base import Json, Problem
from factory.definitions.kinds import PIPELINE, TRIGGER
from factory.models import key_of
from factory.ui.json_patch import amend
from triggers import kinds, settings
from triggers.arguments import samples_of
from triggers.catalog import IN_AZURE
from triggers.views.pane.arguments import values_of
from triggers.views.pane.general import GeneralForm, OtherForm
from triggers.views.pane.links import LinksForm
from triggers.views.pane.origin import Origin
from triggers.views.pane.sections import Data, KindForm, Part, as_posted


def forms_by_type() -> dict[str, type[KindForm]]:
    """The types that can be made in the pane. The first is the default."""
    return {kind.type: import_string(kind.form) for kind in kinds.registered() if kind.form}


def form_for(type_name: object) -> type[KindForm]:
    path = kinds.kind_of(type_name).form
    form: type[KindForm] = import_string(path) if path else OtherForm
    return form


def opening(origin: Origin, pipeline: str = "") -> Data:
    """What the fields hold at first. `pipeline` is added to those that the trigger starts."""
    general = {"name": origin.name, "stamp": origin.stamp, **origin.options}
    if origin.document:
        general |= GeneralForm.read(origin)
        rule = form_for(origin.typed.type)
        values = {rule.prefix: rule.read(origin), LinksForm.prefix: LinksForm.read(origin)}
    else:
        general |= {"type": next(iter(forms_by_type())), "start": "on"}
        values = {rule.prefix: rule.blank(origin.now) for rule in forms_by_type().values()}
    links = values.setdefault(LinksForm.prefix, {"rows": []})["rows"]
    if not links or (pipeline and key_of(pipeline) not in {key_of(e["pipeline"]) for e in links}):
        links.append({"pipeline": pipeline})
    sections = [(None, general), *values.items()]
    return Data(dict(pair for section in sections for pair in as_posted(*section)))


class Draft:
    def __init__(self, origin: Origin, data: Data) -> None:
        self.type, self.data = data.get("type", ""), data
        self.kind = kinds.kind_of(self.type)
        self.stored = origin  # even where the draft cannot build on it
        if origin.document and key_of(origin.typed.type) != key_of(self.type):
            origin = replace(
                origin, document={}, settings={}
            )  # Someone has since changed its type.
        self.origin = origin
        self.general = GeneralForm(data, origin)
        self.rule = form_for(self.type)(data, origin)
        self.links = LinksForm(data, origin)
        self.sections = [self.general, self.rule, self.links]
        for part in self.parts:
            part.full_clean()
        self.warnings: list[tuple[str, str]] = []
        self.errors: list[str] = []  # those that belong to no field

    @property
    def name(self) -> str:
        return self.origin.name if self.origin.trigger else self.data.get("name", "").strip()

    @cached_property
    def document(self) -> Json | None:
        """The definition with the changes made, once the rule's fields are filled in."""
        if not self.rule.complete:
            return None
        origin = self.origin
        document = deepcopy(origin.document) or {"name": "", "properties": {"type": self.type}}
        if not (origin.document and origin.trigger):
            document["name"] = self.name
        opened = self._opened.sections if self._opened else []
        for section, untouched in zip_longest(self.sections, opened):
            section.write(document["properties"], untouched)
        # A mask with nothing behind it stays, for the catalog's check to refuse.
        filled = secrets.fill(document, origin.document, origin.siblings)
        return document if filled.lost else filled.document

    @cached_property
    def _opened(self) -> "Draft | None":
        return Draft(self.origin, opening(self.origin)) if self.origin.document else None

    @cached_property
    def settings(self) -> Json:
        """Those that were left alone keep their spelling."""
        stated, opened = deepcopy(self.origin.settings), self._opened
        if self.rule.complete:
            before = opened.rule.settings() if opened and opened.rule.complete else {}
            amend(stated, before, self.rule.settings(), ())
        return settings.among(stated, self.kind)

    @cached_property
    def shown(self) -> Json | None:
        shown: Json | None = secrets.mask(self.document, self.origin.siblings)
        return shown

    # Checking

    def check(self) -> None:
        """Put the definition's own problems beside the fields that they are about."""
        factory, document = self.origin.factory, self.document
        name = self.name or "trigger"
        if not self.origin.trigger and definitions.find(factory, TRIGGER, self.name):
            self.general.add_error("name", "Another trigger has this name.")
        if document:
            checked = document if self.name else {**document, "name": name}
            siblings = stored_siblings(factory)
            for pipeline, changed in self.rule.additions(siblings):
                siblings.add(PIPELINE, pipeline, changed)
            for problem in definitions.check(factory, TRIGGER, name, checked, siblings):
                if problem.path != IN_AZURE:  # that is about the stored settings
                    self._place(problem)
            for problem in settings.problems("", checked, self.settings, siblings):
                self._place(problem)
        if self.typed:
            samples = partial(samples_of, name, self.typed, self.origin.now)
            starting = not self.origin.trigger and bool(self.general["start"].data)
            if starting:
                self.rule.check_start(self.typed)
            for row in self.links.links:
                row.check(samples, starting=starting)

    def _place(self, problem: Problem) -> None:
        path = problem.path
        is_of_rule = "typeProperties" in path or path.startswith("triggers.")
        section = self.rule if is_of_rule else self.general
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
    def links_are_sound(self) -> bool:
        return not any(part.errors for part in self.links.parts)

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
        tried = self.data.get("tried")
        for part in [] if tried == "save" else self.links.parts if tried else self.parts:
            for name in [name for name in part.errors if part.has_error(name, "required")]:
                del part.errors[name]

    # Previewing

    @cached_property
    def typed(self) -> Any:
        """With its secrets masked. None while the rule has mistakes."""
        if self.shown is None or self.obstacles():
            return None
        try:
            return kinds.read(self.shown, self.settings)[1]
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
            "in_azure": self.kind.in_azure(typed),
            "pipelines": [(name, values) for name, values in pipelines if values],
            "varying": varying[:1],
        }

    def other_fields(self) -> Iterator[tuple[str, str]]:
        """What was typed for other types and pipelines, kept in case the user goes back."""
        others = {rule.prefix for rule in forms_by_type().values()} - {self.rule.prefix}
        for name, values in self.data.lists():
            if name.partition("-")[0] in others:
                yield from ((name, value) for value in values)
        for row in self.links.links:
            yield from row.other_arguments()
