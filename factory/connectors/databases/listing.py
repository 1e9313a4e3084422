"""The tables and stored procedures that a database has."""

import warnings
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

from factory.connectors.databases.errors import SqlError, timed_out
from factory.connectors.databases.names import Name
from factory.connectors.errors import Unsupported
from factory.connectors.rows.types import to_interim

if TYPE_CHECKING:
    from factory.connectors.databases.session import Session

_OWN_TABLE = "headrace_procedures"
_USER_SCHEMA = "nspname !~ '^pg_' AND nspname <> 'information_schema'"
_TABLES = {
    "mysql": "SELECT '', table_name FROM information_schema.tables WHERE table_schema = DATABASE()",
    "postgres": "SELECT nspname, relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace "
    f"WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND {_USER_SCHEMA}",
    "snowflake": "SELECT table_schema, table_name FROM information_schema.tables "
    "WHERE table_schema <> 'INFORMATION_SCHEMA'",
    "tsql": "SELECT TABLE_SCHEMA, TABLE_NAME FROM INFORMATION_SCHEMA.TABLES",
}
# A row for each parameter, in order: schema, procedure, name, type, has a default, is a table.
_PROCEDURES = {
    "mysql": "SELECT '', r.routine_name, p.parameter_name, p.dtd_identifier, 0, 0 "
    "FROM information_schema.routines r LEFT JOIN information_schema.parameters p "
    "ON p.specific_schema = r.routine_schema AND p.specific_name = r.specific_name "
    "AND p.routine_type = 'PROCEDURE' AND p.parameter_mode <> 'OUT' "
    "WHERE r.routine_schema = DATABASE() AND r.routine_type = 'PROCEDURE' "
    "ORDER BY r.routine_name, p.ordinal_position",
    "postgres": "SELECT r.routine_schema, r.routine_name, CASE WHEN p.parameter_mode <> 'OUT' "
    "OR r.routine_type = 'PROCEDURE' THEN p.parameter_name END, p.data_type, "
    "p.parameter_default IS NOT NULL, false FROM information_schema.routines r "
    "LEFT JOIN information_schema.parameters p USING (specific_schema, specific_name) "
    "WHERE r.routine_schema NOT IN ('pg_catalog', 'information_schema') "
    "AND r.data_type IS DISTINCT FROM 'trigger' AND r.routine_type IS NOT NULL "
    "ORDER BY 1, 2, r.specific_name, p.ordinal_position",
    "tsql": "SELECT SCHEMA_NAME(o.schema_id), o.name, p.name, CASE WHEN t.is_table_type = 1 THEN "
    "QUOTENAME(SCHEMA_NAME(t.schema_id)) + '.' + QUOTENAME(t.name) ELSE "
    "TYPE_NAME(p.system_type_id) END, p.has_default_value, t.is_table_type FROM sys.procedures o "
    "LEFT JOIN sys.parameters p ON p.object_id = o.object_id "
    "LEFT JOIN sys.types t ON t.user_type_id = p.user_type_id ORDER BY 1, 2, p.parameter_id",
}


@dataclass(frozen=True)
class ProcedureParameter:
    name: str  # without its @
    type: str  # as Data Factory calls it, or the name of a table type
    has_default: bool = False
    is_table: bool = False


@dataclass(frozen=True)
class Procedure:
    name: Name
    parameters: list[ProcedureParameter]


def tables(session: "Session") -> list[Name]:
    if session.dialect == "sqlite":
        found = _of_sqlite(session)
    elif query := _TABLES.get(session.dialect):
        found = [Name(schema, name) for schema, name in session.fetch(query)]
    else:
        found = _reflected(session)
    found += [each.name for each in _kept(session, "VIEW")]
    named = {_in_schema(session, each) for each in found if each.name != _OWN_TABLE}
    return sorted(named, key=lambda each: (each.key, each.name))


def procedures(session: "Session") -> list[Procedure]:
    query = _PROCEDURES.get(session.dialect)
    if not query and session.dialect != "sqlite":
        raise Unsupported(f"Call the procedures of {session.label} from a Script activity.")
    found = [_of_routine(session, each) for each in _kept(session, "PROCEDURE")]
    for (schema, name), rows in groupby(session.fetch(query) if query else (), lambda r: r[:2]):
        listed = {row[2]: _parameter(session.dialect, *row[2:]) for row in rows if row[2]}
        found.append(Procedure(Name(schema, name), list(listed.values())))
    return sorted(found, key=lambda each: each.name.key)


def _of_sqlite(session: "Session") -> list[Name]:
    names = session.fetch(
        "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') "
        "AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"
    )
    return [Name.from_parts(name.split(".", 1)) for (name,) in names]


def _in_schema(session: "Session", name: Name) -> Name:
    """A sandbox stores the tables of the default schema under their bare names."""
    usual = {"tsql": "dbo", "postgres": "public"}.get(session.written_in, "")
    return Name(usual, name.name) if session.dialect == "sqlite" and not name.schema else name


def _reflected(session: Any) -> list[Name]:
    import sqlalchemy
    from sqlalchemy.exc import SAWarning, SQLAlchemyError

    inspector, found = sqlalchemy.inspect(session.alchemy), []
    try:
        with warnings.catch_warnings(action="ignore", category=SAWarning):
            for schema in inspector.get_schema_names():
                if session.is_overdue():
                    raise timed_out()
                if schema.lower() not in ("information_schema", "sys", "system"):
                    found += [Name(schema, x) for x in session.table_names(inspector, schema)]
    except (SQLAlchemyError, NotImplementedError) as error:
        reason = session.message(getattr(error, "orig", error))
        raise SqlError(f"Cannot list the tables of {session.label}: {reason}") from None
    return found


def _kept(session: "Session", kind: str) -> list[Any]:
    """What T-SQL has defined in a database that is not SQL Server."""
    from factory.connectors.databases.scripts import INTERPRETED
    from factory.connectors.databases.tsql.definitions import Definitions

    return Definitions(session).routines(kind) if session.dialect in INTERPRETED else []


def _of_routine(session: "Session", routine: Any) -> Procedure:
    from factory.connectors.databases.tsql.definitions import Definitions
    from factory.connectors.databases.tsql.words import text_of

    kept = Definitions(session)
    return Procedure(
        _in_schema(session, routine.name),
        [
            _parameter("tsql", p.name, text_of(p.declared), p.default, kept.table_type(p.declared))
            for p in routine.parameters
        ],
    )


def _parameter(
    dialect: str, name: str, declared: str | None, default: object, table: object
) -> ProcedureParameter:
    from factory.connectors.databases.types import declared_column

    declared = declared or ""
    kind = declared if table else to_interim(declared_column(name, declared, dialect).type)
    return ProcedureParameter(name.removeprefix("@"), kind, bool(default), bool(table))
