"""What a check of `headrace doctor` is made of. `DOCTOR_CHECKS` in the settings lists them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    ADVICE = "advice"
    FAILED = "failed"
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class Finding:
    """Whole sentences, which quote no secret."""

    status: Status
    message: str
    remedy: str = ""


def ok(message: str) -> Finding:
    return Finding(Status.OK, message)


def advice(message: str, remedy: str) -> Finding:
    """Headrace works, but this is unwise. It leaves the exit status at 0."""
    return Finding(Status.ADVICE, message, remedy)


def failed(message: str, remedy: str) -> Finding:
    return Finding(Status.FAILED, message, remedy)


def unchecked(message: str, remedy: str = "") -> Finding:
    return Finding(Status.UNCHECKED, message, remedy)


Look = Callable[[], Iterable[Finding]]


@dataclass(frozen=True)
class Check:
    subject: str
    look: Look
    needs_tables: bool
    otherwise: Finding | None


def check(
    subject: str, *, needs_tables: bool = False, otherwise: Finding | None = None
) -> Callable[[Look], Check]:
    """A check changes nothing, and the home may not exist. Several may share a subject.

    Only one that `needs_tables` may query the database. It runs if they are this release's.
    `otherwise` stands in if it finds nothing.
    """
    return lambda look: Check(subject, look, needs_tables, otherwise)
