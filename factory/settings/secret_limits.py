"""Which factories may read which HEADRACE_SECRET_* variables."""

import os
import re

from factory.settings.variables import refuse

_NAME = "HEADRACE_LIMIT_SECRETS"
_FACTORY = r"[A-Za-z0-9]+(?:-[A-Za-z0-9]+)*"
_LIMIT = re.compile(
    rf"(HEADRACE_SECRET_(?:[A-Z0-9_]+\*?|\*))=(\*|{_FACTORY}(?:,{_FACTORY})*)", re.IGNORECASE
)


def _entries(text: str) -> list[str]:
    return re.sub(r"\s*([,=])\s*", r"\1", text).replace(";", " ").split()


def _read() -> dict[str, set[str]]:
    for name, value in os.environ.items():
        # Under a misspelt name the limits would leave every secret open.
        is_ours = name != _NAME and name.upper().startswith("HEADRACE")
        if is_ours and (entries := _entries(value)) and all(map(_LIMIT.fullmatch, entries)):
            refuse(name, f"holds limits on secrets, which belong in {_NAME}")
    limits: dict[str, set[str]] = {}
    for position, entry in enumerate(_entries(os.environ.get(_NAME, "")), 1):
        # It is not repeated, as a secret may have been pasted here.
        if not (found := _LIMIT.fullmatch(entry)):
            example = "HEADRACE_SECRET_DB=sales,hr HEADRACE_SECRET_PROD_*=production"
            refuse(_NAME, f"must be like '{example}'. Limit {position} is not")
        if (pattern := found[1].upper()) in limits:
            refuse(_NAME, f"names {pattern} twice. List its factories once, with commas")
        limits[pattern] = set(found[2].lower().split(","))
    return limits


# By a variable's name, or a prefix and `*`: the names of the factories, or `*` for all.
SECRET_LIMITS = _read()
