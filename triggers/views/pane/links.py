"""The second step: the pipelines that a trigger starts, and their parameters."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from django import forms

from factory.definitions.base import Json, member
from factory.definitions.pipelines import Parameter
from factory.definitions.values import ValueType, coerce, is_secure_string
from factory.models import key_of
from factory.ui.formats import as_text
from factory.ui.json_patch import put
from triggers import kinds
from triggers.views.pane.arguments import shown_as
from triggers.views.pane.fields import Line, LongSelect, Text
from triggers.views.pane.origin import Origin, is_expression, links_in, pipeline_of
from triggers.views.pane.sections import Row, Section, Values


@dataclass(frozen=True)
class Argument:
    name: str
    parameter: Parameter | None  # None if the pipeline does not declare it
    opened_as: str

    @property
    def field_name(self) -> str:
        return f"is-{quote(self.name, safe='')}"

    @property
    def placeholder(self) -> str:
        parameter = self.parameter
        if parameter is None or parameter.default_value in (None, ""):
            return ""
        return f"Default: {shown_as(self.name, parameter, parameter.default_value)[:80]}"

    def value_of(self, text: str) -> Any:
        """What to write for a text, or ValueError."""
        if self.parameter is None or is_expression(text):
            return text
        if self.parameter.type is ValueType.SECURE_STRING:
            return {"type": "SecureString", "value": text}
        return coerce(self.parameter.type, text)


def _text_of(value: Any) -> str:
    wrapped = is_secure_string(value) or str(member(value, "type")).casefold() == "expression"
    return as_text(member(value, "value") if wrapped else value)


class LinkRow(Row):
    pipeline = Line(required=False, strip=False)

    def prepare(self) -> None:
        origin = self.origin
        self.name = name = self.data.get(self.add_prefix("pipeline"), "")
        choices = {"": "Choose a pipeline…"} | {each: each for each in origin.names("pipeline")}
        choices.setdefault(name, name)
        self.fields["pipeline"].widget = LongSelect(choices=choices.items())
        given = member(self._opened(origin.shown), "parameters") or {}
        declared = origin.parameters_of(name)
        undeclared = [each for each in given if member(declared, each) is None]
        self.arguments = [
            Argument(each, declared.get(each), _text_of(member(given, each)))
            for each in [*declared, *undeclared]
        ]
        for each in self.arguments:
            attrs = {"class": "mono", "spellcheck": "false", "data-argument": True}
            self.fields[each.field_name] = Text(
                attrs | {"placeholder": each.placeholder},
                label=each.name,
                strip=False,
                initial=each.opened_as,
            )

    def _opened(self, document: Json) -> Json | None:
        """The link that this row was opened on, unless another pipeline has been chosen since."""
        link = self.among(links_in(document))
        return link if key_of(pipeline_of(link)) == key_of(self.name) else None

    @property
    def boxes(self) -> list[tuple[Argument, forms.BoundField]]:
        return [(each, self[each.field_name]) for each in self.arguments]

    def _changes(self) -> Iterator[tuple[Argument, str]]:
        for each in self.arguments:
            text = self.cleaned_data.get(each.field_name)
            if text is not None and text != self.fields[each.field_name].to_python(each.opened_as):
                yield each, text

    def clean(self) -> None:
        for argument, text in self._changes():
            try:
                if text:
                    argument.value_of(text)
            except ValueError as error:
                self.add_error(argument.field_name, f"This {error}, or an expression.")

    def item(self) -> Json:
        """Boxes that are in error count as unchanged, so that the preview can go on."""
        reference = {"referenceName": self.name, "type": "PipelineReference"}
        link = dict(self._opened(self.origin.document) or {"pipelineReference": reference})
        for argument, text in self._changes():
            arguments = dict(member(link, "parameters") or {})
            put(arguments, argument.name, argument.value_of(text) if text else None)
            put(link, "parameters", arguments)
        return link


class LinksForm(Section):
    prefix = "link"
    row_form, rows_member = LinkRow, "pipelines"
    coupled = {"pipelines": ("pipeline",), "pipeline": ("pipelines",)}

    def prepare(self) -> None:
        kind, typed = kinds.kind_of(self.data.get("type")), self.origin.typed
        if kind is kinds.UNKNOWN:
            self.single = bool(typed and typed.pipeline)
        else:
            self.single = kind.follows_pipeline

    @classmethod
    def read(cls, origin: Origin) -> Values:
        return {"rows": [{"pipeline": pipeline_of(link)} for link in links_in(origin.shown)]}

    def items(self) -> list[Json]:
        return [link for link in super().items() if pipeline_of(link)]

    def members(self) -> Json:
        links = self.items()
        if self.single and len(links) < 2:
            return {"pipelines": None, "pipeline": links[0] if links else None}
        return {"pipelines": links, "pipeline": None}
