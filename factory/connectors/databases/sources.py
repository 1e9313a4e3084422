"""The query that a Copy's or Lookup's `source` asks for, under any connector's name for it."""

import re

from factory.connectors import options
from factory.connectors.errors import Unsupported
from factory.definitions.base import Json, member

QUERIES = ("sqlReaderQuery", "oracleReaderQuery", "query")
# These choose rows too, but not in SQL. To ignore one would be to copy too much.
FILTERS = ("azureTableSourceQuery", "filter", "selection", "rfcTableOptions")
# Data Factory fills this in for each part of a parallel read. We read one part, the whole.
PARTITION = re.compile(r"\?A?DfDynamicRangePartitionCondition\b", re.IGNORECASE)


def isolation_of(source: Json) -> str:
    """As SQL spells it. Empty for the database's own default."""
    levels = ("", "ReadCommitted", "ReadUncommitted", "RepeatableRead", "Serializable", "Snapshot")
    chosen = options.choice(source, "isolationLevel", among=levels)
    return re.sub("(?<=.)(?=[A-Z])", " ", chosen).upper()


def query_of(source: Json) -> str:
    for key in FILTERS:
        if member(source, key):
            raise Unsupported(f"Headrace cannot apply the source's {key}. Mock the activity.")
    query = next(filter(None, (options.text(source, key).strip() for key in QUERIES)), "")
    return PARTITION.sub("(1 = 1)", query)
