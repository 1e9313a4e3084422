"""The columns of a dataset, or of what a source reads from it."""

from collections.abc import Iterator
from typing import Any

from factory.connectors import options
from factory.connectors.databases.names import Name
from factory.connectors.databases.sources import query_of
from factory.connectors.errors import PathNotFound, Unsupported
from factory.connectors.files import datasets
from factory.connectors.resolve import Dataset
from factory.connectors.rows.base import Column
from factory.connectors.rows.sample import sample
from factory.connectors.rows.sources import additional_columns
from factory.connectors.rows.types import TEXT
from factory.connectors.rows.workspace import open_workspace
from factory.definitions.base import Json, member

ROWS_READ = 100  # for the types that only values tell
_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", list: "JSON", dict: "JSON"}


def holds_documents(dataset_type: str, settings: Any) -> bool:
    """Whether a mapping names its columns by paths."""
    name = datasets.format_name(dataset_type, settings) or dataset_type
    return name.lower() in ("json", "restresource", "xml")


def has_header(dataset_type: str, settings: Any) -> bool:
    """Without one, a mapping names its columns by ordinals. An expression may say either."""
    said = member(settings, "firstRowAsHeader")
    is_text = dataset_type.lower() in ("delimitedtext", "excel")
    return not is_text or str(said).lower() not in ("none", "false", "")


def columns_of(dataset: Dataset, source: Json) -> list[Column]:
    """Those of documents have their `path`."""
    if datasets.is_binary(dataset) and not datasets.is_legacy(dataset):
        raise Unsupported(f"The Binary dataset '{dataset.name}' has no columns.")
    is_nested = holds_documents(dataset.type, dataset.properties)
    has_sql = query_of(source) or options.text(source, "sqlReaderStoredProcedureName")
    if not (is_nested or has_sql or datasets.has_files(dataset)):
        return [*_of_table(dataset), *(Column(name) for name, _ in additional_columns(source))]
    with open_workspace() as workspace:
        # Of files that declare their columns, the first is enough.
        found = sample(dataset, source, ROWS_READ if is_nested or has_sql else 0, workspace)
    return _of_documents(found.records) if is_nested else found.columns


def _of_table(dataset: Dataset) -> list[Column]:
    columns = datasets.tables_for(dataset).columns(dataset)
    if columns is None:
        named = f"of '{dataset.name}'" if datasets.is_delta(dataset) else Name.of(dataset)
        raise PathNotFound(f"There is no table {named} yet.", "TableNotFound")
    return columns


def _of_documents(records: list[Any]) -> list[Column]:
    seen: dict[tuple[str, ...], set[str]] = {}
    for record in records:
        for path, value in _leaves(record, ()) if isinstance(record, dict) else ():
            kinds = seen.setdefault(path, set())
            if value is not None:
                kinds.add(_TYPES.get(type(value), TEXT))
    parents = {path[:n] for path in seen for n in range(len(path))}
    return [
        Column(".".join(path), _common(kinds), path=path, is_inferred=True)
        for path, kinds in seen.items()
        if kinds or path not in parents
    ]


def _leaves(record: Json, above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, value in record.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, (*above, name))
        else:
            yield (*above, name), value


def _common(kinds: set[str]) -> str:
    if kinds == {"BIGINT", "DOUBLE"}:
        return "DOUBLE"
    return next(iter(kinds)) if len(kinds) == 1 else TEXT
