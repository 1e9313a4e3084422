"""The system views that scripts ask whether something exists."""

from factory.connectors.databases.names import Name

_SERVER = """
    SELECT {schema} AS s, {table} AS t, {more}
    FROM information_schema.{view}
    WHERE table_name <> 'headrace_procedures' AND {ours}
"""
_COLUMN_FACTS = "column_name AS c, ordinal_position AS n, data_type AS d, is_nullable AS e"
_SERVERS = {
    # MySQL has no schemas inside a database, so there too the schema is part of the name.
    "mysql": {
        "schema": "IF(instr(table_name, '.'), substring_index(table_name, '.', 1), 'dbo')",
        "table": "substr(table_name, instr(table_name, '.') + 1)",
        "ours": "table_schema = DATABASE()",
    },
    "postgres": {
        "schema": "CASE table_schema WHEN current_schema() THEN 'dbo' ELSE table_schema END",
        "table": "table_name",
        "ours": "table_schema NOT IN ('information_schema', 'pg_catalog')",
    },
}
# An object's id is its name, and a schema's too, so OBJECT_ID and SCHEMA_ID can be joined on.
_OBJECTS = (
    "SELECT t AS name, lower(concat(s, '.', t)) AS object_id, s AS schema_id, "
    "CASE k WHEN 'VIEW' THEN 'V' ELSE 'U' END AS type, 0 AS is_ms_shipped FROM ({tables}) found"
)
_TABLE = (
    "SELECT 'headrace' AS {q}TABLE_CATALOG{q}, s AS {q}TABLE_SCHEMA{q}, t AS {q}TABLE_NAME{q}, "
)
VIEWS = {
    "information_schema.tables": _TABLE + "k AS {q}TABLE_TYPE{q} FROM ({tables}) found",
    "information_schema.columns": _TABLE
    + "c AS {q}COLUMN_NAME{q}, n AS {q}ORDINAL_POSITION{q}, d AS {q}DATA_TYPE{q}, "
    "e AS {q}IS_NULLABLE{q} FROM ({columns}) found",
    "sys.columns": "SELECT c AS name, lower(concat(s, '.', t)) AS object_id, n AS column_id "
    "FROM ({columns}) found",
    "sys.objects": _OBJECTS,
    "sys.schemas": "SELECT DISTINCT s AS name, s AS schema_id FROM ({tables}) found",
    "sys.tables": f"{_OBJECTS} WHERE k <> 'VIEW'",
    "sys.views": f"{_OBJECTS} WHERE k = 'VIEW'",
}


def view(name: Name, dialect: str) -> str | None:
    """The query that stands in for a system view, in the database's own SQL."""
    if name.key not in VIEWS:
        return None
    facts = {"tables": "table_type AS k", "columns": _COLUMN_FACTS}
    parts = {
        key: _SERVER.format(view=key, more=more, **_SERVERS[dialect]) for key, more in facts.items()
    }
    return VIEWS[name.key].format(q="`" if dialect == "mysql" else '"', **parts)
