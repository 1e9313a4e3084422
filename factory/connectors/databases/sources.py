"""The query that a Copy's or Lookup's `source` asks for, under any connector's name for it."""

import re

from factory.connectors import options
from factory.definitions.base import Json

QUERIES = ("sqlReaderQuery", "oracleReaderQuery", "query")
# Data Factory fills this in for each part of a parallel read. We read one part, the whole.
PARTITION = re.compile(r"\?A?DfDynamicRangePartitionCondition\b", re.IGNORECASE)


def isolation_of(source: Json) -> str:
    """As SQL spells it. Empty for the database's own default."""
    levels = ("", "ReadCommitted", "ReadUncommitted", "RepeatableRead", "Serializable", "Snapshot")
    chosen = options.choice(source, "isolationLevel", among=levels)
    return re.sub("(?<=.)(?=[A-Z])", " ", chosen).upper()


def query_of(source: Json) -> str:
    query = next(filter(None, (options.name(source, key).strip() for key in QUERIES)), "")
    return PARTITION.sub("(1 = 1)", query)
