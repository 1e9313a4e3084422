import json
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone
from django.utils.module_loading import import_string

from factory.db import schema
from factory.db.backup import FORMAT_WITH_DATA, MANIFEST, items, marker, tables, unpacker
from factory.errors import Refused
from factory.keys import backups as keys
from factory.models import Leftover
from factory.site import home, membership

LATER = "The backup is from a later release of Headrace. Upgrade first."


def restore(path: Path, *, with_data: bool = True) -> tuple[int, int]:
    """Fill an empty database from a backup, and bring it up to this release.

    Returns the numbers of rows and of files.
    """
    try:
        with ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT_WITH_DATA:
                raise Refused(LATER)
            if damaged := archive.testzip():
                raise BadZipFile(f"{damaged} is damaged")
            has_data = with_data and manifest["format"] == FORMAT_WITH_DATA
            data = items.read(archive) if has_data else []
            rows = _restore(archive, manifest, data)
    except (BadZipFile, KeyError, json.JSONDecodeError, zlib.error) as error:
        raise Refused(f"{path} is not a whole Headrace backup: {error}") from None
    return rows, sum(each.kind == "file" for each in data)


def _restore(archive: ZipFile, manifest: dict[str, Any], data: list[items.Item]) -> int:
    home.create_folders()
    with marker.alone():
        executor = MigrationExecutor(connection)
        targets = [(app, name) for app, name in manifest["migrations"]]
        if not set(targets) <= set(executor.loader.graph.nodes):
            raise Refused(LATER)
        membership.verify_schema()
        _demand_empty(executor.loader, targets)
        unpacker.clear()
        unpacker.demand_free(data)
        unpacker.demand_room(data)
        _begin(archive)
        try:
            unpacker.unpack(archive, data)
            # The tables as they were then: the usual migrations take it from there.
            count = _fill(archive, tables.tables_of(executor.migrate(targets).apps))
            unpacker.publish(data)
        finally:
            unpacker.clear()
        with keys.keeping_the_signing_key():
            home.prepare()
        if data:
            _settle(manifest["storage"], data)
        marker.remove()
    return count


def _begin(archive: ZipFile) -> None:
    is_first_try = marker.put()
    try:
        keys.restore(archive)
    except Refused:
        if is_first_try:
            marker.remove()
        raise


@transaction.atomic
def _fill(archive: ZipFile, models: list[tables.Model]) -> int:
    count = 0
    for model in models:
        with archive.open(tables.file_of(model)) as member:
            count += tables.write(model, map(json.loads, member))
    tables.continue_ids(json.loads(archive.read("ids.json")))
    return count


def _settle(old_storage: str, data: list[items.Item]) -> None:
    """For what goes by when files arrived, as they all seem to have come just now."""
    # A deleted factory's files would pass for ones that were put there for its namesake.
    Leftover.objects.filter(is_set_aside=False).update(left_at=timezone.now())
    roots = {name: root.resolve() for name, root in items.roots().items()}
    paths = ((each.path.partition("/"), each.arrived) for each in data)
    arrivals = {roots[root] / rest: arrived for (root, _, rest), arrived in paths}
    import_string(settings.RESTORED_FILES)(old_storage, arrivals)


def _demand_empty(loader: MigrationLoader, targets: list[tuple[str, str]]) -> None:
    """Empty tables may be left from an earlier try, but not from one with a later backup."""
    wanted = {each for target in targets for each in loader.graph.forwards_plan(target)}
    if (loader.graph.nodes.keys() - wanted) & set(loader.applied_migrations) or _has_rows():
        raise Refused(
            "The database is in use, and a restore overwrites nothing. Set HEADRACE_HOME "
            "to a new folder, or DATABASE_URL to an empty database."
        )


def _has_rows() -> bool:
    with connection.cursor() as cursor:
        for table in set(connection.introspection.table_names()) - {schema.RECORD}:
            cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
            if cursor.fetchone():
                return True
    return False
