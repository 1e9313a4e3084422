"""Reading the columns and constraints of CREATE TABLE. How they are stored is passed over."""

from dataclasses import replace

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql.definitions import Definitions
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.tables.layouts import ColumnLayout, Constraint, Layout
from factory.connectors.databases.tsql.types import collation
from factory.connectors.databases.tsql.types.base import NULL, read_type
from factory.connectors.databases.tsql.words import Reader, Words, items, text_of

_CONSTRAINTS = {"CHECK", "CONSTRAINT", "FOREIGN", "INDEX", "PRIMARY", "REFERENCES", "UNIQUE"}
_AFTER_EXPRESSION = _CONSTRAINTS | {
    "FOR",
    "IDENTITY",
    "NOT",
    "NULL",
    "PERSISTED",
    "ROWGUIDCOL",
    "WITH",
}
_ACTIONS = ("NO ACTION", "CASCADE", "SET NULL", "SET DEFAULT")
_WITHOUT_EFFECT = ("NOT FOR REPLICATION", "PERSISTED", "ROWGUIDCOL", "SPARSE", "WITH VALUES")


def read_parts(definitions: Definitions, layout: Layout, words: Words) -> None:
    """Adds them to the layout."""
    for reader in map(Reader, items(words)):
        if reader.take("PERIOD FOR SYSTEM_TIME") or reader.is_done:
            continue
        column = None
        if reader.peek() not in (*_CONSTRAINTS, "DEFAULT"):
            layout.columns.append(column := read_column(definitions, reader))
        while not reader.is_done:
            if not (column and read_option(reader, column)):
                layout.constraints.append(_constraint(reader, column))
    names = [each.name.lower() for each in layout.columns]
    if len(set(names)) < len(names):
        raise failure(2705, f"Column names in the table {layout.name} must be unique.")
    for name in layout.primary_key:
        layout.columns[layout.position(name)].nullable = False


def read_column(definitions: Definitions, reader: Reader) -> ColumnLayout:
    name = reader.identifier()
    if reader.take("AS"):  # its type is found when the table is made
        return ColumnLayout(name, NULL, computed=_expression(reader))
    if reader.is_done and name.lower() == "timestamp":
        reader.at -= 1
    declared = reader.words[reader.at :]
    kind = read_type(reader, definitions.alias)
    return ColumnLayout(name, kind, definitions.allows_nulls(declared))


def read_option(reader: Reader, column: ColumnLayout) -> bool:
    start = reader.at
    if nulls := reader.choice("NULL", "NOT NULL"):
        column.nullable = nulls == "NULL"
    elif reader.take("COLLATE"):
        column.type = replace(column.type, collation=collation.checked(reader.identifier())).plain
    elif reader.take("IDENTITY"):
        given = items(reader.bracketed()) if reader.peek() == "(" else ()
        seed, step = [Reader(each).integer() for each in given] or (1, 1)
        column.identity, column.nullable = (seed, step), False
    elif reader.take("GENERATED ALWAYS AS ROW"):
        column.period = reader.expect("START", "END")
        column.is_hidden = reader.take("HIDDEN")
    elif reader.take("MASKED WITH"):  # which hides nothing from an owner
        reader.bracketed()
    else:
        reader.choice(*_WITHOUT_EFFECT)
    return reader.at > start


def _expression(reader: Reader) -> str:
    start = reader.at
    reader.choice("NULL", "NEXT VALUE FOR")
    reader.until(_AFTER_EXPRESSION)
    return text_of(reader.words[start : reader.at])


def _constraint(reader: Reader, column: ColumnLayout | None) -> Constraint:
    name = reader.identifier() if reader.take("CONSTRAINT") else ""
    kind = reader.choice("PRIMARY KEY", "UNIQUE", "DEFAULT", "CHECK", "FOREIGN KEY", "INDEX")
    found = Constraint(kind or "FOREIGN KEY", name, [column.name] if column else [])
    if kind == "DEFAULT":
        found.expression = _expression(reader)
        found.columns = [reader.identifier()] if reader.take("FOR") else found.columns
        reader.take("WITH VALUES")
    elif kind == "CHECK":
        reader.take("NOT FOR REPLICATION")
        found.expression, found.columns = text_of(reader.bracketed()), []
    elif found.kind == "FOREIGN KEY":
        if not kind and reader.peek() != "REFERENCES":
            raise Untranslatable(f"'{text_of(reader.rest())[:60]}' in a table's definition")
        _reference(reader, found)
    else:
        if kind == "INDEX":
            found.name = reader.identifier()
            found.kind = "UNIQUE INDEX" if reader.take("UNIQUE") else kind
        read_index(reader, found)
    return found


def _reference(reader: Reader, found: Constraint) -> None:
    found.columns = reader.names() if reader.peek() == "(" else found.columns
    reader.expect("REFERENCES")
    found.parent = replace(reader.name(), database="")
    found.parent_columns = reader.names() if reader.peek() == "(" else []
    while change := reader.choice("ON DELETE", "ON UPDATE"):
        setattr(found, change.lower().replace(" ", "_"), reader.expect(*_ACTIONS))
    reader.take("NOT FOR REPLICATION")
    found.is_enabled = not reader.take("NOT ENFORCED")


def read_index(reader: Reader, found: Constraint) -> None:
    found.is_clustered = {"CLUSTERED": True, "NONCLUSTERED": False}.get(reader.peek() or "")
    while reader.choice("CLUSTERED", "NONCLUSTERED", "COLUMNSTORE", "HASH"):
        pass
    found.columns = reader.names() if reader.peek() == "(" else found.columns
    found.included = reader.names() if reader.take("INCLUDE") else []
    if reader.take("ORDER"):
        reader.bracketed()
    if reader.take("WHERE"):
        found.expression = text_of(reader.until({"WITH", "ON"}))
    found.ignores_duplicates = "IGNORE_DUP_KEY = ON" in " ".join(
        w.key for w in read_storage(reader)
    )
    found.is_enabled = not reader.take("NOT ENFORCED")


def read_storage(reader: Reader) -> Words:
    """Gives the options of WITH."""
    options: Words = ()
    while word := reader.choice("WITH FILLFACTOR =", "WITH", "ON", "TEXTIMAGE_ON", "FILESTREAM_ON"):
        if word != "WITH":
            reader.word()
        if reader.peek() == "(":
            options += reader.bracketed()
    return options


def history_of(table: Name, options: Words) -> Name | None:
    reader = Reader(options)
    reader.until({"SYSTEM_VERSIONING"})
    if not reader.take("SYSTEM_VERSIONING = ON"):
        return None
    inside = Reader(reader.bracketed() if reader.peek() == "(" else ())
    inside.until({"HISTORY_TABLE"})
    if inside.take("HISTORY_TABLE ="):
        return inside.name()
    return Name(table.schema, f"MSSQL_TemporalHistoryFor_{table.name}")
