"""Databases as sources and sinks of rows."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from factory.connectors import registry
from factory.connectors.databases import kinds
from factory.connectors.databases.names import Name
from factory.connectors.http.properties import read_seconds
from factory.connectors.resolve import Dataset
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.tables import Tables, TableSink
from factory.connectors.rows.workspace import Workspace
from factory.definitions.base import Json, member
from factory.errors import Refused


@registry.tables.register(*kinds.DIALECTS)
class Database(Tables):
    def read(
        self, dataset: Dataset, settings: Json, workspace: Workspace, limit: int | None = None
    ) -> Rows:
        from factory.connectors.databases.opening import connect
        from factory.connectors.databases.reading import read

        with connect(self.service, read_seconds(settings, "queryTimeout", 0)) as session:
            return read(session, dataset, settings, workspace, limit)

    @contextmanager
    def sink(self, dataset: Dataset, settings: Json, workspace: Workspace) -> Iterator[TableSink]:
        from factory.connectors.databases.opening import connect
        from factory.connectors.databases.writing import open_sink

        with (
            connect(self.service) as session,
            open_sink(session, dataset, settings, workspace) as sink,
        ):
            yield sink

    def columns(self, dataset: Dataset) -> list[Column] | None:
        from factory.connectors.databases.opening import connect

        with connect(self.service) as session:
            table = session.find(Name.of(dataset))
        return table.columns if table else None

    def foresee_table(self, dataset: Dataset, settings: Json, *, is_sink: bool) -> None:
        from factory.connectors.databases.opening import backend_of
        from factory.connectors.databases.sources import isolation_of, query_of
        from factory.connectors.databases.writing import refuse_staging

        isolation_of(settings)
        backend = None
        with suppress(Refused):  # which `foresee` says
            backend = backend_of(self.service)
        if backend:
            refuse_staging(backend, settings)
        procedures = ("sqlReaderStoredProcedureName", "sqlWriterStoredProcedureName")
        if not (query_of(settings) or any(member(settings, key) for key in procedures)):
            Name.of(dataset)

    def foresee(self) -> None:
        from factory.connectors.databases.opening import foresee

        foresee(self.service)

    def check(self) -> str:
        from factory.connectors.databases.opening import connect

        with connect(self.service) as session:
            session.fetch("SELECT 1")
            return f"Connected to {session.label}."
