"""Headers, bodies and timeouts, in the several ways that definitions write them."""

import json
from contextlib import suppress
from typing import Any

from factory.connectors import options
from factory.connectors.errors import ConnectorError
from factory.definitions.times import parse_timespan
from factory.expressions import to_text

JSON_TYPE = {"Content-Type": "application/json; charset=utf-8"}


def read_headers(written: Any) -> dict[str, str]:
    """From an object, an object's JSON text, or lines of `Name: value`."""
    if isinstance(written, str):
        try:
            written = json.loads(written)
        except ValueError:
            lines = [line.partition(":") for line in written.splitlines() if line.strip()]
            if all(colon for _, colon, _ in lines):
                written = {name: value for name, _, value in lines}
    if not isinstance(written, dict | None):
        raise ConnectorError(
            "Headers must be an object, or lines such as 'Accept: text/csv'.", "InvalidParameter"
        )
    return {name.strip(): to_text(value).strip() for name, value in (written or {}).items()}


def read_body(written: Any) -> bytes:
    """Text goes as it is, and anything else as JSON."""
    if written is None:
        return b""
    text = written if isinstance(written, str) else json.dumps(written, ensure_ascii=False)
    return text.encode(errors="replace")


def read_seconds(settings: Any, key: str, default: float) -> float:
    written = options.text(settings, key).strip()
    if not written:
        return default
    with suppress(ValueError):
        if (seconds := parse_timespan(written).total_seconds()) >= 0:
            return seconds or default
    raise ConnectorError(
        f"'{key}' must be a timespan such as 00:01:40, not '{written}'.", "InvalidParameter"
    )


def join_url(base: str, relative: str) -> str:
    base, relative = base.strip(), relative.strip()
    if not relative:
        return base
    # Some definitions end the base inside its query, for the dataset to complete.
    if "?" in base or relative.startswith("?"):
        return base + relative
    return f"{base.rstrip('/')}/{relative.lstrip('/')}"
