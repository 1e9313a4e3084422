"""What a form is told of a definition."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any, NamedTuple

from factory.definitions.documents import Steps


class Control(StrEnum):
    TEXT = auto()
    LONG_TEXT = auto()
    NUMBER = auto()
    FLAG = auto()
    CHOICE = auto()
    CHOICES = auto()
    SECRET = auto()
    EXPRESSION = auto()  # always an expression
    # With the target's parameters. A pipeline's stand beside the reference, and all others inside.
    REFERENCE = auto()
    VARIABLE = auto()
    TEXTS = auto()  # an array of text
    PAIRS = auto()  # an object of names and values
    ROWS = auto()  # an array of objects
    ACTIVITIES = auto()
    JSON = auto()


@dataclass(frozen=True)
class Setting:
    steps: Steps  # from an activity, a definition's `properties`, or a row
    label: str
    tab: str
    control: Control
    help: str = ""
    required: bool = False
    default: Any = None  # what its absence means
    placeholder: str = ""
    choices: tuple[str, ...] = ()
    refers_to: str = ""  # a kind of definition
    columns: tuple["Setting", ...] = ()  # the members of each row, or of each pair's value
    browse: str = ""  # "location", "table", "procedure", "schema" or "mapping"
    advanced: bool = False
    dynamic: bool = True


class Offer(NamedTuple):
    type: str
    label: str
    group: str
