"""Runs every check, whatever becomes of the others."""

from collections.abc import Iterator

from django import db
from django.conf import settings
from django.utils.module_loading import import_string

from factory.doctor import tables
from factory.doctor.findings import Finding, Look, failed, unchecked
from factory.encryption import WrongKey
from factory.errors import Refused


def examine() -> Iterator[tuple[str, Finding]]:
    """Each finding, with its subject."""
    with tables.read_only():
        lack = tables.lack()
        for check in map(import_string, settings.DOCTOR_CHECKS):
            if check.needs_tables and lack:
                yield check.subject, unchecked(lack)
                continue
            for finding in list(guarded(check.look)) or filter(None, [check.otherwise]):
                yield check.subject, finding


def guarded(look: Look, name: str = "A check") -> Iterator[Finding]:
    try:
        yield from look()
    except WrongKey:  # in the same words for every factory, so that it is said once
        yield failed("Stored values cannot be read with this machine's keys.", "Mend the keys.")
    except (Refused, OSError, db.OperationalError) as error:
        yield failed(f"{name} stopped: {error}", "Mend that, and run the doctor again.")
    except Exception as error:  # its text could quote anything
        yield failed(
            f"{name} stopped with {type(error).__name__}.",
            "Mend the other findings. If this one stays, it is a fault in Headrace.",
        )
