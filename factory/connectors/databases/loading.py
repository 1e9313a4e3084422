"""Inserting and upserting rows, and finding those that a database refuses."""

from contextlib import nullcontext

from factory.connectors.databases.backends.sandbox import TsqlOnSqlite
from factory.connectors.databases.errors import BadData, SqlError
from factory.connectors.databases.session import Batch, Result, ScriptOutput, Session, Table
from factory.connectors.rows import keys as upsert_keys
from factory.connectors.rows.base import Rows, Skip
from factory.connectors.rows.workspace import Workspace


class Loader:
    """Loads in bulk. If the database refuses that, it starts again in batches to find the row."""

    def __init__(self, session: Session, table: Table, names: list[str], keys: list[str]) -> None:
        self.session = session
        self.table = table
        self.names = names
        self.keys = keys
        self.stage = (
            session.create_temporary("#headrace_upsert", table, names, keys) if keys else None
        )

    def load(self, rows: Rows, workspace: Workspace, skip: Skip | None) -> int:
        before, stage = workspace.counts.get("rowsCopied", 0), self.stage
        try:
            with self.session.transaction() if self.session.has_savepoints else nullcontext():
                if stage:
                    return self._upsert_all(stage, rows, workspace)
                return self.session.load(self.table, self.names, rows, workspace)
        except BadData as error:
            if not self.session.has_savepoints:
                raise SqlError(
                    f"The table {self.table.sql} refused a row, and this database cannot take "
                    f"back part of a load to find or skip it. {error}"
                ) from None
            workspace.add(rowsCopied=before - workspace.counts.get("rowsCopied", 0))
        count, number = 0, 1
        for batch in self.session.batches(rows, workspace):
            written = self._carefully(batch, number, stage, rows, skip)
            workspace.add(rowsCopied=written)
            count, number = count + written, number + len(batch)
        return count

    def _carefully(
        self, batch: Batch, number: int, stage: Table | None, rows: Rows, skip: Skip | None
    ) -> int:
        """Halves a batch that is refused, until the bad rows stand alone and no key repeats."""
        try:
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

    def _refuse_repeats(self, stage: Table) -> None:
        """Only the database knows which keys are equal, as in another letter case."""

        def on_result(result: Result) -> None:
            if any(list(result.batches)):
                raise BadData("Two rows have keys that the database takes for the same.")

        keys = list(map(self.session.quote, self.keys))
        self.session.run(
            f"SELECT DISTINCT 1 FROM {stage.sql} WHERE {' IS NOT NULL AND '.join(keys)} "
            f"IS NOT NULL GROUP BY {', '.join(keys)} HAVING COUNT(*) > 1",
            ScriptOutput(on_result),
        )

    def _upsert_all(self, stage: Table, rows: Rows, workspace: Workspace) -> int:
        latest = upsert_keys.latest(rows, list(map(self.names.index, self.keys)))
        loaded = self.session.load(stage, self.names, latest, workspace)
        self._merge(stage)
        [(count,)] = workspace.db.execute(f"SELECT count(*) FROM ({rows.query})").fetchall()
        workspace.add(rowsCopied=count - loaded)
        return int(count)

    def _merge(self, stage: Table) -> None:
        if isinstance(self.session, TsqlOnSqlite):
            self.session.upsert(self.table, stage, self.names, self.keys)
        else:
            self._update_and_insert(stage)
        self.session.execute(f"DELETE FROM {stage.sql}")

    def _update_and_insert(self, stage: Table) -> None:
        session, table = self.session, self.table.sql
        keys = list(map(session.quote, self.keys))
        match = " AND ".join(f"t.{key} = s.{key}" for key in keys)
        session.lock(self.table)
        session.align_keys(stage, self.table, self.keys)
        self._refuse_repeats(stage)
        if changed := [
            name for name in self.names if name not in (*self.keys, self.table.identity)
        ]:
            session.execute(session.update_from(table, stage.sql, match, changed))
        selected = ", ".join(f"s.{session.quote(name)}" for name in self.names)
        session.execute(
            f"INSERT INTO {table} ({session.quoted(self.names)}) SELECT {selected} "
            f"FROM {stage.sql} AS s LEFT JOIN {table} AS t ON {match} WHERE t.{keys[0]} IS NULL"
        )
