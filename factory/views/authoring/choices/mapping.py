"""A Copy's Mapping. Its first rows are the mappings that the draft has, in their order."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import count, takewhile
from typing import Any

from django.http import HttpResponse

from factory.connectors.errors import PathNotFound
from factory.connectors.exploring.pairing import suggest
from factory.connectors.files.datasets import format_name
from factory.connectors.rows.base import Column
from factory.connectors.rows.translator import pairs_in
from factory.connectors.rows.types import UNDECLARED
from factory.definitions.base import Json, member
from factory.definitions.documents import Steps
from factory.errors import Refused
from factory.ui.json_patch import at, put
from factory.views.authoring.choices.pane import Pane
from factory.views.authoring.choices.patch import Patch, expression_in, plain
from factory.views.authoring.choices.sides import Side
from factory.views.authoring.choices.subject import INPUT, OUTPUT, End

MOST_ROWS = 300  # at three fields each, all that a request may have
LEGACY_KEYS = ("columnMappings", "schemaMapping")
CONVERSION = {
    "typeConversion": True,
    "typeConversionSettings": {"allowDataTruncation": True, "treatBooleanAsNumber": False},
}


@dataclass
class Row:
    source: str
    sink: str
    is_used: bool = True
    mark: str = ""  # "name" or "guess", while it is as it was suggested


def browse(pane: Pane) -> HttpResponse | None:
    pane.template, pane.title = "mapping", "Map columns"
    subject = pane.subject
    source, sink = Side(_source_of(pane)), Side(subject.dataset(OUTPUT))
    settings = (*subject.activity, "typeProperties")
    steps = (*settings, "translator")
    written = at(subject.document, steps)
    present = _mappings_in(written)
    seen = sha256(json.dumps(written).encode()).hexdigest()[:16]
    pane.context |= {"seen": seen, "present": present, "expression": expression_in(written)}
    if pane.posted("clear"):
        return pane.write(_patch(steps, written, [], source, sink), "Columns now go by name.")
    if not pane.ask(source.end, sink.end):
        return None
    _import_source(pane, source)
    _import_sink(pane, sink, at(subject.document, (*settings, "sink")))
    rows = _proposed(present, source, sink)
    if len(rows) > MOST_ROWS:
        raise Refused(
            f"This pane maps up to {MOST_ROWS} columns. Without a mapping they go by name, and "
            "the JSON view takes a mapping of any length."
        )
    with pane.refusals():
        if pane.posted("seen") not in ("", seen):
            raise Refused("The mapping has changed elsewhere. This is how it stands now.")
        if pane.posted("seen") and not pane.posted("again"):
            rows = _posted(pane, rows)
        if pane.posted("save"):
            mappings = _mappings(rows, present, source, sink)
            patch = {} if mappings == present else _patch(steps, written, mappings, source, sink)
            said = f"Mapped {len(mappings)} column{'s' * (len(mappings) != 1)}."
            return pane.write(patch, said if mappings else "Columns now go by name.")
    if not rows or rows[-1].source or rows[-1].sink:
        rows.append(Row("", "", is_used=False))
    taken = [sink.column(row.sink) for row in rows if row.is_used]
    pane.context |= {
        "rows": [(row, source.type_of(row.source), sink.type_of(row.sink)) for row in rows],
        "source": source,
        "sink": sink,
        "unfilled": [each.name for each in sink.columns if sink.is_fixed and each not in taken],
    }
    return None


def _source_of(pane: Pane) -> End:
    """The values of additional columns do not matter here, so they are not asked for."""
    end = pane.subject.dataset(INPUT)
    source, added = dict(end.source), member(end.source, "additionalColumns")
    if isinstance(added, list):
        put(source, "additionalColumns", [{"name": member(e, "name"), "value": ""} for e in added])
    return replace(end, source=source)


def _import_source(pane: Pane, side: Side) -> None:
    end, values = side.end, pane.values
    try:
        side.columns = pane.explorer.columns(
            end.document, values.arguments(end), values.source(end)
        )
    except Refused as refusal:
        side.columns, side.remark, side.has_failed = _recorded(end), refusal.message, True
    else:
        side.is_fixed = bool(side.columns) and not side.is_nested


def _import_sink(pane: Pane, side: Side, settings: Any) -> None:
    end = side.end
    has_files = format_name(end.type, end.get("typeProperties")) is not None
    is_table = not (has_files or side.is_nested or member(settings, "sqlWriterStoredProcedureName"))
    if not is_table:  # what was written there before does not bind this Copy
        side.columns = [] if side.is_numbered else _recorded(end)
        return
    try:
        side.columns = pane.explorer.columns(end.document, pane.values.arguments(end))
        side.is_fixed = True
    except Refused as refusal:
        side.columns, side.remark = _recorded(end), refusal.message
        side.has_failed = not isinstance(refusal, PathNotFound)


def _recorded(end: End) -> list[Column]:
    """The names in its schema."""
    schema = end.get("schema")
    names = [plain(member(each, "name")) for each in schema] if isinstance(schema, list) else []
    return [Column(name, UNDECLARED, is_inferred=True) for name in names if name]


def _mappings_in(translator: Any) -> list[Any]:
    if not isinstance(translator, dict) or expression_in(translator):
        return []
    if isinstance(mappings := member(translator, "mappings"), list) and mappings:
        return mappings
    if any(expression_in(member(translator, key)) for key in ("mappings", *LEGACY_KEYS)):
        return []
    return [{"source": _named(a), "sink": _named(b)} for a, b in pairs_in(translator)]


def _named(side: Any) -> Any:
    if not isinstance(side, str):
        return side
    return {"path" if side.startswith(("$", "[")) else "name": side}


def _row_of(mapping: Any, source: Side, sink: Side) -> Row:
    return Row(source.label_in(member(mapping, "source")), sink.label_in(member(mapping, "sink")))


def _proposed(present: list[Any], source: Side, sink: Side) -> list[Row]:
    """Beside existing mappings a suggestion is off, as they may leave a column out on purpose."""
    rows = [_row_of(each, source, sink) for each in present]
    read, filled = [source.column(r.source) for r in rows], [sink.column(r.sink) for r in rows]
    left = [each for each in source.columns if each not in read]
    free = {each.name: each for each in sink.columns if each not in filled}
    matches = suggest([each.name for each in left], list(free))
    for column in left:
        row = Row(source.label_of(column), "", is_used=not present, mark="name")
        if match := matches.get(column.name):
            row.sink = sink.label_of(free[match.sink])
            row.mark = "guess" if match.is_guess else "name"
        elif sink.columns or sink.has_failed:
            row.is_used, row.mark = False, ""
        else:
            row.sink = f"Prop_{len(rows)}" if sink.is_numbered else sink.label_of(column)
        rows.append(row)
    return rows


def _posted(pane: Pane, proposed: list[Row]) -> list[Row]:
    marks = {(each.source, each.sink): each.mark for each in proposed}
    rows = []
    for n in takewhile(lambda n: f"source-{n}" in pane.request.POST, count()):
        pair = pane.posted(f"source-{n}"), pane.posted(f"sink-{n}")
        rows.append(Row(*pair, bool(pane.posted(f"use-{n}")), marks.get(pair, "")))
    return rows


def _mappings(rows: list[Row], present: list[Any], source: Side, sink: Side) -> list[Any]:
    mappings = []
    for n, row in enumerate(rows):
        if not row.is_used:
            continue
        old = present[n] if n < len(present) else {}
        was = _row_of(old, source, sink)
        if n < len(present) and (row.source, row.sink) == (was.source, was.sink):
            mappings.append(old)
            continue
        if not (row.source and row.sink):
            raise Refused(f"Row {n + 1} needs a source and a destination. Or untick it.")
        new: Json = dict(old) if isinstance(old, dict) else {}
        if row.source != was.source:
            put(new, "source", source.written(row.source, member(old, "source"), None))
        if row.sink != was.sink:
            put(new, "sink", sink.written(row.sink, member(old, "sink"), source.column(row.source)))
        mappings.append(new)
    targets = Counter(sink.label_in(member(each, "sink")) for each in mappings)
    if twice := [name for name, times in targets.items() if name and times > 1]:
        raise Refused(f"Two columns would both be written as '{twice[0]}'.")
    return mappings


def _patch(steps: Steps, written: Any, mappings: list[Any], source: Side, sink: Side) -> Patch:
    if written is None or isinstance(written, str) or expression_in(written):
        if not mappings:
            return {steps: None}
        more = {} if source.is_nested or sink.is_nested else CONVERSION
        new = {"type": "TabularTranslator", "mappings": mappings, **more}
        return {(*steps, key): value for key, value in new.items()}
    return {(*steps, "mappings"): mappings or None, **{(*steps, key): None for key in LEGACY_KEYS}}
