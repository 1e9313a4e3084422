"""Whose tables a database holds, and which release made them."""

import pkgutil
from functools import cache

from django.apps import apps
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from factory.errors import Refused

PACKAGES = ("factory", "runs", "triggers")
RECORD = "django_migrations"
# Every release has it, and it is among the first to be made.
LANDMARK = "factory_definition"

# In any schema, but not what the server or an extension brings.
_POSTGRESQL_TABLES = """
    SELECT CASE WHEN pg_table_is_visible(c.oid) THEN relname ELSE nspname || '.' || relname END
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^(pg_|information_schema$)'
    AND NOT EXISTS (
        SELECT FROM pg_depend WHERE deptype = 'e' AND classid = 'pg_class'::regclass
        AND objid = c.oid
    )
"""


@cache
def migrations() -> dict[str, set[str]]:
    """Our own, by app, as they were when this process started. An upgrade replaces the files."""
    return {
        app.label: {module.name for module in pkgutil.iter_modules([f"{app.path}/migrations"])}
        for app in apps.get_app_configs()
        if app.name.partition(".")[0] in PACKAGES
    }


def level() -> int:
    """A number that grows with each change to the schema."""
    return sum(map(len, migrations().values()))


def tables() -> set[str]:
    if connection.vendor == "sqlite":
        return set(connection.introspection.table_names(include_views=True))
    with connection.cursor() as cursor:
        cursor.execute(_POSTGRESQL_TABLES)
        return {name for (name,) in cursor.fetchall()}


def is_made() -> bool:
    return LANDMARK in tables()


def is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def has_later_migrations() -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT app, name FROM {RECORD}")
        known = migrations()
        return any(app in known and name not in known[app] for app, name in cursor.fetchall())


def refuse_foreign() -> None:
    """Once the database is Headrace's, whatever else is put there must not lock its users out."""
    ours = {model._meta.db_table for model in apps.get_models(include_auto_created=True)}
    found = tables()
    if LANDMARK not in found and (foreign := sorted(found - ours - {RECORD})):
        more = f" and {len(foreign) - 3:,} more" if foreign[3:] else ""
        raise Refused(
            f"The database {connection.settings_dict['NAME']} holds another application's tables: "
            f"{', '.join(foreign[:3])}{more}. Nothing was changed. Set DATABASE_URL to a database "
            "of Headrace's own, or unset it to use SQLite in the home."
        )
