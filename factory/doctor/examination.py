"""Runs every check, whatever becomes of the others."""

from collections.abc import Iterator

from django import db
from django.conf import settings
from django.utils.module_loading import import_string

from factory.doctor import tables
from factory.doctor.findings import Check, Finding, failed, unchecked
from factory.encryption import WrongKey
from factory.errors import Refused


def examine() -> Iterator[tuple[str, Finding]]:
    """Each finding, with its subject."""
    with tables.read_only():
        lack = tables.lack()
        for check in map(import_string, settings.DOCTOR_CHECKS):
            if check.needs_tables and lack:
                yield check.subject, unchecked(lack)
            else:
                yield from ((check.subject, finding) for finding in _findings(check))


def _findings(check: Check) -> Iterator[Finding]:
    try:
        yield from check.look()
    except (Refused, WrongKey, OSError, db.OperationalError) as error:
        yield failed(f"The check stopped: {error}", "Mend that, and run the doctor again.")
    except Exception as error:  # its text could quote anything
        yield failed(
            f"The check stopped with {type(error).__name__}.",
            "Mend the other findings. If this one stays, it is a fault in Headrace.",
        )
