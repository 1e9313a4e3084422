"""What a form is made of: a setting at one place of one document, with what stands there."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, ClassVar

from factory.definitions.base import json_path, member
from factory.definitions.documents import Steps
from factory.definitions.shapes import Control, Setting
from factory.definitions.values import ValueType
from factory.views.authoring.forms.places import is_wrapped


class Look(StrEnum):
    """How a part is drawn. Its control and the shape of its value decide."""

    LINE = "line"
    LINES = "lines"
    CHARACTERS = "characters"  # a delimiter, with its tabs and line breaks spelled out
    FLAG = "flag"
    CHOICE = "choice"
    SECRET = "secret"
    JSON = "json"
    VAULT = "vault"
    TABLE = "table"
    CARDS = "cards"  # rows that hold too much for a table
    ACTIVITIES = "activities"


def digest(*things: object) -> str:
    return hashlib.blake2b(ascii(things).encode(), digest_size=6).hexdigest()


@dataclass
class Row:
    steps: Steps
    cells: list["Part"]
    drawn: str  # tells whether the row that is to be removed is the one that was seen

    @property
    def activities(self) -> int:
        return sum(cell.count for cell in self.cells if cell.look is Look.ACTIVITIES)


@dataclass
class Part:
    STRUCTURES: ClassVar = (
        *(Control.TEXTS, Control.CHOICES, Control.PAIRS, Control.ROWS, Control.JSON),
    )

    setting: Setting
    name: str  # of its input. It stays the same when the activity moves or a key is renamed.
    steps: Steps
    value: Any
    look: Look = Look.LINE
    within: str = ""  # the state of the lists around it, since a row is known by its position
    floor: int = 0  # how many of its steps stay when it is cleared
    label: str = ""  # in a table, where no label stands beside it
    holds: ValueType | None = None  # the declared type of the parameter or variable
    wraps: bool = True  # whether a new expression is written as an object
    is_kept: bool = False  # cleared, it is empty text and not absent
    is_key: bool = False  # it is the last of its steps, not the value there
    is_name: bool = False
    options: dict[str, str] = field(default_factory=dict)
    members: list["Part"] = field(default_factory=list)  # a reference's arguments; a vault's fields
    rows: list[Row] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)
    has_more: bool = False  # columns than are drawn
    target: str = ""  # the definition that a reference names, if it exists
    problems: list[Any] = field(default_factory=list)
    is_sought: bool = False
    bound: Any = None  # its field of the form

    @cached_property
    def path(self) -> str:
        return json_path("", self.steps)

    @cached_property
    def id(self) -> str:
        return f"f{digest(self.name)}"

    @property
    def is_reference(self) -> bool:
        return self.setting.control is Control.REFERENCE and self.look is not Look.JSON

    @property
    def is_variable(self) -> bool:
        return self.setting.control is Control.VARIABLE

    @property
    def is_list(self) -> bool:
        return self.look in (Look.TABLE, Look.CARDS)

    @property
    def is_connection_string(self) -> bool:
        return str(self.steps[-1]).casefold() in ("connectionstring", "sasuri")

    @property
    def may_use_vault(self) -> bool:
        return self.setting.control is Control.SECRET and self.look is not Look.VAULT

    @property
    def has_input(self) -> bool:
        """A list has one that is hidden, for an expression to take its place."""
        return self.look not in (Look.VAULT, Look.ACTIVITIES)

    @property
    def plain(self) -> Any:
        """The value without its wrapper."""
        if self.is_list:
            return None
        value = self.value
        is_inside = is_wrapped(value) or is_wrapped(value, "securestring")
        return member(value, "value") if is_inside else value

    @property
    def count(self) -> int:
        return len(self.value or ())

    def walk(self) -> Iterator["Part"]:
        yield self
        for part in (*self.members, *(cell for row in self.rows for cell in row.cells)):
            yield from part.walk()
