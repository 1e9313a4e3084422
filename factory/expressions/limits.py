"""Bounds on depth, size and time: expressions run inside the scheduling loop."""

from time import perf_counter, thread_time

from .errors import ExpressionError

MAX_LENGTH = 8192  # of one expression, as in Azure
MAX_TOTAL_LENGTH = 8 * MAX_LENGTH  # of all the @{...} in one string
MAX_DEPTH = 100
MAX_SIZE = 8 * 1024 * 1024  # characters: room for a 4 MB activity output in base64
MAX_ITEMS = 500_000
MAX_SECONDS = 2.0

_GRACE_SECONDS = 0.01


def check_size(characters: int) -> None:
    if characters > MAX_SIZE:
        raise ExpressionError(f"The result would be longer than {MAX_SIZE:,} characters.")


def check_items(count: int) -> None:
    if count > MAX_ITEMS:
        raise ExpressionError(f"A function cannot handle more than {MAX_ITEMS:,} items.")


class Deadline:
    """Counts processor time, so that a busy or suspended machine fails nobody's expression.

    That clock costs a system call, so it is only read once an evaluation has proved slow.
    """

    __slots__ = ("_ends", "_quick_until")

    def __init__(self) -> None:
        self._quick_until = perf_counter() + _GRACE_SECONDS
        self._ends: float | None = None

    def check(self) -> None:
        if perf_counter() < self._quick_until:
            return
        if self._ends is None:
            self._ends = thread_time() + MAX_SECONDS
        elif thread_time() > self._ends:
            raise too_slow()


def too_slow() -> ExpressionError:
    return ExpressionError(
        f"The expression takes longer than {MAX_SECONDS:g} seconds. "
        "Give it less data, or split the work between activities."
    )
