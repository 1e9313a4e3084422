"""Whether this process may use the database. Commands ask once, and servers go on asking."""

from importlib.metadata import version

from django import db

from factory.db import fence, schema
from factory.errors import Refused
from factory.keys import keyring

ASK_EVERY_SECONDS = 1
RELEASE = version("headrace")
LATER = (
    f"A later release of Headrace has migrated the database, and this is {RELEASE}. "
    "Install that release here too. To go back, restore a backup from before the upgrade."
)


def verify() -> None:
    """It changes nothing, and may be called before the database is made or migrated."""
    verify_schema()
    keyring.verify()


def verify_schema() -> None:
    if not schema.is_made():
        schema.refuse_foreign()
    elif is_later():
        raise Refused(LATER)


def is_later() -> bool:
    """On PostgreSQL the fence goes up before the first migration is recorded."""
    return fence.is_later() or schema.has_later_migrations()


def is_overtaken() -> bool:
    """Whether a later release explains why a statement has just failed."""
    try:
        return db.connection.connection is not None and is_later()
    except db.Error:
        return False


def objection() -> str | None:
    """For a running server, which outlasts an outage."""
    try:
        verify_schema()
        keyring.attend()
    except Refused as refusal:
        return refusal.message
    except db.Error:
        db.connection.close()
    return None


def explain_stop() -> None:
    """A server that was stopped by an objection ends with it, and with a status other than 0."""
    if reason := objection():
        raise Refused(reason)
