"""One end of a Copy, as its mapping names it."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from factory.connectors.exploring.columns import has_header, holds_documents
from factory.connectors.rows import types
from factory.connectors.rows.base import Column
from factory.connectors.rows.translator import JsonPath
from factory.definitions.base import Json, member
from factory.errors import Refused
from factory.ui.formats import as_text
from factory.views.authoring.choices.patch import expression_in, literal, plain
from factory.views.authoring.choices.subject import End

_OF_THE_COLUMN = ("name", "ordinal", "path", "physicaltype", "precision", "scale", "type")


@dataclass
class Side:
    end: End
    columns: list[Column] = field(default_factory=list)
    is_fixed: bool = False  # whether it has no other columns
    remark: str = ""
    has_failed: bool = False

    @cached_property
    def is_nested(self) -> bool:
        return holds_documents(self.end.type, self.end.get("typeProperties"))

    @cached_property
    def is_numbered(self) -> bool:
        return not has_header(self.end.type, self.end.get("typeProperties"))

    @cached_property
    def by_label(self) -> dict[str, Column]:
        return {self.label_of(each): each for each in self.columns}

    @property
    def labels(self) -> list[str]:
        return list(self.by_label)

    def label_of(self, column: Column) -> str:
        if not self.is_nested:
            return column.name
        escaped = (re.sub(r"(['\\])", r"\\\1", step) for step in column.path or (column.name,))
        return "$" + "".join(f"['{step}']" for step in escaped)

    def column(self, label: str) -> Column | None:
        """Also by another spelling that a Copy takes for it."""
        if label in self.by_label:
            return self.by_label[label]
        name = label.strip().casefold()
        if self.is_nested and label.startswith("$"):
            try:
                name = JsonPath.parse(label).name.casefold()
            except Refused:
                return None
        alike = [each for each in self.columns if each.name.strip().casefold() == name]
        return alike[0] if len(alike) == 1 else None

    def label_in(self, written: Any) -> str:
        """What the pane calls one end of a mapping that is there already."""
        named = member(written, "name") or member(written, "path")
        named = written if isinstance(written, str) else named
        if named or not (ordinal := member(written, "ordinal")):
            return expression_in(named) or plain(named) or as_text(named)
        if type(ordinal) is not int:
            return expression_in(ordinal) or as_text(ordinal)
        is_known = 0 < ordinal <= len(self.columns) and not self.is_nested
        return self.columns[ordinal - 1].name if is_known else f"Prop_{ordinal - 1}"

    def type_of(self, label: str) -> str:
        column = self.column(label)
        is_known = column and (self.is_fixed or column.type != types.UNDECLARED)
        return types.to_interim(column.type) if column and is_known else ""

    def written(self, label: str, before: Any, like: Column | None = None) -> Json:
        """A column that the Copy will make is `like` its source."""
        column = self.column(label)
        if column is None and self.is_fixed:
            raise Refused(f"The dataset '{self.end.name}' has no column '{label}'.")
        label = self.label_of(column) if column and self.is_fixed else label
        side: Json = {"name": literal(label)}
        if self.is_nested:
            path = label if label.startswith(("$", "[")) else self.label_of(column or Column(label))
            JsonPath.parse(path)
            side = {"path": literal(path)}
        elif self.is_numbered and (number := re.fullmatch(r"Prop_(\d{1,5})", label)):
            side = {"ordinal": int(number[1]) + 1}
        if not self.is_nested and (name := _declared_type(column if self.is_fixed else like)):
            side["type"] = name
        kept = before.items() if isinstance(before, dict) else ()
        return side | {key: value for key, value in kept if key.lower() not in _OF_THE_COLUMN}


def _declared_type(column: Column | None) -> str:
    """A mapping's type converts, so none is written that would change a value."""
    if column is None or column.is_inferred:
        return ""
    name = types.to_interim(column.type)
    mapped = types.from_interim(name) or ""
    is_wider = types.is_spelled(mapped) and types.kind_of(mapped) is types.kind_of(column.type)
    return name if mapped == column.type or (is_wider and column.type != types.DURATION) else ""
