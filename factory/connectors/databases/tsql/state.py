"""What a script knows as it runs: its variables, its settings and the last statement's outcome."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, Any, Self, TypeVar

from factory.connectors.databases import values
from factory.connectors.databases.errors import SqlError, Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.types import storage
from factory.connectors.databases.tsql.types.base import ANY, INT, MAX, SYSNAME, Type
from factory.connectors.databases.tsql.types.conversion import How, converter
from factory.connectors.databases.variables import Variable
from factory.connectors.rows.base import Column

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.cursors import Cursor
    from factory.connectors.databases.tsql.transactions import Transactions

T = TypeVar("T")
# A statement that is ready to run. It gives @@ROWCOUNT, or None to leave that alone.
Action = Callable[[], int | None]


@dataclass
class Slot:
    """A variable, or an expression's result."""

    type: Type
    value: Any = None

    @classmethod
    def of(cls, variable: Variable) -> Self:
        value = variable.value
        kind = storage.type_of(variable.column)
        kind = storage.type_of_value(value) if kind == ANY else kind
        return cls(kind, storage.decoder(kind)(values.stored(value)))

    def variable(self) -> Variable:
        """In the types that the rest of Headrace has."""
        column = storage.column_of("", self.type) if self.type.name != "null" else Column("", "ANY")
        return Variable(column, storage.publisher(self.type)(self.value))

    def to(self, kind: Type, order: str = "mdy") -> Any:
        convert = converter(self.type, kind, How(order=order))
        return None if self.value is None else convert(self.value)

    @property
    def shown(self) -> str:
        """For a message."""
        if self.value is None:
            return "<NULL>"
        return values.text(values.json_value(self.variable().value))[:100]

    @property
    def text(self) -> str:
        return storage.characters(self.to(Type("nvarchar", MAX)) or "")


Expression = Callable[[], Slot]


@dataclass(frozen=True)
class Rows:
    """A result set, which can be read until the next statement runs."""

    names: list[str]
    types: list[Type]
    rows: Iterator[list[Any]]


@dataclass
class Frame:
    """What a batch or a routine has declared, by name in lower case with its @."""

    variables: dict[str, Slot] = field(default_factory=dict)
    tables: dict[str, Any] = field(default_factory=dict)  # as the engine holds them
    cursors: dict[str, "Cursor"] = field(default_factory=dict)
    routine: Name | None = None
    # Frames with the same one have the same declarations, and share compiled statements.
    owner: object = field(default_factory=object)
    temporaries: list[Name] = field(default_factory=list)  # which end with it
    identity: int | None = None
    updated: frozenset[str] = frozenset()  # the columns that a trigger's statement has set

    @property
    def schema(self) -> str:
        return self.routine.schema if self.routine else ""

    def variable(self, name: str) -> Slot:
        if name.lower() not in self.variables:
            if name.startswith("@@"):
                raise Untranslatable(name)
            raise failure(
                137, f"The variable {name} has not been declared or given as a parameter."
            )
        return self.variables[name.lower()]

    def table(self, name: str) -> Any:
        if name.lower() not in self.tables:
            raise failure(137, f"The table variable {name} has not been declared.")
        return self.tables[name.lower()]


@dataclass(frozen=True)
class Settings:
    """What SET changes, until the procedure that did so ends."""

    xact_abort: bool = False
    ansi_padding: bool = True
    ansi_warnings: bool = True
    culture: str = "en-US"  # of the language
    rowcount: int = 0
    datefirst: int = 7
    dateformat: str = "mdy"
    identity_insert: str = ""  # the key of a table


@dataclass
class State:
    transactions: "Transactions"
    frame: Frame = field(default_factory=Frame)
    settings: Settings = field(default_factory=Settings)
    cursors: dict[str, "Cursor"] = field(default_factory=dict)  # the global ones
    now: datetime = field(default_factory=lambda: datetime.now(UTC))  # as the statement began
    statements: int = 0  # that have begun
    row_count: int = 0
    error: int = 0
    caught: SqlError | None = None
    fetch_status: int = -1
    identity: int | None = None
    calls: int = 0
    triggers: list[str] = field(default_factory=list)  # those that are running
    functions: int = 0  # likewise
    # Takes result sets in place of the script's output, as for INSERT ... EXEC.
    receiver: Callable[[Rows], None] | None = None
    received: list[Any] = field(default_factory=list)

    def limited(self, rows: Iterable[T]) -> Iterator[T]:
        """As many as SET ROWCOUNT allows."""
        return islice(rows, self.settings.rowcount or None)

    def assign(self, slot: Slot, given: Slot) -> None:
        slot.value = given.to(slot.type, self.settings.dateformat)


LANGUAGES = {"en-US": "us_english", "en-GB": "British"}
_NUMBER = Type("decimal", 38, 0)


def _of_error(name: str) -> Callable[[State], Any]:
    return lambda state: getattr(state.caught, name, None) or None


def _decimal(number: int | None) -> Any:
    return None if number is None else values.number(number)


# The variables and functions that tell of it.
SYSTEM: dict[str, tuple[Type, Callable[[State], Any]]] = {
    "@@datefirst": (Type("tinyint"), lambda state: state.settings.datefirst),
    "@@error": (INT, lambda state: state.error),
    "@@fetch_status": (INT, lambda state: state.fetch_status),
    "@@identity": (_NUMBER, lambda state: _decimal(state.identity)),
    "@@language": (SYSNAME, lambda state: LANGUAGES[state.settings.culture]),
    "@@nestlevel": (INT, lambda state: state.calls - 1),
    "@@rowcount": (INT, lambda state: state.row_count),
    "@@trancount": (INT, lambda state: state.transactions.count),
    "error_line()": (INT, _of_error("line")),
    "error_message()": (Type("nvarchar", 4000), _of_error("message")),
    "error_number()": (INT, _of_error("number")),
    "error_procedure()": (SYSNAME, _of_error("procedure")),
    "error_severity()": (INT, _of_error("severity")),
    "error_state()": (INT, lambda state: state.caught and state.caught.state),
    "rowcount_big()": (Type("bigint"), lambda state: state.row_count),
    "scope_identity()": (_NUMBER, lambda state: _decimal(state.frame.identity)),
    "trigger_nestlevel()": (INT, lambda state: len(state.triggers)),
    "xact_state()": (Type("smallint"), lambda state: state.transactions.state),
}
