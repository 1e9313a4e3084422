"""From JSON documents to rows with columns."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from factory.connectors.errors import ConnectorError
from factory.connectors.files.formats.base import check_width
from factory.connectors.rows import long_numbers
from factory.connectors.rows.base import Column, Rows
from factory.connectors.rows.numbers import significant
from factory.connectors.rows.translator import JsonPath
from factory.connectors.rows.workspace import Workspace, literal

MAX_DEPTH = 16  # below this, an object stays one column of JSON


def flatten(
    rows: Rows, paths: list[JsonPath], collection: JsonPath | None, workspace: Workspace
) -> Rows:
    """A column for each path, or without paths for each member, nested ones as `a.b`."""
    rows = long_numbers.protected(rows)
    source = f"SELECT NULL AS root, c0 AS item FROM ({rows.query})"
    if collection:
        array = f"json_extract(c0, {literal(collection.pointer)})"
        _check_collection(rows, array, collection, workspace)
        # The root is repeated for each item, so take what is wanted from it first.
        taken = (
            f"SELECT {_extract('c0', paths, True)} AS root, {array} AS items FROM ({rows.query})"
        )
        source = f"SELECT root, unnest(json_extract(items, '$[*]')) AS item FROM ({taken})"
        rows = replace(rows, place="row {}".format)
    else:
        paths = [replace(path, from_root=False) for path in paths]
    paths = paths or _members(source, rows.origin, workspace)
    if not paths:
        return Rows("", [], rows.origin)
    picked = f"SELECT root, {_extract('item', paths, False)} AS item FROM ({source})"
    cells = [f"{_side(path)}[{n + 1}]" for n, path in enumerate(paths)]
    found = _types(paths, picked, workspace)
    values = ", ".join(
        f"{_value(cell, type_name)} AS c{n}"
        for n, (cell, type_name) in enumerate(zip(cells, found, strict=True))
    )
    columns = [
        Column(path.name, type_name, is_inferred=True)
        for path, type_name in zip(paths, found, strict=True)
    ]
    return Rows(f"SELECT {values} FROM ({picked})", columns, rows.origin, place=rows.place)


def _value(cell: str, type_name: str) -> str:
    if type_name == "JSON":
        return long_numbers.restored(f"nullif({cell}, 'null')")
    return f"CAST({long_numbers.as_text(cell)} AS {type_name})"


def _extract(document: str, paths: list[JsonPath], from_root: bool) -> str:
    """One parse for all paths. Those for the other document keep their places, as nulls."""
    pointers = (path.pointer if path.from_root == from_root else "/~0" for path in paths)
    return f"json_extract({document}, [{', '.join(map(literal, pointers))}])" if paths else "NULL"


def _check_collection(rows: Rows, array: str, collection: JsonPath, workspace: Workspace) -> None:
    query = f"SELECT DISTINCT json_type({array}) FROM ({rows.query})"
    found = {kind for (kind,) in workspace.db.execute(query).fetchall()}
    if found - {"ARRAY", "NULL", None}:
        message = f"{rows.origin}: the collectionReference '{collection.name}' is not an array."
        raise ConnectorError(message, "UserErrorInvalidColumnMapping")
    if found == {None}:
        workspace.warn(f"No record in {rows.origin} has the collection '{collection.name}'.")


def _members(source: str, origin: str, workspace: Workspace) -> list[JsonPath]:
    """In the order in which they first appear."""
    query = (
        f"SELECT shape FROM (SELECT json_structure(item) AS shape, row_number() OVER () AS n "
        f"FROM ({source})) GROUP BY shape ORDER BY min(n)"
    )
    found: dict[tuple[str, ...], bool] = {}  # whether it ever holds a value
    cursor = workspace.db.execute(query)
    while row := cursor.fetchone():
        shape = json.loads(row[0])
        if not isinstance(shape, dict) and shape != "NULL":
            raise ConnectorError(
                f"{origin} holds a record that is not an object, so it has no columns. "
                "Give the Copy a mapping with a path for each column.",
                "JsonInvalidDataFormat",
            )
        for steps, is_null in _leaves(shape if isinstance(shape, dict) else {}, ()):
            found[steps] = found.get(steps, False) or not is_null
        check_width(len(found), origin)
    parents = {steps[:n] for steps in found for n in range(len(steps))}
    return [JsonPath(steps, False) for steps, used in found.items() if used or steps not in parents]


def _leaves(
    shape: dict[str, Any], above: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], bool]]:
    for name, inner in shape.items():
        if isinstance(inner, dict) and inner and len(above) < MAX_DEPTH:
            yield from _leaves(inner, (*above, name))
        else:
            yield (*above, name), inner == "NULL"


def _types(paths: list[JsonPath], source: str, workspace: Workspace) -> list[str]:
    """The narrowest type that loses nothing, judged on every record."""
    kind = (
        "CASE WHEN NOT is_long THEN json_type(cell) "
        "WHEN regexp_full_match(text, '-?[0-9]+') "
        "THEN if(TRY_CAST(text AS BIGINT) IS NULL, 'VARCHAR', 'LONG') "
        f"WHEN {significant('text')} = {significant('CAST(TRY_CAST(text AS DOUBLE) AS VARCHAR)')} "
        "THEN 'DOUBLE' ELSE 'VARCHAR' END"
    )
    found: list[set[str]] = [set() for _ in paths]
    for side in {_side(path) for path in paths}:
        cells = (
            f"SELECT unnest({side}) AS cell, generate_subscripts({side}, 1) AS n FROM ({source})"
        )
        query = (
            f"SELECT DISTINCT n, {kind} FROM (SELECT *, {long_numbers.is_long('cell')} AS is_long, "
            f"if(is_long, {long_numbers.as_text('cell')}, NULL) AS text FROM ({cells})) "
            "WHERE cell IS NOT NULL"
        )
        for n, each in workspace.db.execute(query).fetchall():
            found[n - 1].add(each)
    return [_common_type(kinds - {"NULL"}) for kinds in found]


def _side(path: JsonPath) -> str:
    return "root" if path.from_root else "item"


def _common_type(kinds: set[str]) -> str:
    for type_name, members in (
        ("VARCHAR", {"VARCHAR"}),
        ("BIGINT", {"BIGINT", "UBIGINT", "LONG"}),
        ("DOUBLE", {"BIGINT", "UBIGINT", "DOUBLE"}),
        ("BOOLEAN", {"BOOLEAN"}),
        ("JSON", {"OBJECT", "ARRAY"}),
    ):
        if kinds <= members:
            return type_name
    return "VARCHAR"
