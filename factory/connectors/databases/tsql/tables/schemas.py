"""Schemas. One is there if it was created, or if something has been put in it.

Until the first CREATE SCHEMA nothing says which the real database has, so any may be used.
"""

from typing import TYPE_CHECKING

from factory.connectors.databases.names import Name
from factory.connectors.databases.tsql import defining
from factory.connectors.databases.tsql.errors import failure

if TYPE_CHECKING:
    from factory.connectors.databases.tsql.database import Database


def _used(database: "Database") -> list[str]:
    names = [name for name, _ in database.catalog.names()]
    return [each.schema for each in (*names, *(r.name for r in database.definitions.routines()))]


def every(database: "Database") -> dict[str, str]:
    """By their names in lower case."""
    made = [text for key, text in database.definitions.texts.items() if ".schema:" in key]
    return {name.lower(): name for name in ("dbo", "sys", *_used(database), *made) if name}


def _is_made(database: "Database", schema: str) -> bool:
    return bool(database.definitions.text(Name("", schema), "schema"))


def keep(database: "Database", of: Name) -> None:
    """So that it outlives its objects."""
    if not (of.in_default_schema or _is_made(database, of.schema)):
        database.definitions.store(Name("", of.schema), of.schema, "schema")


def require(database: "Database", of: Name) -> None:
    is_known = of.in_default_schema or _is_made(database, of.schema)
    if is_known or not any(".told:" in key for key in database.definitions.texts):
        return
    if of.schema.lower() not in every(database):
        raise failure(2760, f"There is no schema '{of.schema}'. CREATE SCHEMA makes one.")


def create(database: "Database", schema: str) -> int:
    definitions, name = database.definitions, Name("", schema)
    if database.redefined is None and definitions.text(name, "told"):
        raise defining.taken(name)
    definitions.store(name, schema, "told")
    keep(database, Name(schema, ""))
    return 0


def drop(database: "Database", schema: str, *, must_exist: bool) -> None:
    if schema.lower() in map(str.lower, _used(database)):
        raise failure(3729, f"Cannot drop the schema '{schema}', because it holds objects.")
    if must_exist and not _is_made(database, schema):
        raise defining.not_dropped("schema", Name("", schema))
    for space in ("schema", "told"):
        database.definitions.store(Name("", schema), None, space)
