"""What T-SQL defines and the database cannot hold is kept as text, in a table."""

from typing import TYPE_CHECKING

from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql import routines
from factory.connectors.databases.tsql.errors import failure
from factory.connectors.databases.tsql.routines import Routine
from factory.connectors.databases.tsql.types.base import Type, read_type
from factory.connectors.databases.tsql.words import Reader, Words, words_of

if TYPE_CHECKING:
    from factory.connectors.databases.session import Session

TABLE = Name("", "headrace_procedures")
TEMPORARY = Name("", "#headrace_procedures", temporary=True)


def key(name: Name, space: str = "") -> str:
    """Routines share a space of names. Types, tables, schemas and the like have one each."""
    return Name(name.schema, f"{space}:{name.name}" if space else name.name).key


class Definitions:
    def __init__(self, session: "Session") -> None:
        self.session = session
        self._texts: dict[str, str] | None = None

    def forget(self) -> None:
        self._texts = None

    @property
    def texts(self) -> dict[str, str]:
        if self._texts is None:
            tables = [name for name in (TABLE, TEMPORARY) if self.session.has(name)]
            queries = [f"SELECT name, definition FROM {self.session.place(n)}" for n in tables]
            self._texts = dict(row for query in queries for row in self.session.fetch(query))
        return self._texts

    def text(self, name: Name, space: str = "") -> str | None:
        self.session.require_own(name)
        return self.texts.get(key(name, space))

    def store(self, name: Name, text: str | None, space: str = "") -> None:
        """None removes it."""
        session, mark = self.session, self.session.placeholder
        session.require_own(name)
        table = session.place(TEMPORARY if name.temporary else TABLE)
        session.execute(
            f"CREATE {'TEMPORARY ' * name.temporary}TABLE IF NOT EXISTS {table} "
            "(name VARCHAR(300) PRIMARY KEY, definition TEXT)"
        )
        session.execute(f"DELETE FROM {table} WHERE name = {mark}", key(name, space))
        self.texts.pop(key(name, space), None)
        if text is not None:
            session.execute(f"INSERT INTO {table} VALUES ({mark}, {mark})", key(name, space), text)
            self.texts[key(name, space)] = text

    def routine(self, name: Name) -> Routine | None:
        return routines.read(text) if (text := self.text(name)) else None

    def routines(self, kind: str = "") -> list[Routine]:
        texts = (text for name, text in self.texts.items() if ":" not in name)
        found = (routines.read(text) for text in texts if kind in text.upper())
        return [each for each in found if kind in ("", each.kind)]

    def meant(self, name: Name) -> Name:
        """What a synonym stands for. Any other name stands for itself."""
        found = self.routine(name)
        if not (found and found.kind == "SYNONYM"):
            return name
        reader = Reader(found.words)
        reader.expect("FOR")
        self.session.require_own(target := reader.name())
        return target

    def table_type(self, declared: Words) -> Words | None:
        """Its columns, if the words name a table type."""
        reader = Reader(declared)
        text = self.text(reader.name(), "type") if reader.kind in ("name", "quoted") else None
        return Reader(words_of(text)).bracketed() if text and text.startswith("(") else None

    def alias(self, written: str) -> Type | None:
        text = self.text(Name.parse(written), "type")
        if text and text.startswith("("):
            raise failure(206, f"{written} is a table type, which cannot be used here.")
        return read_type(Reader(words_of(text)), self.alias) if text else None

    def allows_nulls(self, declared: Words) -> bool:
        """In a column that does not say."""
        name = Reader(declared).name()
        text = self.text(name, "type") or ""
        return name.name.lower() != "sysname" and not text.endswith(" NOT NULL")

    def read_type(self, declared: Words, length: int = 1) -> Type:
        reader = Reader(declared)
        found = read_type(reader, self.alias, length)
        reader.end()
        return found
