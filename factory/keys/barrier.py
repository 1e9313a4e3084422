"""Triggers by which the database refuses a value under an old key.

A process may be frozen, for any time, between encrypting a value and storing it. It gets the error
of an outage, so it tries again and blames no row. A database has none until a key is replaced.
"""

from collections.abc import Collection
from typing import Any

from django.db import connection, transaction

from factory.encryption import MARK_LENGTH

NAME = "headrace_old_key"
MESSAGE = "The encryption key was replaced during this write. Try again."
# Writers queue behind the request for a lock. Autovacuum gives way only after a second.
LOCK_TIMEOUT = "2s"

_TRIGGERS = {
    "sqlite": f"SELECT name FROM sqlite_master WHERE name GLOB '{NAME}_*'",
    "postgresql": "SELECT tgname || ' ON ' || tgrelid::regclass FROM pg_trigger "
    f"WHERE starts_with(tgname, '{NAME}_') AND pg_table_is_visible(tgrelid)",
}
_FUNCTION = f"""
    CREATE OR REPLACE FUNCTION {NAME}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        RAISE object_not_in_prerequisite_state USING MESSAGE = '{MESSAGE}';
    END $$
"""


def put_up(table: str, columns: list[str], marks: Collection[str]) -> None:
    """It waits for the table's writers, so afterwards no such value is still to be committed."""
    names = [connection.ops.quote_name(column) for column in columns]
    listed = ", ".join(f"'{mark}'" for mark in marks)
    differs = "IS NOT" if connection.vendor == "sqlite" else "IS DISTINCT FROM"
    old = {name: f"substr(NEW.{name}, 1, {MARK_LENGTH}) IN ({listed})" for name in names}
    changed = (f"({test} AND NEW.{name} {differs} OLD.{name})" for name, test in old.items())
    triggers = {
        f"{NAME}_i_{table}": f"BEFORE INSERT ON {table} FOR EACH ROW "
        f"WHEN ({' OR '.join(old.values())})",
        f"{NAME}_u_{table}": f"BEFORE UPDATE OF {', '.join(names)} ON {table} FOR EACH ROW "
        f"WHEN ({' OR '.join(changed)})",
    }
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'")
            cursor.execute(_FUNCTION)
        for name, rule in triggers.items():
            if connection.vendor == "postgresql":
                cursor.execute(f"CREATE OR REPLACE TRIGGER {name} {rule} EXECUTE FUNCTION {NAME}()")
            else:
                # RAISE gives an IntegrityError. A bad path is an OperationalError that quotes it.
                refusal = f"SELECT json_extract('{{}}', '{MESSAGE}')"
                cursor.execute(f"DROP TRIGGER IF EXISTS {name}")
                cursor.execute(f"CREATE TRIGGER {name} {rule} BEGIN {refusal}; END")


def before_migrating(plan: list[Any], **_: Any) -> None:
    """They would keep columns from changing, and a migration shuts earlier processes out anyway."""
    if plan:
        take_down()


def take_down() -> None:
    """One by one, as locking all of PostgreSQL's tables at once could deadlock."""
    with connection.cursor() as cursor:
        cursor.execute(_TRIGGERS[connection.vendor])
        for (trigger,) in cursor.fetchall():
            cursor.execute(f"DROP TRIGGER IF EXISTS {trigger}")
