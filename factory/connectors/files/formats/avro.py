"""Avro's container files, through fastavro."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from factory.connectors import options, registry
from factory.connectors.errors import ConnectorError, driver
from factory.connectors.files.formats import typed
from factory.connectors.files.formats.base import Format
from factory.connectors.rows import types
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.workspace import Workspace

CODECS = ("none", "deflate", "snappy", "bzip2", "xz")
_PLAIN = {
    "boolean": "BOOLEAN",
    "bytes": "BLOB",
    "double": "DOUBLE",
    "enum": types.TEXT,
    "fixed": "BLOB",
    "float": "FLOAT",
    "int": "INTEGER",
    "long": "BIGINT",
    "null": types.TEXT,
    "string": types.TEXT,
}
_LOGICAL = {
    ("int", "date"): "DATE",
    ("int", "time-millis"): "TIME",
    ("long", "local-timestamp-millis"): "TIMESTAMP",
    ("long", "timestamp-millis"): "TIMESTAMPTZ",
    # Of two with one type, the later is the one to write.
    ("long", "time-micros"): "TIME",
    ("long", "local-timestamp-micros"): "TIMESTAMP",
    ("long", "timestamp-micros"): "TIMESTAMPTZ",
    ("long", "local-timestamp-nanos"): types.DATETIME2,
    ("long", "timestamp-nanos"): types.DATETIME2,
    ("string", "uuid"): "UUID",
}
_WRITTEN: dict[str, Any] = {
    **{type_name: name for name, type_name in _PLAIN.items() if name not in ("fixed", "null")},
    **{each: {"type": base, "logicalType": name} for (base, name), each in _LOGICAL.items()},
}


@registry.formats.register("Avro")
class Avro(Format):
    extension = ".avro"
    # Its nanoseconds end in the year 2262.
    substitutes = {
        **typed.SUBSTITUTES,
        **dict.fromkeys(("SMALLINT", "TINYINT", "UTINYINT"), "INTEGER"),
        types.DATETIME2: types.TEXT,
    }

    def foresee(self, *, is_sink: bool) -> None:
        driver("fastavro", "avro")
        if is_sink:
            _ = self._codec

    def read(self, file: Path, origin: str, workspace: Workspace) -> Rows:
        fastavro = driver("fastavro", "avro")
        with typed.explained(origin, "Avro"), file.open("rb") as content:
            reader = fastavro.reader(content)
            named: dict[str, Any] = {}
            schema = fastavro.parse_schema(reader.writer_schema, named)
            is_record = isinstance(schema, dict) and schema["type"] == "record"
            fields = schema["fields"] if is_record else [{"name": "value", "type": schema}]
            columns = [Column(each["name"], _type_of(each["type"], named)) for each in fields]
            records = (each.values() if is_record else [each] for each in reader)
            rows = typed.rows_of(columns, records, origin, workspace)
        return replace(rows, place="record {}".format)

    def write(self, rows: Rows, file: Path, workspace: Workspace) -> int:
        fastavro = driver("fastavro", "avro")
        names = [column.name for column in rows.columns]
        for name in names:
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                raise ConnectorError(
                    f"Avro takes only letters, digits and _ in a name, so map '{name}' to another.",
                    "AvroInvalidColumnName",
                )
        schema = {
            "type": "record",
            "name": options.text(self.settings, "recordName") or "Root",
            "namespace": options.text(self.settings, "recordNamespace"),
            "fields": [
                {"name": each.name, "type": ["null", _schema_of(each.type)], "default": None}
                for each in rows.columns
            ],
        }
        count, values = typed.values_of(rows, workspace)
        records: Iterator[Any] = (dict(zip(names, row, strict=True)) for row in values)
        with file.open("wb") as content:
            fastavro.writer(content, schema, records, self._codec)
        return count

    @property
    def _codec(self) -> str:
        codec = options.choice(self.properties, "avroCompressionCodec", among=CODECS)
        return "null" if codec == "none" else codec


def _type_of(schema: Any, named: dict[str, Any]) -> str:
    if isinstance(schema, list):
        found = {_type_of(each, named) for each in schema if each != "null"} or {types.TEXT}
        return found.pop() if len(found) == 1 else "JSON"
    schema = named.get(schema, {"type": schema}) if isinstance(schema, str) else schema
    base, logical = schema["type"], schema.get("logicalType")
    if logical == "decimal" and base in ("bytes", "fixed"):
        return f"DECIMAL({schema['precision']},{schema.get('scale', 0)})"
    return _LOGICAL.get((base, logical)) or _PLAIN.get(base, "JSON")


def _schema_of(type_name: str) -> Any:
    if size := types.decimal_size(type_name):
        return {"type": "bytes", "logicalType": "decimal", "precision": size[0], "scale": size[1]}
    return _WRITTEN[type_name]
