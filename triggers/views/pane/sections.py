"""What the pane's forms share. They are always bound: opening a trigger fills in their data."""

import re
import uuid
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils.datastructures import MultiValueDict
from pydantic.alias_generators import to_snake

from factory.definitions.base import Json
from factory.definitions.siblings import Siblings
from factory.ui.json_patch import amend, within
from triggers import kinds
from triggers.views.pane.origin import Origin

T = TypeVar("T")
Data = MultiValueDict[str, str]
Values = dict[str, Any]  # by the names of fields, and a list of such under "rows"


def as_posted(prefix: str | None, values: Values) -> Iterator[tuple[str, list[str]]]:
    """What a browser would send for these values."""
    for name, value in values.items():
        key = f"{prefix}-{name}" if prefix else name
        if name == "rows":
            yield key, [str(index) for index in range(len(value))]
            for index, row in enumerate(value):
                yield from as_posted(f"{prefix}-{index}", row)
        elif isinstance(value, datetime):
            yield key, [value.replace(tzinfo=None, microsecond=0).isoformat()]
        elif value is not None and value is not False:
            yield key, [str(each) for each in (value if isinstance(value, list) else [value])]


class Part(forms.Form):
    """Fields are named for the JSON members that they hold, which is how problems find them."""

    data: Data
    use_required_attribute = False

    def __init__(self, data: Data, origin: Origin, prefix: str | None = None) -> None:
        super().__init__(data, prefix=prefix)
        self.origin = origin
        self.prepare()

    def prepare(self) -> None:
        """Fit the fields to the trigger and its factory."""

    def offer(self, name: str, choices: dict[Any, str]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ChoiceField)
        field.choices = list(choices.items())

    def place_of(self, path: str) -> tuple["Part", str | None]:
        """The form, and if possible the field, that a problem's path is about."""
        names = [to_snake(step) for step in re.findall(r"\w+", path)]
        return self, next((name for name in reversed(names) if name in self.fields), None)


class Row(Part):
    """One of a list. Its key stays when others are removed, so that the page need not redraw."""

    def __init__(self, data: Data, origin: Origin, section: str | None, key: str) -> None:
        self.row_key = key
        super().__init__(data, origin, f"{section}-{key}")
        for name, field in self.fields.items():
            if field.initial is not None:
                data.setdefault(self.add_prefix(name), field.initial)

    def among(self, stored: list[T]) -> T | None:
        """The item that this row was opened on, unless it is new."""
        return {str(index): item for index, item in enumerate(stored)}.get(self.row_key)

    def item(self) -> Json:
        raise NotImplementedError


class Section(Part):
    """Some members of one JSON object."""

    home: ClassVar[tuple[str, ...]] = ()  # where that object lies within `properties`
    row_form: ClassVar[type[Row]] = Row
    rows_member: ClassVar[str] = ""
    # Members that must be written again when another one changes.
    coupled: ClassVar[dict[str, tuple[str, ...]]] = {}

    @classmethod
    def read(cls, origin: Origin) -> Values:
        """What the fields hold when the pane opens on a trigger."""
        raise NotImplementedError

    def members(self) -> Json:
        """The JSON for what the fields hold. None stands for an absent member."""
        raise NotImplementedError

    def write(self, properties: Json, opened: "Section | None") -> None:
        before, after = opened.members() if opened and opened.complete else {}, self.members()
        changed = [key for key in self.coupled if before.get(key) != after[key]]
        also = [other for key in changed for other in self.coupled[key]]
        amend(within(properties, self.home), before, after, also)

    @cached_property
    def rows(self) -> list[Row]:
        keys = dict.fromkeys(self.data.getlist(self.add_prefix("rows")) if self.rows_member else ())
        if self.rows_member and self.data.get("add") == self.prefix:
            keys[uuid.uuid4().hex[:8]] = None
        kept = [key for key in keys if self.add_prefix(key) != self.data.get("drop")]
        return [self.row_form(self.data, self.origin, self.prefix, key) for key in kept]

    @property
    def parts(self) -> list[Part]:
        return [self, *self.rows]

    @cached_property
    def complete(self) -> bool:
        return all(part.is_valid() for part in self.parts)

    def items(self) -> list[Json]:
        return [row.item() for row in self.rows]

    def place_of(self, path: str) -> tuple[Part, str | None]:
        found = re.search(rf"\.{self.rows_member}\[(\d+)\](.*)", path)
        if found and int(found[1]) < len(self.rows):
            return self.rows[int(found[1])].place_of(found[2])
        return super().place_of(path)


class KindForm(Section):
    """The fields of one type of trigger, and its share of the preview."""

    prefix: str
    template: ClassVar[str]
    home: ClassVar[tuple[str, ...]] = ("typeProperties",)
    purpose: ClassVar[str] = ""
    expressions: dict[str, str] = {}  # what its parameters can read, and the meaning

    @classmethod
    def blank(cls, now: datetime) -> Values:
        """What the fields hold for a new trigger."""
        return {}

    def settings(self) -> Json:
        """Its kind's own options for headrace.json. None stands for an absent one."""
        return {}

    def additions(self, siblings: Siblings) -> list[tuple[str, Json]]:
        """The pipelines that must change with the trigger: their names and new documents."""
        return []

    def check_start(self, typed: Any) -> None:
        """Add an error for whatever would leave it with nothing to do once it is started."""

    def preview(self, typed: Any, name: str) -> Json:
        """Context for its template. `samples` are what `trigger()` gives at the next firings."""
        return {"samples": [kinds.kind_of(typed.type).sample(name, typed, self.origin.now)]}

    def listing(self, request: HttpRequest, typed: Any) -> HttpResponse | None:
        """The part of the preview that asks a store, which may be slow to answer."""
        return None
