"""Changing the schema, while other processes and machines may be using the database."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from factory.db import fence, schema
from factory.db.backup import marker
from factory.errors import Refused
from factory.site import membership

logger = logging.getLogger("headrace.upgrade")

LOCK = 0x48524143  # any number that no other program on the database uses


def is_due() -> bool:
    return schema.is_behind() or bool(fence.gaps())


@contextmanager
def migrating() -> Iterator[None]:
    with _on_sqlite() if connection.vendor == "sqlite" else _on_postgresql():
        yield
        fence.put_up()


@contextmanager
def _on_postgresql() -> Iterator[None]:
    """One machine at a time. Each migration commits, so earlier releases are shut out first."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [LOCK])
        try:
            membership.verify()
            if _is_upgrade():
                logger.info("Migrating the database to %s", membership.RELEASE)
            fence.put_up()
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [LOCK])


@contextmanager
def _on_sqlite() -> Iterator[None]:
    """One transaction: nobody writes between the copy and the fence, and a failure undoes all."""
    with ExitStack() as past_commit, connection.constraint_checks_disabled(), transaction.atomic():
        membership.verify()
        if _is_upgrade() and not marker.is_ours():  # a backup is its own copy
            past_commit.enter_context(_copy())
        fence.take_down()
        yield


def _is_upgrade() -> bool:
    return schema.is_made() and schema.is_behind()


@contextmanager
def _copy() -> Iterator[None]:
    """It is kept only if the block succeeds, or a server that keeps restarting fills the disk."""
    settings.UPGRADES_ROOT.mkdir(mode=0o700, exist_ok=True)
    name = f"before-{membership.RELEASE}-{timezone.now():%Y%m%dT%H%M%SZ}.sqlite3"
    path, draft = settings.UPGRADES_ROOT / name, settings.UPGRADES_ROOT / "partial"
    logger.info("Migrating the database to %s, after copying it to %s", membership.RELEASE, path)
    try:
        try:
            draft.unlink(missing_ok=True)
            draft.touch(mode=0o600)
            with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
                reader.execute("VACUUM INTO ?", [str(draft)])
            with draft.open("rb") as file:
                os.fsync(file.fileno())
        except (OSError, sqlite3.Error) as error:
            raise Refused(
                f"The database was not migrated, as it could not be copied to {path}: {error}"
            ) from None
        yield
    except Exception:  # not Ctrl-C, which may come just after the commit
        draft.unlink(missing_ok=True)
        raise
    draft.rename(path)
