"""Whether one key is a slip for another."""

import re
from collections.abc import Iterable

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LONGEST = 60


def nearest(key: str, known: Iterable[str]) -> str | None:
    if len(key) > _LONGEST:
        return None
    known = list(known)
    letters, words = re.sub(r"[\W_]", "", key.casefold()), _words(key)
    slips = {each: _slips(letters, each.casefold()) for each in known}
    if close := [each for each in known if slips[each] <= _allowed(letters, each)]:
        return min(close, key=slips.__getitem__)
    # The words in another order, or all but one of them, as in sqlQuery for sqlReaderQuery.
    alike = [each for each in known if words <= _words(each) and len(_words(each) - words) <= 1]
    return alike[0] if len(alike) == 1 and len(words) > 1 else None


def _words(key: str) -> set[str]:
    return {word.casefold() for word in _WORD.findall(key)}


def _allowed(written: str, known: str) -> int:
    longest = max(len(written), len(known))
    return 2 if longest >= 10 else 1 if longest >= 4 else 0


def _slips(written: str, known: str) -> int:
    """How many letters are added, lost, changed or swapped. Beyond 2 it does not count."""
    if abs(len(written) - len(known)) > 2:
        return 3
    rows = [list(range(len(known) + 1))]
    for i, letter in enumerate(written, 1):
        row = [i]
        for j, other in enumerate(known, 1):
            cost = min(rows[-1][j] + 1, row[-1] + 1, rows[-1][j - 1] + (letter != other))
            if i > 1 and j > 1 and letter == known[j - 2] and written[i - 2] == other:
                cost = min(cost, rows[-2][j - 2] + 1)
            row.append(cost)
        rows.append(row)
    return rows[-1][-1]
