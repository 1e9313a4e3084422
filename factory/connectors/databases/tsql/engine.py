"""What runs a script's SQL: SQLite with SQL Server's rules, or a server in translation."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.session import Session
from factory.connectors.databases.tsql.definitions import Definitions
from factory.connectors.databases.tsql.state import Action, Expression, Frame, Settings, Slot, State
from factory.connectors.databases.tsql.statements import Simple
from factory.connectors.databases.tsql.transactions import Transactions
from factory.connectors.databases.tsql.words import Words
from factory.connectors.rows.base import Column

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.interpreter import Interpreter


class Engine(ABC):
    """It compiles for the current frame, and gives what can then be called again and again."""

    interpreter: "Interpreter"

    def __init__(self, session: Session) -> None:
        self.session = session
        self.state = State(Transactions(session, self.rolled_back))
        self.definitions = Definitions(session)
        # While a project is deployed, CREATE replaces what is there: these are what it has made.
        self.redefined: set[str] | None = None
        self.prepared: dict[tuple[object, object], Callable[..., Any]] = {}

    def forget(self) -> None:
        """The definitions may have changed."""
        self.definitions.forget()
        self.prepared.clear()

    def may_redefine(self, name: Name) -> bool:
        if self.redefined is None or name.temporary or name.key in self.redefined:
            return False
        self.redefined.add(name.key)
        return True

    def in_scope(self, name: Name, schema: str | None = None) -> Name:
        """Inside a routine or a view, a bare name is looked for in its schema, and then in dbo."""
        own = replace(name, schema=self.state.frame.schema if schema is None else schema)
        if name.schema or name.database or name.temporary or own.in_default_schema:
            return name
        return own if self.definitions.routine(own) or self.has_table(own) else name

    def rolled_back(self) -> None:
        self.forget()

    def obeys(self, setting: str, value: object) -> bool:
        return True

    def change_settings(self, settings: Settings) -> None:
        if settings != self.state.settings:
            self.state.settings = settings
            self.prepared.clear()

    @abstractmethod
    def ready_for(self, statement: Simple) -> AbstractContextManager[object]:
        """Surrounds compiling and running a statement."""

    @abstractmethod
    def expression(self, words: Words) -> Expression: ...

    @abstractmethod
    def condition(self, words: Words) -> Callable[[], bool]: ...

    def cursor(self, query: Words) -> tuple[Callable[[], list[list[Slot]]], Callable[[], object]]:
        """What reads its rows, and what gives a stamp that changes with its tables."""
        raise Untranslatable("a cursor for this database")

    @abstractmethod
    def statement(self, statement: Simple) -> Action: ...

    @abstractmethod
    def table_variable(self, columns: Words, rows: Name | None = None) -> Any:
        """An empty one, or one that is filled by position from a temporary table."""

    @abstractmethod
    def columns_of(self, columns: Words) -> list[Column]:
        """Those of a table type."""

    @abstractmethod
    def has_table(self, name: Name) -> bool: ...

    def require_schema(self, of: Name) -> None:  # noqa: B027
        """Before something is created in it."""

    def system_procedure(self, name: str) -> tuple[str, Callable[..., int]] | None:
        """Its parameters, and what takes their values as text and gives its status."""
        return None

    def leave(self, frame: Frame) -> None:  # noqa: B027
        """A procedure has ended."""
