"""Each database and format as an end of a Copy, with a way to read it that is not Headrace's."""

import csv
import json
import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import pytest
from django.conf import settings

from factory.catalog.bindings import bind
from tests.support.build import reference
from tests.support.databases import SERVERS
from tests.support.lake import dataset, text

FORMATS = ["csv", "json", "parquet", "avro", "orc", "delta"]
# These keep six digits of a second.
COARSE = ("postgres", "mysql", "delta")


class DatabaseEnd:
    sink = {"tableOption": "autoCreate"}

    def __init__(self, lake, name, kind, server=None):
        self.name, self.kind, self.server = name, kind, server
        types = {"postgres": "PostgreSqlV2", "mysql": "MySql"}
        lake.service(name, types.get(kind, "AzureSqlDatabase"))
        self.file = settings.DATABASES_ROOT / lake.factory.name / f"{name}.sqlite3"
        self.file.parent.mkdir(exist_ok=True)
        if server:
            self.database = server.new_database()
            bind(lake.factory, name, server.url(self.database))

    def dataset(self, table):
        service = reference("LinkedService", self.name)
        return {
            "type": "AzureSqlTable",
            "linkedServiceName": service,
            "typeProperties": {"table": table},
        }

    def execute(self, sql, *batch):
        connection = (
            self.server.connect(self.database) if self.server else sqlite3.connect(self.file)
        )
        with closing(connection), closing(connection.cursor()) as cursor:
            if self.kind in ("postgres", "mysql"):
                sql = sql.replace("?", "%s")
            cursor.executemany(sql, batch) if batch else cursor.execute(sql)
            found = list(cursor.fetchall()) if cursor.description else None
            connection.commit()
            return found

    def create(self, table, columns, rows):
        self.execute(f"CREATE TABLE {table} ({', '.join(map(' '.join, columns.items()))})")
        if self.kind == "postgres":
            self.execute(f"GRANT ALL ON {table} TO loader")
        if rows:
            self.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", *rows)

    def read(self, table):
        """The columns' types by name, and the rows."""
        if self.kind == "sandbox":
            types = dict(self.execute(f"SELECT name, type FROM pragma_table_info('{table}')"))
        else:
            own = f"AND table_schema = '{self.database}'" if self.kind == "mysql" else ""
            described = self.execute(
                "SELECT column_name, data_type, numeric_precision, numeric_scale, "
                f"datetime_precision FROM information_schema.columns WHERE table_name = '{table}' "
                f"{own} ORDER BY ordinal_position"
            )
            types = {name: " ".join(map(str, rest)) for name, *rest in described}
        cells = [self._in_full(name, each) for name, each in types.items()]
        return types, self.execute(f"SELECT {', '.join(cells)} FROM {table}")

    def _in_full(self, name, declared):
        if self.kind == "sqlserver" and "time" in declared:
            return f"CONVERT(varchar(40), {name}, 121)"
        return f"{name} + 0e0" if (self.kind, declared[:5]) == ("mysql", "float") else name


class FileEnd:
    sink = {}

    def __init__(self, lake, name, kind):
        self.lake, self.name, self.kind = lake, name, kind

    def dataset(self, table):
        path = f"{self.name}/{table}"
        return (
            text(path, escapeChar='"') if self.kind == "csv" else dataset(self.kind.title(), path)
        )

    def read(self, table):
        return getattr(self, f"_{self.kind}")(self.lake.root / self.name / table)

    def _csv(self, file):
        with file.open(newline="") as lines:
            names = next(csv.reader(lines))
        options = f"names = {names}, all_varchar = true, allow_quoted_nulls = false, header = true"
        query = f"FROM read_csv('{file}', {options}, delim = ',', quote = '\"', escape = '\"')"
        return dict.fromkeys(names), duckdb.execute(query).fetchall()

    def _json(self, file):
        records = [json.loads(line, parse_float=Decimal) for line in file.read_bytes().splitlines()]
        return None, [tuple(each.values()) for each in records]

    def _parquet(self, file):
        from pyarrow import parquet

        schema = {
            each.name: f"{each.physical_type} {each.logical_type} {each.max_definition_level}"
            for each in parquet.read_metadata(file).schema
        }
        cells = (
            f"({name}).date || ' ' || ({name}).time"
            if "INT96" in each
            else f"{name}::VARCHAR"
            if "Time" in each
            else name
            for name, each in schema.items()
        )
        query = f"SELECT {', '.join(cells)} FROM read_parquet('{file}', int96_as = 'struct')"
        return schema, duckdb.execute(f"SET TimeZone = 'UTC'; {query}").fetchall()

    def _avro(self, file):
        import fastavro

        with file.open("rb") as content:
            reader = fastavro.reader(content)
            return reader.writer_schema, [tuple(each.values()) for each in reader]

    def _orc(self, file):
        import pyorc
        from pyorc.converters import TimestampConverter

        class Times(TimestampConverter):
            @staticmethod
            def from_orc(seconds, nanoseconds, zone):
                whole = TimestampConverter.from_orc(seconds, 0, zone).replace(tzinfo=None)
                return f"{whole}.{nanoseconds:09}"

        with file.open("rb") as content:
            reader = pyorc.Reader(content, converters={pyorc.TypeKind.TIMESTAMP: Times})
            return str(reader.schema), list(reader)

    def _delta(self, folder):
        import pyarrow
        from deltalake import DeltaTable

        table = DeltaTable(folder)
        rows = pyarrow.table(table.scan()).to_pylist()
        return table.schema().to_json(), [tuple(each.values()) for each in rows]


@pytest.fixture
def end(request, lake):
    def end(kind, name):
        if kind in FORMATS:
            return FileEnd(lake, name, kind)
        server = request.getfixturevalue(f"{kind}_server") if kind in SERVERS else None
        return DatabaseEnd(lake, name, kind, server)

    return end
