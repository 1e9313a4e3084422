"""Which of a sink's columns each of a source's probably belongs in."""

import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

LIKENESS = 0.75
MOST_COMPARED = 40_000  # pairs of names


class Match(NamedTuple):
    sink: str
    is_guess: bool  # by likeness alone


def suggest(sources: list[str], sinks: list[str]) -> dict[str, Match]:
    """Each sink is given once: to its own name, else to another spelling, else to the likest."""
    found: dict[str, Match] = {}
    free = dict.fromkeys(sinks)

    def take(source: str, sink: str, *, is_guess: bool) -> None:
        if source not in found and sink in free:
            found[source] = Match(sink, is_guess)
            del free[sink]

    spellings: tuple[Callable[[str], str], ...] = (str, str.casefold, _bare)
    for spelling in spellings:
        by_spelling = {spelling(each): each for each in reversed(free)}
        for source in sources:
            if (key := spelling(source)) and key in by_spelling:
                take(source, by_spelling[key], is_guess=False)
    left = [each for each in sources if each not in found]
    if len(left) * len(free) <= MOST_COMPARED:
        for _, source, sink in sorted(_alike(left, list(free)), key=lambda each: -each[0]):
            take(source, sink, is_guess=True)
    return found


def _bare(name: str) -> str:
    return re.sub(r"[\s_]", "", name).casefold()


def _alike(sources: list[str], sinks: list[str]) -> Iterator[tuple[float, str, str]]:
    for sink in sinks:
        matcher = SequenceMatcher(b=_bare(sink))
        for source in sources:
            matcher.set_seq1(_bare(source))
            # address1 is not address2.
            has_same_numbers = re.findall(r"\d+", source) == re.findall(r"\d+", sink)
            may_be = has_same_numbers and matcher.quick_ratio() >= LIKENESS
            if may_be and (likeness := matcher.ratio()) >= LIKENESS:
                yield likeness, source, sink
