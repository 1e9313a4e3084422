"""Rows on their way from a source to a sink, and what a connector for tables offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from factory.connectors.errors import ConnectorError, Unsupported
from factory.connectors.resolve import Dataset, LinkedService
from factory.definitions.base import Json

if TYPE_CHECKING:
    from factory.connectors.workspace import Workspace

# Takes a row's number, from 1, its values and what is wrong with it.
Skip = Callable[[int, list[Any], str], None]
# Takes the error about a row, and its values. It raises the error unless rows may be skipped.
Reject = Callable[[ConnectorError, Sequence[Any]], None]


@dataclass(frozen=True)
class Column:
    name: str
    # As DuckDB spells it: VARCHAR, BIGINT, DECIMAL(18,2), DOUBLE, BOOLEAN, DATE, TIME,
    # TIMESTAMP, TIMESTAMPTZ, UUID, BLOB or JSON, among others.
    type: str = "VARCHAR"
    # What a sink's column accepts, so that a bad row is found, and can be skipped, beforehand.
    nullable: bool = True
    length: int | None = None
    # Where it goes in a JSON document, if not at the top under its name.
    path: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rows:
    """A query in a workspace's DuckDB that gives `columns`.

    The query calls them c0, c1 and so on: their real names may be anything, and may differ
    in letter case alone.
    """

    query: str
    columns: list[Column]
    origin: str = ""  # the file or table, for messages
    # Whether each row is one JSON document in c0, as from a JSON file or a REST service.
    documents: bool = False
    # Turns the number of a row, from 1, into its place in the origin: "line 7".
    place: Callable[[int], str] = "row {}".format
    # Reads the origin again, slowly and forgivingly, after DuckDB could not. It passes each
    # row that makes no sense to its argument. Where `query` is empty, it is the only way.
    reread: Callable[[Reject], "Rows"] | None = None


class TableSink(Protocol):
    # The table's columns; None if it takes whatever comes, as when it is to be created.
    columns: list[Column] | None
    # Whether JSON documents may come whole, and not as columns.
    holds_documents: bool

    def write(self, rows: Rows, workspace: "Workspace", skip: Skip | None = None) -> int:
        """Called once, with columns that the table has, already in its types. Gives the count.

        A row that the database refuses goes to `skip`, or without it fails the whole write.
        """


class Tables(ABC):
    """A database or service. `settings` are the activity's `source` or `sink`."""

    def __init__(self, service: LinkedService) -> None:
        self.service = service

    @abstractmethod
    def read(
        self, dataset: Dataset, settings: Json, workspace: "Workspace", limit: int | None = None
    ) -> Rows:
        """Bring the rows, or the first `limit`, into the workspace, and let go of the source."""

    def sink(
        self, dataset: Dataset, settings: Json, workspace: "Workspace"
    ) -> AbstractContextManager[TableSink]:
        """Runs `preCopyScript` on entry. Commits on leaving, unless the block raised."""
        raise Unsupported(f"Headrace cannot write to a {self.service.type} linked service.")

    def columns(self, dataset: Dataset) -> list[Column] | None:
        """The columns of the dataset's table; None if there is no such table."""
        raise Unsupported(f"A {self.service.type} linked service has no metadata to get.")

    @abstractmethod
    def check(self) -> str:
        """Connect, and say to what, without credentials."""
