"""Snowflake, through its own SQLAlchemy dialect."""

from typing import Any

from sqlalchemy.engine import URL

from factory.connectors.databases import types
from factory.connectors.databases.backends.generic import Generic
from factory.connectors.errors import driver
from factory.connectors.rows.types import (
    DATETIME2,
    DATETIMEOFFSET,
    DURATION,
    IN_MICROSECONDS,
    TEXT,
    TIME7,
    USUAL_DECIMAL,
)

_CLOCK = "HH24:MI:SS.FF9"
_FIXED = 0
# By the code in a column's description.
_DESCRIBED = {
    1: "DOUBLE",
    3: "DATE",
    4: DATETIME2,
    6: DATETIMEOFFSET,
    7: DATETIMEOFFSET,
    8: DATETIME2,
    11: "BLOB",
    12: TIME7,
    13: "BOOLEAN",
}


class Snowflake(Generic):
    substitutes = {types.ANY_DECIMAL: USUAL_DECIMAL, DURATION: "TIME", "JSON": TEXT, "UUID": TEXT}
    type_names = {
        DATETIME2: "TIMESTAMP_NTZ",
        DATETIMEOFFSET: "TIMESTAMP_TZ",
        TIME7: "TIME",
        "TIMESTAMP": "TIMESTAMP_NTZ",
        "TIMESTAMPTZ": "TIMESTAMP_TZ",
    }
    # The driver gives six digits of the usual nine.
    cut_types = {
        DATETIME2: f"TO_VARCHAR({{}}, 'YYYY-MM-DD {_CLOCK}')",
        DATETIMEOFFSET: f"TO_VARCHAR({{}}, 'YYYY-MM-DD {_CLOCK} TZH:TZM')",
        TIME7: f"TO_VARCHAR({{}}, '{_CLOCK}')",
    }
    spelled_types = dict.fromkeys(cut_types, "{}")

    @staticmethod
    def load_driver(url: URL) -> Any:
        driver("snowflake.sqlalchemy", "snowflake", "snowflake-sqlalchemy")
        return driver("snowflake.connector", "snowflake", "snowflake-sqlalchemy")

    def __init__(self, url: URL, timeout: float | None, *, bound: bool) -> None:
        super().__init__(url, timeout, bound=bound)
        self.execute("ALTER SESSION SET TIMEZONE = 'UTC', CLIENT_TELEMETRY_ENABLED = FALSE")
        if timeout:
            self.execute(
                f"ALTER SESSION SET STATEMENT_TIMEOUT_IN_SECONDS = {min(int(timeout), 604800)}"
            )

    def described_types(self, cursor: Any) -> list[str | None]:
        return [described_type(each[1], each[4], each[5]) for each in cursor.description]


def described_type(code: int, precision: int | None, scale: int | None) -> str:
    if code == _FIXED:
        return types.decimal_type(precision or 0, scale or 0)
    found = _DESCRIBED.get(code, TEXT)
    is_coarse = scale is not None and scale <= 6 and found != DATETIMEOFFSET
    return IN_MICROSECONDS.get(found, found) if is_coarse else found
