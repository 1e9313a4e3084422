"""Encrypts one table's values again. Their marks say what is left, so no progress is stored."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db import connection, transaction

from factory import encryption
from factory.encryption import MARK_LENGTH, Key

PAGE = 1_000  # rows whose marks are read at once
BATCH_ROWS = 200
BATCH_BYTES = 2_000_000  # a larger row is a batch of its own
NAMED = 20


@dataclass
class Tally:
    seen: int = 0
    changed: int = 0
    locked: int = 0
    unreadable: int = 0
    examples: list[str] = field(default_factory=list)  # of the unreadable


class Sweep:
    def __init__(self, model: Any, columns: list[str], key: Key) -> None:
        self.table, self.id, self.key = model._meta.db_table, model._meta.pk.column, key
        self.columns = [connection.ops.quote_name(column) for column in columns]
        self.tally = Tally()

    def steps(self) -> Iterator[Tally]:
        """Goes through the table once, and yields after each bounded piece of work."""
        after: list[Any] = []
        while page := self._page(after):
            for batch in _batches([(pk, size) for pk, is_old, size in page if is_old]):
                self._rewrite(batch)
                yield self.tally
            after = [page[-1][0]]
            self.tally.seen += len(page)
            yield self.tally

    def _page(self, after: list[Any]) -> list[Any]:
        length = "length" if connection.vendor == "sqlite" else "octet_length"
        is_old = " OR ".join(f"substr({each}, 1, {MARK_LENGTH}) <> %s" for each in self.columns)
        size = " + ".join(f"coalesce({length}({each}), 0)" for each in self.columns)
        where = f"WHERE {self.id} > %s" if after else ""
        with connection.cursor() as cursor:
            cursor.execute(
                f"SELECT {self.id}, {is_old}, {size} FROM {self.table} {where} "
                f"ORDER BY {self.id} LIMIT {PAGE}",
                [self.key.mark] * len(self.columns) + after,
            )
            return list(cursor.fetchall())

    def _rewrite(self, ids: list[Any]) -> None:
        """Rows are read under their locks. Waiting for one could deadlock with the loop."""
        lock = "" if connection.vendor == "sqlite" else "FOR NO KEY UPDATE SKIP LOCKED"
        changes = ", ".join(f"{each} = coalesce(%s, {each})" for each in self.columns)
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(
                f"SELECT {self.id}, {', '.join(self.columns)} FROM {self.table} "
                f"WHERE {self.id} IN ({', '.join(['%s'] * len(ids))}) {lock}",
                ids,
            )
            rows = cursor.fetchall()
            renewed = [
                [*(self._renew(pk, *each) for each in zip(self.columns, tokens, strict=True)), pk]
                for pk, *tokens in rows
            ]
            renewed = [row for row in renewed if any(row[:-1])]
            cursor.executemany(f"UPDATE {self.table} SET {changes} WHERE {self.id} = %s", renewed)
        self.tally.changed += len(renewed)
        self.tally.locked += len(ids) - len(rows)  # or deleted: the next sweep tells

    def _renew(self, pk: Any, column: str, token: str | None) -> str | None:
        if token is None or token.startswith(self.key.mark):
            return None
        if opened := encryption.keys.open(token):
            return self.key.encrypt(opened[1])
        self.tally.unreadable += 1
        if len(self.tally.examples) < NAMED:
            self.tally.examples.append(f"{self.table}, row {pk}, column {column}")
        return None


def _batches(sizes: list[tuple[Any, int]]) -> Iterator[list[Any]]:
    batch: list[Any] = []
    total = 0
    for pk, size in sizes:
        if batch and (len(batch) == BATCH_ROWS or total + size > BATCH_BYTES):
            yield batch
            batch, total = [], 0
        batch.append(pk)
        total += size
    if batch:
        yield batch
