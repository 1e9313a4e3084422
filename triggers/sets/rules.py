"""When a set is complete, in numbers and in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from factory.text import counted, listed

MOST_MEMBERS = 1000
MOST_NAMED = 5


@dataclass(frozen=True)
class Rule:
    expect: tuple[str, ...] | int
    within: timedelta | None = None
    fires_on_timeout: bool = False
    repeat: bool = False  # whether a member that comes after the end begins another attempt
    dimension: str = ""  # the run dimension that its keys are values of
    statuses: tuple[str, ...] = ("",)  # those of members that count. An event has none.

    def spelling(self, name: str) -> str | None:
        """The name as it is expected, in whatever letter case it came. None if it is not."""
        if isinstance(self.expect, int):
            return name
        return self._by_key.get(name.casefold())

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {} if isinstance(self.expect, int) else {x.casefold(): x for x in self.expect}

    def counts(self, name: str, status: str) -> bool:
        """The rule may have changed since a member came."""
        return status in self.statuses and self.spelling(name) is not None

    def missing(self, names: Sequence[str]) -> list[str]:
        """Nothing if a set with these members is complete."""
        if isinstance(self.expect, int):
            short = self.expect - len(names)
            return [f"{short:,} of its {counted(self.expect, 'member')}"] * (short > 0)
        present = {name.casefold() for name in names}
        return [each for each in self.expect if each.casefold() not in present]


def some_of(names: Sequence[str]) -> str:
    rest = len(names) - MOST_NAMED
    shown = [name[:200] for name in names[: MOST_NAMED + (rest == 1)]]
    return listed(shown + [f"{rest:,} more"] * (rest > 1))


def setback(name: str, status: str) -> str:
    return f"The latest run of {name} ended as {status}."
