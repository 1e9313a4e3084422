"""Acting on the rows that a user selected, in the dashboard or the admin."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from factory.errors import Refused
from factory.text import counted

Row = TypeVar("Row")


def act_on_each(
    rows: Iterable[Row], act: Callable[[Row], object], verb: str, noun: str
) -> tuple[str, bool]:
    """A refusal does not stop the rest. Returns what to tell the user, and whether any refused."""
    count, refusals = 0, []
    for row in rows:
        try:
            act(row)
        except Refused as refusal:
            refusals.append(refusal.message)
        else:
            count += 1
    message = f"{verb} {counted(count, noun)}."
    if refusals:
        message = f"{message} {len(refusals):,} refused. {refusals[0]}" if count else refusals[0]
    return message, bool(refusals)
