"""The files and tables that an activity reads, as far as can be told before it runs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from factory.connectors import options
from factory.connectors.databases.names import Name
from factory.connectors.databases.sources import query_of
from factory.connectors.databases.tsql.words import Reader, Words, words_of
from factory.connectors.files import datasets
from factory.connectors.files.stores.base import join
from factory.connectors.files.stores.connect import choose_store
from factory.connectors.files.stores.local import LocalStore
from factory.connectors.resolve import Dataset, LinkedService
from factory.definitions.base import Json
from factory.errors import Refused
from factory.expressions.foreseeing import UNKNOWN

FILE, TABLE, PROCEDURE = "file", "table", "procedure"
_BEFORE = {
    **dict.fromkeys(("FROM", "INSERT", "INTO", "JOIN", "MERGE", "TABLE", "UPDATE", "USING"), TABLE),
    **dict.fromkeys(("EXEC", "EXECUTE", "PROC", "PROCEDURE"), PROCEDURE),
    **dict.fromkeys(("DELETE", "VIEW"), TABLE),
}
_VERBS = {
    *("ALTER", "CREATE", "DELETE", "DROP", "EXEC", "EXECUTE", "FETCH", "INSERT", "MERGE"),
    *("SELECT", "TRUNCATE", "UPDATE"),
}
_UNKNOWN_WORD = UNKNOWN.replace("-", "_")
_NO_NAMES = {
    *_BEFORE,
    "AS",
    "IF",
    "OF",
    "ON",
    "SELECT",
    "SET",
    "STATISTICS",
    "TOP",
    "VALUES",
    "WHEN",
}


@dataclass(frozen=True)
class Need:
    kind: str
    name: str  # a path under the sandbox's storage, with … for what only a run knows
    linked_service: str = ""  # of a database
    is_made: bool = False  # by this activity, so that nobody need bring it

    @property
    def key(self) -> tuple[str, ...]:
        name = self.name if self.kind == FILE else Name.parse(self.name).key
        return self.kind, name, self.linked_service.lower()

    @property
    def folder(self) -> str:
        """As far as it is known."""
        return self.name.partition("…")[0].partition("*")[0].rpartition("/")[0]


def _need(kind: str, name: object, service: str = "", *, is_made: bool = False) -> Need:
    return Need(kind, str(name).replace(UNKNOWN, "…"), service, is_made)


def of_files(dataset: Dataset, settings: Json, *, is_made: bool) -> Iterator[Need]:
    with suppress(Refused):
        store = choose_store(dataset.service, {}) if dataset.service.sandboxed else None
        if isinstance(store, LocalStore):
            place = datasets.location_of(dataset, store)
            folder = options.text(settings, "wildcardFolderPath") or place.folder
            name = options.text(settings, "wildcardFileName") or place.name or "*"
            yield _need(FILE, join(store.root.name, place.container, folder, name), is_made=is_made)


def of_table(dataset: Dataset, settings: Json, *, is_sink: bool) -> Iterator[Need]:
    service = dataset.service
    key = "sqlWriterStoredProcedureName" if is_sink else "sqlReaderStoredProcedureName"
    with suppress(Refused):
        yield from of_sql(service, options.text(settings, "preCopyScript") or query_of(settings))
        if procedure := options.text(settings, key):
            yield from of_procedure(service, procedure)
        elif service.sandboxed and not query_of(settings):
            creates = (
                options.text(settings, "tableOption").lower() == "autocreate" or dataset.schema
            )
            yield _need(TABLE, Name.of(dataset), service.name, is_made=bool(is_sink and creates))


def of_procedure(service: LinkedService, name: Any) -> Iterator[Need]:
    with suppress(Refused):
        if service.sandboxed and isinstance(name, str):
            yield _need(PROCEDURE, Name.parse(name), service.name)


def of_sql(service: LinkedService, sql: Any) -> Iterator[Need]:
    """By the words that a name follows, which serves for any dialect."""
    with suppress(Refused):
        is_read = service.sandboxed and isinstance(sql, str)
        words = words_of(sql.replace(UNKNOWN, _UNKNOWN_WORD)) if is_read else ()
        local, verb = _local_names(words), ""
        for at, word in enumerate(words):
            verb = word.key if word.key in _VERBS else verb
            name = _name_after(word.key, Reader(words[at + 1 : at + 9]))
            if name and verb not in ("DROP", "FETCH") and str(name).lower() not in local:
                makes = verb == "CREATE" or word.key.startswith("PROC")
                is_made = makes or (verb, word.key) == ("SELECT", "INTO")
                written = str(name).replace(_UNKNOWN_WORD, UNKNOWN)
                yield _need(_BEFORE[word.key], written, service.name, is_made=is_made)


def _local_names(words: Words) -> set[str]:
    """Aliases, and the names that WITH gives."""
    return {
        word.value.lower()
        for before, word in pairwise(words)
        if before.key in ("WITH", ",", "AS", ")")
        or (before.kind in ("name", "quoted") and before.key not in _NO_NAMES)
    }


def _name_after(key: str, reader: Reader) -> Name | None:
    if key not in _BEFORE or reader.kind not in ("name", "quoted") or reader.peek() in _NO_NAMES:
        return None
    name = reader.name()
    is_call = key in ("FROM", "JOIN") and reader.peek() == "(" and reader.peek(1) != "NOLOCK"
    is_system = name.key.startswith(("sys.", "information_schema.", "dbo.sp_"))
    return None if name.temporary or is_call or is_system else name


def unmet(needs: list[Need]) -> list[Need]:
    """Each once, and without what some activity makes."""
    made = {each.key for each in needs if each.is_made}
    return sorted({n.key: n for n in needs if n.key not in made}.values(), key=lambda it: it.key)
