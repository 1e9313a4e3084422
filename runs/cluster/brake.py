"""How a cluster's loop tells its workers to drain, and learns that they have."""

from typing import Any


class Brake:
    """In shared memory, so it outlives any one process. Each number has a single writer.

    A worker answers only between two pieces of work, and names the drain that it answers. So
    neither a claim that is under way nor an answer to an earlier drain can pass for rest.
    """

    def __init__(self, context: Any, seats: int) -> None:
        self._turns = context.RawValue("i", 0)  # odd while it is on
        self._answers = context.RawArray("i", seats)

    @property
    def drain(self) -> int:
        """The number of the drain under way, or 0."""
        turns: int = self._turns.value
        return turns if turns % 2 else 0

    def set(self, *, on: bool) -> None:
        if on != bool(self.drain):
            self._turns.value += 1

    def answer(self, seat: int, drain: int) -> None:
        self._answers[seat] = drain

    def has_stopped(self, first: int | None = None) -> bool:
        """Whether all seats are at rest, or the `first` so many."""
        drain = self.drain
        return bool(drain) and all(answer == drain for answer in self._answers[:first])
