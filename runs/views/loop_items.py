"""Short names for the items of a ForEach."""

import re
from typing import Any

from factory.definitions.secrets import MASK
from factory.fields import storable
from factory.ui.formats import as_text

LONGEST = 60
# An object is named by a member whose name, without punctuation, fits the earliest of these.
_TELLING = [
    re.compile(each)
    for each in (
        "name",
        "(source|src)?(table|file|entity|object)(name)?",
        ".*(table|file|entity|object)(name)?",
        ".*name",
        "title|label|key|path|id",
        ".*(path|folder|id)",
    )
]


def labels_of(items: list[Any]) -> list[str]:
    """One for each masked item. It is empty if nothing about the item can be shown."""
    key = _telling_key([each for each in items if isinstance(each, dict)])
    return [_label(each.get(key, each) if isinstance(each, dict) else each) for each in items]


def _telling_key(rows: list[dict[str, Any]]) -> str | None:
    """A member that tells the rows apart is better than one with a better name."""

    def rank(key: str) -> tuple[bool, int, bool]:
        plain = re.sub(r"[\W_]", "", key).lower()
        fits = (index for index, each in enumerate(_TELLING) if each.fullmatch(plain))
        is_constant = len(rows) > 1 and all(row.get(key) == rows[0][key] for row in rows)
        return is_constant, next(fits, len(_TELLING)), not isinstance(rows[0][key], str)

    first = rows[0] if rows else {}
    usable = [key for key, value in first.items() if isinstance(value, str | int) and _label(value)]
    return min(usable, key=rank, default=None)


def _label(value: Any) -> str:
    text = "null" if value is None else as_text(value)
    if MASK in text:
        return ""
    text = " ".join(text[: LONGEST * 10].split())
    return storable(text if len(text) <= LONGEST else f"{text[: LONGEST - 1]}…")
