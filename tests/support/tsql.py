"""T-SQL on a SQLite file, with no pipeline around it."""

import json
import math
from contextlib import closing
from datetime import UTC, datetime, time
from decimal import Decimal

import pytest

from factory.connectors.databases import scripts, values
from factory.connectors.databases.backends.sandbox import TsqlOnSqlite
from factory.connectors.databases.session import ScriptOutput
from factory.connectors.errors import ConnectorError


class Connection:
    def __init__(self, file="test.sqlite3"):
        self.session = TsqlOnSqlite(file, None)

    def results(self, sql):
        found = []
        outcome = ScriptOutput(lambda it: found.append([tuple(r) for b in it.batches for r in b]))
        scripts.run(self.session, sql, [], outcome)
        return found

    def rows(self, sql):
        """Of the last result set, with decimals and times as text."""
        plain = (int, float, bytes, type(None))
        last = (self.results(sql) or [[]])[-1]
        return [tuple(c if isinstance(c, plain) else values.text(c) for c in row) for row in last]

    def error(self, sql):
        with pytest.raises(ConnectorError) as raised:
            self.results(sql)
        return raised.value

    def close(self):
        self.session.close()


@pytest.fixture
def tsql():
    with closing(Connection()) as connection:
        yield connection


def _moment(value):
    found = datetime.fromisoformat(values.text(value).replace(" +", "+").replace(" -", "-"))
    return (found if found.tzinfo else found.replace(tzinfo=UTC)) - datetime(1, 1, 1, tzinfo=UTC)


READERS = {
    "number": lambda value: Decimal(values.text(value)),
    "float": float,
    "real": float,
    "guid": lambda value: str(value).lower(),
    "moment": _moment,
    "time": lambda value: time.fromisoformat(values.text(value)),
    "json": lambda value: json.dumps(json.loads(value), sort_keys=True),
}
TOLERANCES = {"float": 1e-12, "real": 1e-6}


def _is_same(kinds, got, wanted):
    def same(kind, one, other):
        if one is None or other is None:
            return one is other
        if kind == "text":
            return one == other
        one, other = READERS[kind](one), READERS[kind](other)
        return (
            math.isclose(one, other, rel_tol=TOLERANCES[kind])
            if kind in TOLERANCES
            else one == other
        )

    return len(got) == len(wanted) and all(map(same, kinds, got, wanted))


def run_case(case, file):
    """Whether it is right, wrong or refused, and what came."""
    with closing(Connection(file)) as connection:
        try:
            for batch in case["setup"]:
                connection.results(batch)
            rows = (connection.results(case["query"]) or [[]])[-1]
        except ConnectorError as error:
            return "refused", error.message
    left = list(rows)
    for wanted in case["rows"]:
        among = left[:1] if case["ordered"] else left
        found = next((row for row in among if _is_same(case["types"], row, wanted)), None)
        if found is None:
            return "wrong", (wanted, rows)
        left.remove(found)
    return "wrong" if left else "right", rows
