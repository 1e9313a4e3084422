"""What a connector for tables offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Protocol

from factory.connectors.errors import Unsupported
from factory.connectors.resolve import Dataset, LinkedService
from factory.connectors.rows.base import Column, Rows, Skip
from factory.connectors.rows.workspace import Workspace
from factory.definitions.base import Json


class TableSink(Protocol):
    # The table's columns; None if it takes whatever comes, as when it is to be created.
    columns: list[Column] | None
    # Whether they are filled in order, whatever a mapping calls them.
    by_position: bool
    # Whether JSON documents may come whole, and not as columns.
    holds_documents: bool
    # For each type that it lacks, the one that it uses. None unless it makes its own columns.
    substitutes: Mapping[str, str] | None

    def write(self, rows: Rows, workspace: Workspace, skip: Skip | None = None) -> int:
        """Called once, with columns that the table has, already in its types. Gives the count.

        A row that the database refuses goes to `skip`, or without it fails the whole write.
        """


class Tables(ABC):
    """A database or service. `settings` are the activity's `source` or `sink`."""

    def __init__(self, service: LinkedService) -> None:
        self.service = service

    @abstractmethod
    def read(
        self, dataset: Dataset, settings: Json, workspace: Workspace, limit: int | None = None
    ) -> Rows:
        """Bring the rows, or the first `limit`, into the workspace, and let go of the source."""

    def sink(
        self, dataset: Dataset, settings: Json, workspace: Workspace
    ) -> AbstractContextManager[TableSink]:
        """Runs `preCopyScript` on entry. Commits on leaving, unless the block raised."""
        raise Unsupported(f"Headrace cannot write to a {self.service.type} linked service.")

    def columns(self, dataset: Dataset) -> list[Column] | None:
        """The columns of the dataset's table; None if there is no such table."""
        raise Unsupported(f"A {self.service.type} linked service has no metadata to get.")

    def foresee_table(self, dataset: Dataset, settings: Json, *, is_sink: bool) -> None:  # noqa: B027
        """Raise if neither the dataset nor its source or sink says which rows are meant."""

    @abstractmethod
    def foresee(self) -> None:
        """Raise what its use is sure to raise, without connecting."""

    @abstractmethod
    def check(self) -> str:
        """Connect, and say to what, without credentials."""
