"""SQLite in the place of SQL Server. A Copy's rows obey the tables' rules as an INSERT's do."""

from dataclasses import replace
from typing import Any

from factory.connectors.databases.backends.sqlite import Sqlite
from factory.connectors.databases.errors import BadData, SqlError
from factory.connectors.databases.names import Name, unquoted
from factory.connectors.databases.session import Batch, Result, ScriptOutput, Table
from factory.connectors.databases.tsql.database import Database
from factory.connectors.databases.tsql.errors import failure, overflow
from factory.connectors.databases.tsql.interpreter import Interpreter
from factory.connectors.databases.tsql.queries import sources
from factory.connectors.databases.tsql.queries.plans import Plan
from factory.connectors.databases.tsql.tables.edits import editing
from factory.connectors.databases.tsql.tables.layouts import ColumnLayout
from factory.connectors.databases.tsql.types import storage
from factory.connectors.databases.tsql.types.base import LONG_BINARY, LONG_TEXT
from factory.connectors.databases.tsql.types.conversion import How, converter
from factory.connectors.databases.tsql.types.storage import Convert

# For a table whose rules SQLite itself applies.
_NUMBERS = {"UNIQUE": 2627, "NOT NULL": 515, "CHECK": 547, "FOREIGN KEY": 547}


class TsqlOnSqlite(Sqlite):
    name = "headrace"  # of the database, as its linked service has it

    def __init__(self, written_path: str, timeout: float | None) -> None:
        super().__init__(written_path, timeout)
        self.written_in = "tsql"
        self.database = Database(self)
        self._names: dict[str, Name] = {}  # of the tables that need the engine, by their SQL

    def explain(self, error: Any) -> BaseException:
        number = next((n for start, n in _NUMBERS.items() if str(error).startswith(start)), None)
        if str(error) == "integer overflow":
            return overflow("bigint")
        return failure(number, str(error)) if number else super().explain(error)

    def roll_back(self, to_depth: int) -> None:
        super().roll_back(to_depth)
        self.database.forget()

    def place(self, name: Name) -> str:
        """[a.b] is not the table b of the schema a."""
        is_dotted = "." in name.name and not (name.schema or name.temporary)
        return super().place(replace(name, schema="dbo") if is_dotted else name)

    def stored_table(self, name: Name) -> Table | None:
        return super().find(name)

    def has(self, name: Name) -> bool:
        return self.stored_table(name) is not None

    def find(self, name: Name) -> Table | None:
        database = self.database
        database.refresh()
        name = database.definitions.meant(name)
        routine = database.definitions.routine(name)
        if routine and routine.kind == "VIEW":
            fields = sources.named(Plan(database), name).fields
            table = Table(
                self.place(name), [storage.column_of(f.name, f.value.type) for f in fields]
            )
        elif database.definitions.text(name, "table") and (store := database.catalog.find(name)):
            layout = store.layout
            columns = [
                storage.column_of(c.name, c.type, nullable=c.nullable) for c in layout.columns
            ]
            key = [layout.columns[at].name for at in layout.positions(layout.primary_key)]
            table = Table(
                store.sql, columns, key, layout.identity.name if layout.identity else None
            )
        else:
            return self.stored_table(name)
        self._names[table.sql] = name
        return table

    def _name(self, table: Table) -> Name:
        bare = unquoted(table.sql)
        return self._names.get(table.sql) or Name.from_parts(bare.split(".", 1))

    def run_script(self, sql: str, outcome: ScriptOutput) -> None:
        Interpreter(self.database, outcome).run(sql, {})

    def read_table(self, table: Table, limit: int | None, outcome: ScriptOutput) -> None:
        if table.sql not in self._names:
            return super().read_table(table, limit, outcome)
        top = f"TOP ({limit}) " * (limit is not None)
        return self.run_script(f"SELECT {top}* FROM {self._name(table).bracketed}", outcome)

    def insert(self, table: Table, columns: list[str], batch: Batch) -> None:
        if table.sql not in self._names:
            return super().insert(table, columns, batch)
        database, name = self.database, self._name(table)
        if not (store := database.catalog.find(name)):
            raise SqlError(f"{name} is a view, and a Copy can write only to a table here.")
        readers = {at: _reader(store.layout.columns[at]) for at in store.layout.positions(columns)}
        interpreter = Interpreter(database, ScriptOutput())
        with interpreter.as_script(), database.atomic(), editing(database, store, "INSERT") as edit:
            for row in batch:
                cells = zip(readers.items(), row, strict=True)
                edit.insert(
                    {at: None if cell is None else read(cell) for (at, read), cell in cells}
                )
        return None

    def upsert(self, table: Table, stage: Table, columns: list[str], keys: list[str]) -> None:
        """By MERGE, whose idea of equal keys is SQL Server's."""
        target, source = self._name(table).bracketed, self._name(stage).bracketed
        names = {each: Name("", each).bracketed for each in columns}
        layout = self.database.catalog.require(self._name(table)).layout
        named = {key: layout.columns[layout.position(key)].type.collation for key in keys}
        theirs = {key: f"s.{names[key]}" + f" COLLATE {it}" * bool(it) for key, it in named.items()}
        listed = ", ".join(theirs.values())
        known = " AND ".join(f"{names[key]} IS NOT NULL" for key in keys)

        def refuse_repeats(result: Result) -> None:
            if any(list(result.batches)):
                raise BadData("Two rows have keys that the database takes for the same.")

        repeats = (
            f"SELECT TOP 1 1 FROM {source} s WHERE {known} GROUP BY {listed} HAVING COUNT(*) > 1"
        )
        self.run_script(repeats, ScriptOutput(refuse_repeats))
        match = " AND ".join(f"t.{names[key]} = {theirs[key]}" for key in keys)
        changed = [sql for each, sql in names.items() if each not in (*keys, table.identity)]
        update = f"WHEN MATCHED THEN UPDATE SET {', '.join(f'{c} = s.{c}' for c in changed)}"
        given = f"SET IDENTITY_INSERT {target} {'ON' if table.identity in columns else 'OFF'}"
        self.run_script(
            f"{given}; MERGE {target} t USING {source} s ON {match} {update * bool(changed)} "
            f"WHEN NOT MATCHED THEN INSERT ({', '.join(names.values())}) "
            f"VALUES ({', '.join(f's.{each}' for each in names.values())})",
            ScriptOutput(),
        )


def _reader(column: ColumnLayout) -> Convert:
    if column.is_generated:
        raise SqlError(f"The column '{column.name}' is generated. Leave it out of the mapping.")
    source = {"text": LONG_TEXT, "binary": LONG_BINARY}.get(column.type.family, column.type)
    decode, fit = storage.decoder(source), converter(source, column.type, How(column=column.name))
    return lambda cell: fit(decode(cell))
