"""The second step: the pipelines that a trigger starts, and their parameters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from django import forms

from factory.definitions.base import Json, member
from factory.definitions.checks.mentions import expressions_in
from factory.definitions.pipelines import Parameter
from factory.definitions.secrets import MASK
from factory.definitions.values import ValueType, coerce, is_secure_string
from factory.expressions import parse_error, references
from factory.expressions.certainty import is_text_of_event
from factory.models import key_of
from factory.ui.formats import as_text
from factory.ui.json_patch import put
from triggers import kinds
from triggers.arguments import certain_fault
from triggers.fire import implied_arguments
from triggers.views.pane.arguments import shown_as
from triggers.views.pane.fields import Line, LongSelect, Text
from triggers.views.pane.origin import Origin, is_expression, links_in, pipeline_of
from triggers.views.pane.sections import Row, Section, Values

CONVERTERS = {
    ValueType.INT: "int",
    ValueType.FLOAT: "float",
    ValueType.BOOL: "bool",
    ValueType.ARRAY: "json",
    ValueType.OBJECT: "json",
}
NEEDED = "The pipeline reads this, and has no default for it. Give a value, or @null for none."
MASKED = "This is only the mask of a secret that was given elsewhere. Type the secret."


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

    def mistake_in(self, text: str) -> str:
        """What is wrong with a text that was typed, whatever the firing."""
        if not is_expression(text):
            try:
                self.value_of(text)
            except ValueError as error:
                return f"This {error}, or an expression."
            return ""
        if fault := parse_error(text):
            return fault
        converter = self.parameter and CONVERTERS.get(self.parameter.type)
        if converter and is_text_of_event(text):
            return f"This gives text. If that holds the value, convert it with {converter}()."
        return ""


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
            if text == MASK:
                self.add_error(argument.field_name, MASKED)
            elif mistake := text and argument.mistake_in(text):
                self.add_error(argument.field_name, mistake)

    def check(self, samples: Callable[[], Iterator[Json]], *, starting: bool) -> None:
        """Refuse arguments that cannot work. Those it came with pass, unless it is to start."""
        changed = {argument.name for argument, _ in self._changes()}
        is_new = self._opened(self.origin.document) is None
        given = member(self.item(), "parameters") or {}
        for each in self.arguments:
            if each.field_name in self.errors or not (starting or is_new or each.name in changed):
                continue
            value = member(given, each.name)
            if value is None:
                implied = implied_arguments(next(samples(), {}))
                if self._is_needed(each) and member(implied, each.name) is None:
                    self.add_error(each.field_name, forms.ValidationError(NEEDED, "required"))
            elif fault := certain_fault(value, each.parameter, samples()):
                self.add_error(each.field_name, fault)

    def _is_needed(self, argument: Argument) -> bool:
        if argument.parameter is None or argument.parameter.default_value is not None:
            return False
        activities = member(self.origin.siblings.properties("pipeline", self.name), "activities")
        return any(
            (sort, key_of(name)) == ("parameters", key_of(argument.name))
            for _, text in expressions_in(activities)
            for sort, name in references(text)
        )

    def other_arguments(self) -> Iterator[tuple[str, str]]:
        """What was typed for a pipeline that was chosen before."""
        shown = {self.add_prefix(name) for name in self.fields}
        for name in self.data:
            text = self.data.get(name, "")
            if name.startswith(self.add_prefix("is-")) and name not in shown and MASK not in text:
                yield name, text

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
            self.single = kind.one_pipeline

    @classmethod
    def read(cls, origin: Origin) -> Values:
        return {"rows": [{"pipeline": pipeline_of(link)} for link in links_in(origin.shown)]}

    @property
    def links(self) -> list[LinkRow]:
        return [row for row in self.rows if isinstance(row, LinkRow)]

    def items(self) -> list[Json]:
        return [link for link in super().items() if pipeline_of(link)]

    def members(self) -> Json:
        links = self.items()
        if self.single and len(links) < 2:
            return {"pipelines": None, "pipeline": links[0] if links else None}
        return {"pipelines": links, "pipeline": None}
