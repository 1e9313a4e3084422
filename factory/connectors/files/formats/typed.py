"""What the formats share whose libraries give and take rows of Python values."""

import json
import math
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from factory.connectors.errors import ConnectorError
from factory.connectors.files.formats.base import check_width
from factory.connectors.rows import types
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.workspace import Workspace, literal

# The types that none of them has.
SUBSTITUTES = {
    types.ANY_DECIMAL: types.USUAL_DECIMAL,
    "UBIGINT": "DECIMAL(20,0)",
    "UINTEGER": "BIGINT",
    "USMALLINT": "INTEGER",
    "UTINYINT": "SMALLINT",
    **dict.fromkeys(("JSON", types.DATETIMEOFFSET, types.DURATION, types.TIME7), types.TEXT),
}
_EPOCH = datetime.fromisoformat("1970-01-01")
# Times go out as counts from 1970: days, microseconds, or for DATETIME2 nanoseconds.
_COUNTS = {
    "DATE": "{0} - DATE '1970-01-01'",
    "TIME": "epoch_us({0})",
    "TIMESTAMP": "epoch_us({0})",
    "TIMESTAMPTZ": "epoch_us({0})",
    types.DATETIME2: "CAST(epoch_us(CAST(left({0}, 26) AS TIMESTAMP)) AS HUGEINT) * 1000 "
    "+ CAST(rpad(substr({0}, 27), 3, '0') AS INTEGER)",
    "UUID": "CAST({0} AS VARCHAR)",
}


@contextmanager
def explained(origin: str, name: str) -> Iterator[None]:
    try:
        yield
    except ConnectorError:
        raise
    except Exception as error:  # a damaged file makes these libraries raise anything
        reason = str(error).partition("\n")[0][:200] or type(error).__name__
        raise ConnectorError(
            f"{origin} cannot be read as {name}. Is it of another format, or cut short? {reason}",
            "InvalidDataFormat",
        ) from None


def rows_of(
    columns: list[Column], records: Iterable[Iterable[Any]], origin: str, workspace: Workspace
) -> Rows:
    check_width(len(columns), origin)
    changes = [
        (n, _SPELLINGS[each.type]) for n, each in enumerate(columns) if each.type in _SPELLINGS
    ]

    def spelled(record: Iterable[Any]) -> list[Any]:
        cells = list(record)
        for n, spell in changes:
            cells[n] = None if cells[n] is None else spell(cells[n])
        return cells

    return workspace.hold(columns, map(spelled, records), origin, workspace.file())


def values_of(rows: Rows, workspace: Workspace) -> tuple[int, Iterator[tuple[Any, ...]]]:
    """Their count, and the rows. A bad value shows before the first is given."""
    file, count = workspace.stage(rows.query, len(rows.columns))
    cells = (_COUNTS.get(each.type, "{0}").format(f"c{n}") for n, each in enumerate(rows.columns))
    cursor = workspace.db.execute(f"SELECT {', '.join(cells)} FROM read_parquet({literal(file)})")
    return count, (row for batch in iter(lambda: cursor.fetchmany(1000), []) for row in batch)


def spelled_time(nanoseconds: int | str | datetime) -> str:
    """As a DATETIME2."""
    if isinstance(nanoseconds, datetime):
        return nanoseconds.replace(tzinfo=None).isoformat(" ", "microseconds") + "0"
    if isinstance(nanoseconds, str):
        return nanoseconds
    seconds, rest = divmod(nanoseconds, 10**9)
    digits = f"{rest:09}"
    return f"{_EPOCH + timedelta(seconds=seconds)}.{digits[:7]}{digits[7:].rstrip('0')}"


def _as_json(value: Any) -> str:
    """Decimals keep their digits, which `json` cannot write."""
    match value:
        case dict():
            members = (f"{_as_json(str(key))}:{_as_json(each)}" for key, each in value.items())
            return f"{{{','.join(members)}}}"
        case list() | tuple():
            return f"[{','.join(map(_as_json, value))}]"
        case Decimal():
            return format(value, "f")
        case bytes():
            value = b64encode(value).decode()
        case date() | time():
            value = value.isoformat()
        case float() if not math.isfinite(value):
            value = str(value)
    return json.dumps(value, ensure_ascii=False, default=str)


_SPELLINGS: dict[str, Callable[[Any], str]] = {"JSON": _as_json, types.DATETIME2: spelled_time}
