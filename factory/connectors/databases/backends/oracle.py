"""Oracle, through python-oracledb, which needs no client library."""

from typing import Any

from sqlalchemy.engine import URL

from factory.connectors.databases import types
from factory.connectors.databases.backends.generic import Generic
from factory.connectors.errors import driver
from factory.connectors.rows.types import DATETIME2, DATETIMEOFFSET, DURATION, TEXT, TIME7

_TIME = "YYYY-MM-DD HH24:MI:SS.FF9"
_DESCRIBED = {
    "BINARY_DOUBLE": "DOUBLE",
    "BINARY_FLOAT": "FLOAT",
    "BOOLEAN": "BOOLEAN",
    "TIMESTAMP_TZ": DATETIMEOFFSET,
    **dict.fromkeys(("BLOB", "LONG_RAW", "RAW"), "BLOB"),
    **dict.fromkeys(("DATE", "TIMESTAMP", "TIMESTAMP_LTZ"), "TIMESTAMP"),
}


class Oracle(Generic):
    # It has no type for a time of day.
    substitutes = dict.fromkeys(("JSON", "TIME", "UUID", TIME7, DURATION), TEXT)
    type_names = {
        types.ANY_DECIMAL: "NUMBER",
        DATETIME2: "TIMESTAMP(9)",
        DATETIMEOFFSET: "TIMESTAMP(9) WITH TIME ZONE",
        "DOUBLE": "BINARY_DOUBLE",
        "FLOAT": "BINARY_FLOAT",
        TEXT: "NVARCHAR2(2000)",
    }
    # The driver gives six digits, and no offset.
    cut_types = {
        DATETIME2: f"TO_CHAR({{}}, '{_TIME}')",
        DATETIMEOFFSET: f"TO_CHAR({{}}, '{_TIME} TZH:TZM')",
    }
    spelled_types = {
        DATETIME2: f"TO_TIMESTAMP({{}}, '{_TIME}')",
        DATETIMEOFFSET: f"TO_TIMESTAMP_TZ({{}}, '{_TIME} TZH:TZM')",
    }

    @staticmethod
    def load_driver(url: URL) -> Any:
        oracledb = driver("oracledb", "oracle")
        # Else it gives a NUMBER as a float, and a LOB as a handle.
        oracledb.defaults.fetch_decimals, oracledb.defaults.fetch_lobs = True, False
        return oracledb

    def __init__(self, url: URL, timeout: float | None, *, bound: bool) -> None:
        super().__init__(url.set(drivername="oracle+oracledb"), timeout, bound=bound)
        self.connection.call_timeout = min(int((timeout or 0) * 1000), 2**31 - 1)
        self.execute("ALTER SESSION SET TIME_ZONE = '+00:00'")

    def cursor_for_results(self) -> Any:
        cursor = self.new_cursor()
        # SQLAlchemy's own, on the connection, would bring floats back.
        cursor.outputtypehandler = lambda cursor, described: None
        return cursor

    def described_types(self, cursor: Any) -> list[str | None]:
        return [described_type(each[1].name, each[4], each[5]) for each in cursor.description]


def described_type(name: str, precision: int | None, scale: int | None) -> str:
    if name == "DB_TYPE_NUMBER":
        return types.decimal_type(precision or 0, scale or 0)
    found = _DESCRIBED.get(name.removeprefix("DB_TYPE_"), TEXT)
    return DATETIME2 if found == "TIMESTAMP" and (scale or 0) > 6 else found
