import json
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from factory.db.backup import FORMAT, MANIFEST, tables
from factory.errors import Refused
from factory.keys import backups as keys
from factory.site import home


def restore(path: Path) -> int:
    """Fill an empty database from a backup, and bring it up to this release. Returns the rows."""
    try:
        with ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if damaged := archive.testzip():
                raise BadZipFile(f"{damaged} is damaged")
            count = _restore(archive, manifest)
    except (BadZipFile, KeyError, zlib.error) as error:
        raise Refused(f"{path} is not a whole Headrace backup: {error}") from None
    home.prepare()
    return count


def _restore(archive: ZipFile, manifest: dict[str, Any]) -> int:
    home.create_folders()
    executor = MigrationExecutor(connection)
    targets = [(app, name) for app, name in manifest["migrations"]]
    if manifest["format"] > FORMAT or not set(targets) <= set(executor.loader.graph.nodes):
        raise Refused("The backup is from a later release of Headrace. Upgrade first.")
    _demand_empty()
    keys.restore(archive)
    # The tables as they were then: the usual migrations take it from there.
    models = tables.tables_of(executor.migrate(targets).apps)
    count = 0
    with transaction.atomic():
        for model in models:
            with archive.open(tables.file_of(model)) as member:
                count += tables.write(model, map(json.loads, member))
        tables.continue_ids(json.loads(archive.read("ids.json")))
    return count


def _demand_empty() -> None:
    with connection.cursor() as cursor:
        for table in set(connection.introspection.table_names()) - {"django_migrations"}:
            cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
            if cursor.fetchone():
                raise Refused(
                    "The database is in use, and a restore overwrites nothing. Set HEADRACE_HOME "
                    "to a new folder, or DATABASE_URL to an empty database."
                )
