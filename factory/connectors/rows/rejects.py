"""The rows that a Copy skips, counted and logged."""

import csv
import io
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from factory.connectors import options
from factory.connectors.errors import ConnectorError
from factory.connectors.files.stores.base import join
from factory.connectors.files.stores.connect import open_store
from factory.connectors.resolve import Resolver
from factory.connectors.rows.workspace import Workspace
from factory.definitions.base import member

_HEADER = ("Timestamp", "Level", "OperationName", "OperationItem", "Message")


class Rejects:
    def __init__(self, log: IO[str], workspace: Workspace, *, skipping: bool) -> None:
        self.log = csv.writer(log)
        self.log.writerow(_HEADER)
        self.workspace = workspace
        self.skipping = skipping
        self.count = 0
        self.first = ""

    def __call__(self, error: ConnectorError, values: Sequence[Any]) -> None:
        if not self.skipping:
            raise error
        self.count += 1
        self.first = self.first or error.message
        csv.writer(row := io.StringIO(), quoting=csv.QUOTE_ALL, lineterminator="").writerow(values)
        now = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"
        self.log.writerow((now, "Warning", "TabularRowSkip", row.getvalue(), error.message))
        self.workspace.add(rowsSkipped=1)


def publish_log(file: Path, where: Any, name: str, resolver: Resolver) -> str:
    """Put a log where `{linkedServiceName, path}` says, and give its folder's path."""
    path = join(options.text(where, "path"), name)
    with open_store(resolver.linked_service(member(where, "linkedServiceName"))) as store:
        store.put(file, path)
    return path.rpartition("/")[0] + "/"
