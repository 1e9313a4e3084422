"""A Copy's rows into a Delta table, as one commit."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from factory.connectors import options
from factory.connectors.delta.mirror import Mirror
from factory.connectors.errors import ConnectorError, Unsupported, driver
from factory.connectors.files.formats import typed
from factory.connectors.files.formats.base import check_names_differ
from factory.connectors.files.formats.parquet.reading import read_parquet
from factory.connectors.files.stores.base import Store
from factory.connectors.resolve import BeforeEffect
from factory.connectors.rows import keys as upsert_keys
from factory.connectors.rows import types
from factory.connectors.rows.base import Column, Rows, Skip
from factory.connectors.rows.workspace import Workspace, identifier
from factory.definitions.base import Json, member

ACTIONS = ("None", "Append", "Insert", "Overwrite", "OverwriteSchema", "Upsert", "Merge")
_SAME = {"Insert": "Append", "Merge": "Upsert"}
TRIES = 20
_EMPTYING = re.compile(r"\s*(?:TRUNCATE\s+TABLE|DELETE\s+FROM)\s+([\w.`]+)[\s;]*", re.IGNORECASE)


@dataclass(frozen=True)
class Plan:
    replaces: bool
    replaces_schema: bool
    keys: list[str] | None  # for a merge
    partitions: list[str]

    @classmethod
    def of(cls, settings: Json, table: list[str]) -> Self:
        given_keys = ("tableActionOption", "writeBehavior")
        chosen = {options.choice(settings, key, among=ACTIONS) for key in given_keys} - {"None"}
        action, *others = {_SAME.get(each, each) for each in chosen} or {"Append"}
        if others:
            raise ConnectorError(
                "tableActionOption and writeBehavior disagree.", "InvalidParameter"
            )
        if script := options.text(settings, "preCopyScript").strip():
            found = _EMPTYING.fullmatch(script)
            named = found[1].replace("`", "").lower().split(".") if found else []
            own = ".".join(table).lower().split(".")
            if not named or named != own[-len(named) :] or action == "Upsert":
                raise Unsupported(
                    "On a Delta table, preCopyScript can only TRUNCATE the sink's own table."
                )
        keys = None
        if action == "Upsert":
            given = member(settings, "upsertSettings", "keys") or member(settings, "keyColumns")
            if not (keys := upsert_keys.listed(given)):
                raise ConnectorError("A merge needs upsertSettings.keys.", "InvalidParameter")
        is_split = options.text(settings, "partitionOption").lower() == "partitionbykey"
        partitions = upsert_keys.listed(member(settings, "partitionNameList")) if is_split else []
        if is_split and not partitions:
            raise ConnectorError("PartitionByKey needs a partitionNameList.", "InvalidParameter")
        replaces = bool(script) or action.startswith("Overwrite")
        return cls(replaces, action == "OverwriteSchema", keys, partitions)


@contextmanager
def explained(origin: str) -> Iterator[None]:
    deltalake = driver("deltalake", "delta")
    import pyarrow as pa

    try:
        yield
    except (deltalake.exceptions.DeltaError, pa.ArrowException, OSError, ValueError) as error:
        reason = re.sub(r"\x1b\[[\d;]*m", "", " ".join(str(error).split()))[:600]
        reason = reason.partition("Detail: Python exception")[0]
        raise ConnectorError(f"The Delta table {origin}: {reason}", "DeltaTableError") from None


def columns_of(table: Any, workspace: Workspace) -> list[Column]:
    import pyarrow as pa
    from pyarrow import parquet

    schema = pa.schema(table.schema().to_arrow())
    parquet.write_table(schema.empty_table(), file := workspace.file())
    found = read_parquet(file, "the table", workspace).columns
    return [replace(each, nullable=n.nullable) for each, n in zip(found, schema, strict=True)]


class DeltaSink:
    by_position = holds_documents = False
    substitutes: Mapping[str, str] | None = {
        **typed.SUBSTITUTES,
        **dict.fromkeys(("TIME", "UUID"), types.TEXT),
        types.DATETIME2: "TIMESTAMP",
    }

    def __init__(
        self, store: Store, path: str, plan: Plan, workspace: Workspace, effect: BeforeEffect
    ) -> None:
        self.store, self.path, self.plan, self.workspace = store, path, plan, workspace
        self.before_effect = effect
        self.origin = store.name_of(path)
        self.is_written = False
        with explained(self.origin):
            self.mirror = Mirror(store, path, workspace)
            is_kept = self.mirror.exists and not plan.replaces_schema
            self.columns = columns_of(self.mirror.open(), workspace) if is_kept else None

    def write(self, rows: Rows, workspace: Workspace, skip: Skip | None = None) -> int:
        check_names_differ(rows.columns, "DuplicateColumnName")
        names = [each.name for each in rows.columns]
        self._refuse_misfits(rows)
        keys = upsert_keys.positions(self.plan.keys or [], names)
        [(count,)] = workspace.db.execute(f"SELECT count(*) FROM ({rows.query})").fetchall()
        cells = [f"c{n} AS {identifier(name)}" for n, name in enumerate(names)]
        query = upsert_keys.latest(rows, keys).query if keys else rows.query
        file, _ = workspace.stage(f"SELECT {', '.join(cells)} FROM ({query})", len(cells))
        if not self.plan.replaces and (not keys or upsert_keys.has_nulls(rows, keys, workspace)):
            self.before_effect("to commit its rows")
        self._commit(file, [names[n] for n in keys])
        workspace.add(rowsCopied=count)
        return int(count)

    def _refuse_misfits(self, rows: Rows) -> None:
        names = [each.name for each in rows.columns]
        for column in self.columns or ():
            if column.type == "JSON" and column.name in names:
                raise Unsupported(
                    f"Headrace cannot write the nested column '{column.name}' of {self.origin}"
                )
            if not (column.nullable or column.name in names or self.plan.keys):
                raise ConnectorError(
                    f"In {self.origin}, '{column.name}' takes no nulls, but is not copied."
                )
        with explained(self.origin):
            kept = self.mirror.open().metadata().partition_columns if self.mirror.exists else []
        for n, column in enumerate(rows.columns):
            # A partition's value is kept as text, in which these two stand for null.
            lost = {
                "BLOB": f"c{n} IS NOT NULL",
                types.TEXT: f"c{n} IN ('', '__HIVE_DEFAULT_PARTITION__')",
            }
            if column.name in (*kept, *self.plan.partitions) and column.type in lost:
                query = f"SELECT 1 FROM ({rows.query}) WHERE {lost[column.type]} LIMIT 1"
                if self.workspace.db.execute(query).fetchall():
                    raise ConnectorError(
                        f"{self.origin} is partitioned by '{column.name}', and a partition cannot "
                        "hold bytes, empty text or __HIVE_DEFAULT_PARTITION__."
                    )

    def finish(self) -> None:
        """A source without even columns still empties a table that it replaces."""
        if self.plan.replaces and self.mirror.exists and not self.is_written:
            self._commit(None, [])

    def _commit(self, file: Path | None, keys: list[str]) -> None:
        self.is_written = True
        with explained(self.origin):
            for _ in range(TRIES):
                self._apply(file, keys)
                if self.mirror.publish():
                    return
                self.mirror = Mirror(self.store, self.path, self.workspace)
                is_kept = self.columns is not None
                if is_kept and columns_of(self.mirror.open(), self.workspace) != self.columns:
                    break
        raise ConnectorError(
            f"Others kept changing the Delta table {self.origin}, so nothing was written.",
            "DeltaTableError",
        )

    def _apply(self, file: Path | None, keys: list[str]) -> None:
        import pyarrow as pa
        from pyarrow import parquet

        deltalake, plan = driver("deltalake", "delta"), self.plan
        table = self.mirror.open() if self.mirror.exists else None
        # The scratch copy has only part of the log, so it must not tidy that.
        hook = {"post_commithook_properties": deltalake.PostCommitHookProperties(True, False)}
        wanted = pa.schema(table.schema().to_arrow()) if table else None
        if file is None:
            data = wanted.empty_table() if wanted else None
        else:
            source = parquet.ParquetFile(file)
            data = pa.RecordBatchReader.from_batches(source.schema_arrow, source.iter_batches())
        if table and keys:
            self.mirror.fetch_data(table)
            same = " AND ".join(f"t.{identifier(key)} = s.{identifier(key)}" for key in keys)
            changes = {
                identifier(name): f"s.{identifier(name)}" for name in source.schema_arrow.names
            }
            merge = table.merge(data, same, source_alias="s", target_alias="t", **hook)
            merge.when_matched_update(changes).when_not_matched_insert(changes).execute()
            return
        if wanted and file and not plan.replaces_schema:
            data = pa.RecordBatchReader.from_batches(wanted, _in_schema(data, wanted))
        deltalake.write_deltalake(
            table or self.mirror.root,
            data,
            mode="overwrite" if plan.replaces else "append",
            schema_mode="overwrite" if plan.replaces_schema and file else None,
            partition_by=plan.partitions or None,
            **hook,
        )


def _in_schema(batches: Any, wanted: Any) -> Iterator[Any]:
    """With nulls for the columns that are not copied."""
    import pyarrow as pa

    for batch in batches:
        if others := set(batch.schema.names) - set(wanted.names):
            raise ValueError(f"it has no column {', '.join(sorted(others))}")
        given = dict(zip(batch.schema.names, batch.columns, strict=True))
        cells = [given.get(each.name, pa.nulls(len(batch), each.type)) for each in wanted]
        yield pa.record_batch(cells, names=wanted.names).cast(wanted)
