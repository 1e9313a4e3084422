"""Keeps known secrets out of whatever is shown or logged."""

import json
from collections.abc import Collection
from typing import Any
from urllib.parse import quote, quote_plus

from factory.definitions.secrets import MASK


def scrub(value: Any, secrets: Collection[str]) -> Any:
    """A copy of the JSON `value` with each secret masked, also where quoted or URL-encoded."""
    if not secrets:
        return value
    spellings = {spelling for secret in secrets if secret for spelling in _spellings(secret)}
    return _scrub(value, sorted(spellings, key=len, reverse=True))


def _spellings(secret: str) -> set[str]:
    raw = secret.encode(errors="replace")
    return {secret, quote(raw, safe=""), quote(raw), quote_plus(raw), json.dumps(secret)[1:-1]}


def _scrub(value: Any, spellings: list[str]) -> Any:
    match value:
        case str():
            for spelling in spellings:
                value = value.replace(spelling, MASK)
            return value
        case list():
            return [_scrub(item, spellings) for item in value]
        case dict():
            return {key: _scrub(item, spellings) for key, item in value.items()}
    return value
