"""A Copy's rows into a table: all of them in one transaction, or none."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from factory.connectors import options
from factory.connectors.databases import scripts, types
from factory.connectors.databases.errors import BadData, SqlError
from factory.connectors.databases.names import Name
from factory.connectors.databases.session import Batch, Outcome, Session, Table
from factory.connectors.databases.tsql.translator import Variable
from factory.connectors.errors import ConnectorError
from factory.connectors.resolve import Dataset
from factory.connectors.tables import Column, Rows, Skip
from factory.connectors.workspace import Workspace
from factory.definitions.base import Json, member

STAGE = Name("", "#headrace_stage", temporary=True)


@contextmanager
def open_sink(session: Session, dataset: Dataset, settings: Json) -> Iterator["Sink"]:
    with session.transaction():
        scripts.run(session, options.text(settings, "preCopyScript"), [], Outcome())
        yield Sink(session, dataset, settings)


class Sink:
    holds_documents = False

    def __init__(self, session: Session, dataset: Dataset, settings: Json) -> None:
        self.session = session
        self.settings = settings
        self.resolver = dataset.service.resolver
        self.procedure = options.text(settings, "sqlWriterStoredProcedureName")
        self.name = STAGE if self.procedure else Name.of(dataset)
        self.table_name = options.text(dataset.properties, "table") or options.text(
            dataset.properties, "tableName"
        )
        may_create = options.choice(settings, "tableOption", among=("none", "autoCreate")) != "none"
        self.table = (
            session.find(self.name) if may_create or self.procedure else session.require(self.name)
        )
        self.columns = self.table and [_as_offered(each) for each in self.table.columns]

    def write(self, rows: Rows, workspace: Workspace, skip: Skip | None = None) -> int:
        table = self.table or self._create(rows.columns)
        names = [(table.column(column.name) or column).name for column in rows.columns]
        loader = _Loader(self.session, table, names, self._keys(table, names))
        with self.session.writing(table, names):
            count = loader.load(rows, workspace, skip)
        if self.procedure:
            self._call_procedure()
        return count

    def _create(self, columns: list[Column]) -> Table:
        session, name = self.session, self.name
        if not name.temporary:
            session.prepare_to_create(name)
        if not session.find(name):  # another Copy may have made it while this one waited
            declared = ", ".join(f"{session.quote(c.name)} {session.declare(c)}" for c in columns)
            temporary = "TEMPORARY " * (name.temporary and session.dialect != "tsql")
            session.execute(f"CREATE {temporary}TABLE {session.place(name)} ({declared})")
        return session.require(name)

    def _keys(self, table: Table, names: list[str]) -> list[str]:
        behavior = options.text(self.settings, "writeBehavior") or options.text(
            self.settings, "writeMethod"
        )
        if behavior.lower() != "upsert":
            return []
        listed = member(self.settings, "upsertSettings", "keys") or table.primary_key
        written = [key.strip() for key in listed.split(",")] if isinstance(listed, str) else listed
        keys = [(table.column(str(key)) or Column(str(key))).name for key in written]
        if not keys:
            raise ConnectorError(
                f"An upsert needs keys: {self.name} has no primary key, and upsertSettings.keys "
                "names none.",
                "InvalidParameter",
            )
        if absent := [key for key in keys if key not in names]:
            message = f"The upsert's key {', '.join(absent)} is not among the columns being copied."
            raise ConnectorError(message, "InvalidParameter")
        return keys

    def _call_procedure(self) -> None:
        given = self.resolver.reveal(member(self.settings, "storedProcedureParameters"))
        arguments: dict[str, Variable | Name] = {
            p.name: p.variable for p in scripts.read_parameters(given)
        }
        parameter = options.text(self.settings, "storedProcedureTableTypeParameterName")
        arguments[(parameter or Name.parse(self.table_name).name).removeprefix("@")] = STAGE
        scripts.call(self.session, self.procedure, arguments, Outcome())


def _as_offered(column: Column) -> Column:
    """Values for a type that DuckDB lacks travel as text, for the database to judge."""
    is_foreign = column.type in (types.ANY_DECIMAL, types.UNDECLARED)
    return replace(column, type="VARCHAR") if is_foreign else column


class _Loader:
    """Loads in bulk. If the database refuses that, it starts again in batches to find the row."""

    def __init__(self, session: Session, table: Table, names: list[str], keys: list[str]) -> None:
        self.session = session
        self.table = table
        self.names = names
        self.keys = keys

    def load(self, rows: Rows, workspace: Workspace, skip: Skip | None) -> int:
        stage = self.keys and self.session.create_temporary(
            "#headrace_upsert", self.table, self.names, self.keys
        )
        before = workspace.counts.get("rowsCopied", 0)
        try:
            with self.session.transaction():
                if stage:
                    return self._upsert_all(stage, rows, workspace)
                return self.session.load(self.table, self.names, rows, workspace)
        except BadData:
            workspace.add(rowsCopied=before - workspace.counts.get("rowsCopied", 0))
        count, number = 0, 1
        for batch in self.session.batches(rows, workspace):
            written = self._carefully(batch, number, stage or None, rows, skip)
            workspace.add(rowsCopied=written)
            count, number = count + written, number + len(batch)
        return count

    def _carefully(
        self, batch: Batch, number: int, stage: Table | None, rows: Rows, skip: Skip | None
    ) -> int:
        """Halves a batch that is refused, until the bad rows stand alone."""
        try:
            if not (stage and self._repeats_a_key(batch)):
                with self.session.transaction():
                    self.session.insert(stage or self.table, self.names, batch)
                    if stage:
                        self._merge(stage)
                return len(batch)
        except BadData as error:
            if len(batch) == 1:
                if skip is None:
                    where = f"{rows.origin}, {rows.place(number)}".removeprefix(", ")
                    raise SqlError(
                        f"{where}: the table {self.table.sql} refused the row. {error}"
                    ) from None
                skip(number, list(batch[0]), error.message)
                return 0
        half = len(batch) // 2
        return self._carefully(batch[:half], number, stage, rows, skip) + self._carefully(
            batch[half:], number + half, stage, rows, skip
        )

    def _repeats_a_key(self, batch: Batch) -> bool:
        positions = [self.names.index(key) for key in self.keys]
        return len({tuple(str(row[n]).lower() for n in positions) for row in batch}) < len(batch)

    def _upsert_all(self, stage: Table, rows: Rows, workspace: Workspace) -> int:
        keys = [f"c{self.names.index(key)}" for key in self.keys]
        cells = ", ".join(f"c{n}" for n in range(len(self.names)))
        # The last row with a key wins. A key that holds a null matches nothing, as in SQL.
        latest = (
            f"SELECT {cells} FROM (SELECT *, row_number() OVER () AS position FROM ({rows.query})) "
            f"QUALIFY position = max(position) OVER (PARTITION BY {', '.join(keys)}) "
            f"OR {' OR '.join(f'{key} IS NULL' for key in keys)} ORDER BY position"
        )
        loaded = self.session.load(stage, self.names, replace(rows, query=latest), workspace)
        self._merge(stage)
        [(count,)] = workspace.db.execute(f"SELECT count(*) FROM ({rows.query})").fetchall()
        workspace.add(rowsCopied=count - loaded)
        return int(count)

    def _merge(self, stage: Table) -> None:
        session, table = self.session, self.table.sql
        keys = list(map(session.quote, self.keys))
        match = " AND ".join(f"t.{key} = s.{key}" for key in keys)
        session.lock(self.table)
        if changed := [
            name for name in self.names if name not in (*self.keys, self.table.identity)
        ]:
            session.execute(session.update_from(table, stage.sql, match, changed))
        selected = ", ".join(f"s.{session.quote(name)}" for name in self.names)
        session.execute(
            f"INSERT INTO {table} ({session.quoted(self.names)}) SELECT {selected} "
            f"FROM {stage.sql} AS s LEFT JOIN {table} AS t ON {match} WHERE t.{keys[0]} IS NULL"
        )
        session.execute(f"DELETE FROM {stage.sql}")
