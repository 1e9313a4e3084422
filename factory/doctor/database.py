"""Whether the database answers, is this release's, and keeps what is committed."""

import re
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import psutil
from django import db
from django.db import connection
from django.utils import timezone

from factory.db import schema
from factory.db.backup import marker
from factory.doctor import tables
from factory.doctor.findings import Finding, advice, check, failed, ok
from factory.errors import Refused
from factory.site import membership
from factory.text import duration

_NETWORK = re.compile(
    r"nfs\d?|cifs|smb.*|9p|afs|lustre|(fuse\.)?(ceph|glusterfs|sshfs|s3fs|rclone)"
)
SOME_SKEW, MUCH_SKEW = timedelta(seconds=2), timedelta(seconds=30)
_MAY_MIGRATE = f"""
    SELECT has_schema_privilege(current_schema(), 'CREATE') AND NOT EXISTS (
        SELECT FROM pg_class
        WHERE oid = to_regclass('{schema.LANDMARK}') AND NOT pg_has_role(relowner, 'USAGE')
    )
"""


@check("database")
def usable() -> Iterator[Finding]:
    file = tables.sqlite_file()
    if tables.is_absent():
        yield advice(
            f"There is no database at {file}.",
            "`headrace serve` makes one. If you have one, set HEADRACE_HOME or DATABASE_URL.",
        )
        return
    try:
        yield from _of_sqlite(file) if file else _of_postgresql()
        yield _of_schema()
    except db.Error as error:
        remedy = (
            "See that this user owns the file, and that its disk has room. If it is damaged, "
            "restore a backup."
            if file
            else "See that PostgreSQL is running, and that DATABASE_URL is right."
        )
        yield failed(f"It cannot be used: {' '.join(str(error).split())}", remedy)


def _of_schema() -> Finding:
    try:
        marker.refuse_if_present()
        membership.verify_schema()
    except Refused as refusal:
        what, _, remedy = refusal.message.partition(". ")
        return failed(f"{what.rstrip('.')}.", remedy)
    if not schema.is_made():
        return advice("It is empty.", "`headrace serve` makes the tables.")
    if schema.is_behind():
        return advice(
            "It is of an earlier release, and the next command will migrate it.",
            "Before that, stop that release's servers, and take a backup with it.",
        )
    return ok("Its tables are this release's.")


def _ask(sql: str) -> Any:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchone()[0]


def _of_sqlite(file: Path) -> Iterator[Finding]:
    if _NETWORK.fullmatch(kind := _file_system(file.resolve())):
        yield failed(
            f"{file} is on a network file system ({kind}), where SQLite can be damaged.",
            "Move the home to a local disk, or use PostgreSQL.",
        )
    if (verdict := _ask("PRAGMA quick_check(1)")) == "ok":
        yield ok(f"SQLite finds no damage in {file}.")
    else:
        yield failed(
            f"{file} is damaged: {' '.join(verdict.split())}",
            "Stop Headrace, keep the file, and restore a backup into a new home.",
        )


def _file_system(path: Path) -> str:
    kinds = {Path(each.mountpoint): each.fstype for each in psutil.disk_partitions(all=True)}
    return next((kinds[each] for each in (path, *path.parents) if each in kinds), "")


def _of_postgresql() -> Iterator[Finding]:
    yield ok(f"PostgreSQL {_ask('SHOW server_version').split()[0]} answers.")
    # Not its present value, which the doctor has set for itself.
    default = "SELECT reset_val FROM pg_settings WHERE name = 'default_transaction_read_only'"
    if _ask("SELECT pg_is_in_recovery()") or _ask(default) == "on":
        yield failed("It takes no writes.", "Set DATABASE_URL to a primary that is not read-only.")
    if not _ask(_MAY_MIGRATE):
        role, database = (_ask(f"SELECT quote_ident(current_{x})") for x in ("user", "catalog"))
        yield (failed if tables.lack() else advice)(
            f"The role {role} may not make or change the tables, as upgrades and rotations do.",
            f"Run `ALTER DATABASE {database} OWNER TO {role}` in PostgreSQL, and "
            f"`ALTER TABLE … OWNER TO {role}` for each table that another role made.",
        )
    for name in ("fsync", "synchronous_commit", "full_page_writes"):
        if _ask(f"SHOW {name}") == "off":
            # Some file systems never tear a page.
            yield (advice if name == "full_page_writes" else failed)(
                f"{name} is off, so a crash can lose commits, and work would then run twice.",
                f"Set {name} = on, in the server's settings and those of the role and database.",
            )
    before, theirs, after = timezone.now(), _ask("SELECT clock_timestamp()"), timezone.now()
    if (skew := max(before - theirs, theirs - after)) > SOME_SKEW:
        yield (failed if skew > MUCH_SKEW else advice)(
            f"Its clock is {duration(skew)} {'ahead of' if theirs > after else 'behind'} ours.",
            "Keep the clocks of both machines in step with NTP.",
        )
