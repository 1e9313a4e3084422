"""Triggers by which the database refuses the writes of every release but the one that migrated it.

A process that checked before it wrote could be overtaken in between, and 0.1.0 does not check.
Each connection shows its release's `schema.level()` instead: see `factory/db/backends`.
"""

import re

from django.apps import apps
from django.db import connection

from factory.db import schema

NAME = "headrace_fence"
SETTING = "headrace.schema"
_LEVEL = re.compile(r"upgraded_to_schema_(\d+)")

_TRIGGERS = {
    "sqlite": "SELECT tbl_name, name, sql FROM sqlite_master WHERE type = 'trigger'",
    "postgresql": "SELECT tgrelid::regclass::text, tgname, pg_get_triggerdef(oid) FROM pg_trigger "
    "WHERE NOT tgisinternal AND pg_table_is_visible(tgrelid)",
}
# Drivers report this code as an outage, so no release blames a row for it.
_REFUSAL = f"""
    CREATE OR REPLACE FUNCTION {NAME}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        RAISE object_not_in_prerequisite_state USING MESSAGE =
            'Only the release of Headrace that migrated this database may write to it.';
    END $$
"""


def password() -> str:
    """SQLite's error is `no such function: <this>`, so it is worded for whoever reads that."""
    return f"headrace_was_upgraded_to_schema_{schema.level()}"


def is_later() -> bool:
    return any(level > schema.level() for _, _, level in _triggers())


def gaps() -> list[str]:
    """The tables that this release has yet to fence. Django's own may be shared, and are left."""
    models = apps.get_models(include_auto_created=True)
    ours = {each._meta.db_table for each in models if not each.__module__.startswith("django.")}
    fenced = {table for table, _, level in _triggers() if level == schema.level()}
    return sorted((ours & schema.tables()) - fenced)


def put_up() -> None:
    """On PostgreSQL each table waits for its writers. Locking all at once could deadlock."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(_REFUSAL)
        for table in gaps():
            for statement in _statements(table):
                cursor.execute(statement)


def take_down() -> None:
    """For SQLite, which reads every trigger again for each table that a migration rebuilds."""
    with connection.cursor() as cursor:
        for _, name, _ in _triggers():
            cursor.execute(f"DROP TRIGGER {name}")


def _statements(table: str) -> list[str]:
    if connection.vendor == "sqlite":
        # The function is never called, but a statement does not compile without it.
        return [
            f"CREATE TRIGGER {NAME}_{table}_{write} BEFORE {write} ON {table} "
            f"WHEN 0 BEGIN SELECT {password()}(); END"
            for write in ("insert", "update", "delete")
        ]
    return [
        f"CREATE OR REPLACE TRIGGER {NAME} BEFORE INSERT OR UPDATE OR DELETE ON {table} "
        f"WHEN (current_setting('{SETTING}', true) IS DISTINCT FROM '{password()}') "
        f"EXECUTE FUNCTION {NAME}()"
    ]


def _triggers() -> list[tuple[str, str, int]]:
    """The table, name and level of each."""
    with connection.cursor() as cursor:
        cursor.execute(_TRIGGERS[connection.vendor])
        rows = cursor.fetchall()
    return [(on, name, int(found[1])) for on, name, sql in rows if (found := _LEVEL.search(sql))]
