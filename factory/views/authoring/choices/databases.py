"""Choosing a table or a stored procedure."""

import re
from typing import Any

from django.http import HttpResponse

from factory.connectors.databases.kinds import dialect_of
from factory.connectors.databases.names import ONE_PIECE, Name, unquoted
from factory.connectors.exploring import Procedure
from factory.definitions import kinds
from factory.definitions.base import Json, member
from factory.definitions.documents import Steps
from factory.errors import Refused
from factory.ui.json_patch import at
from factory.views.authoring.choices.pane import Pane
from factory.views.authoring.choices.patch import Patch, expression_in, literal
from factory.views.authoring.choices.subject import SETTINGS, End

SHOWN = 500
_WITHOUT_SCHEMA = (
    "azuremariadbtable",
    "mariadbtable",
    "mysqltable",
    "odbctable",
    "relationaltable",
)
_QUOTES = {"tsql": "[]", "mysql": "``"}


def tables(pane: Pane) -> HttpResponse | None:
    pane.template, pane.title = "names", "Choose a table"
    pane.subject.own(kinds.DATASET)
    end = pane.subject.service()
    if not pane.ask(end):
        return None
    found = pane.explorer.tables(end.document, pane.values.arguments(end))
    if name := _offer(pane, dict.fromkeys(found, ""), "tables"):
        return pane.write(_table_patch(pane, end, name), f"Chose {name}.")
    return None


def procedures(pane: Pane) -> HttpResponse | None:
    pane.template, pane.title = "names", "Choose a stored procedure"
    field, end = pane.subject.field, pane.subject.service()
    inside = field[len(pane.subject.activity) :]
    if not (inside and str(inside[-1]).lower().endswith("storedprocedurename")):
        raise Refused("Choose Browse beside the name of a stored procedure.")
    if not pane.ask(end):
        return None
    listed = pane.explorer.procedures(end.document, pane.values.arguments(end))
    found = {each.name: each for each in listed}
    notes = {name: ", ".join(p.name for p in each.parameters) for name, each in found.items()}
    if not (name := _offer(pane, notes, "stored procedures")):
        return None
    written = _spelled(name, pane.subject.service_type(end))
    patch, left_out = _parameters_patch(pane.subject.document, field[:-1], found[name])
    rest = f" These keep their defaults unless you add them: {', '.join(left_out)}."
    return pane.write({field: literal(written), **patch}, f"Chose {name}.{rest * bool(left_out)}")


def _offer(pane: Pane, notes: dict[Name, str], what: str) -> Name | None:
    """Lists them, and gives the one that was chosen."""
    wanted = pane.posted("filter")
    matching = [each for each in notes if wanted.casefold() in str(each).casefold()]
    pane.context |= {
        "names": [(each, notes[each]) for each in matching[:SHOWN]],
        "more": len(matching) > SHOWN,
        "filter": wanted,
        "what": what,
    }
    if not (chosen := pane.posted("choose")):
        return None
    if not (found := [each for each in notes if each.bracketed == chosen]):
        raise Refused(f"The database no longer has {chosen}.")
    return found[0]


def _spelled(name: Name, service_type: str) -> str:
    """In one piece. Studio brackets SQL Server's names, whatever they are."""
    opening, closing = tuple(_QUOTES.get(dialect_of(service_type) or "tsql", '""'))
    return ".".join(
        part
        if opening != "[" and re.fullmatch(r"\w+", part)
        else f"{opening}{part.replace(closing, closing * 2)}{closing}"
        for part in filter(None, (name.schema, name.name))
    )


def _table_patch(pane: Pane, end: End, name: Name) -> Patch:
    settings, service_type = end.get("typeProperties"), pane.subject.service_type(end)
    present = [key for key in ONE_PIECE if member(settings, key) is not None]
    asked = [key for key in ONE_PIECE if (key,) == pane.subject.field[-1:]]
    usual = ["tableName"] * (end.type.lower() in _WITHOUT_SCHEMA)
    if not member(settings, "table") and (keys := present + asked + usual):
        return {(*SETTINGS, keys[0]): literal(_spelled(name, service_type))}

    def part(text: str) -> str | None:
        is_misread = text != unquoted(text).strip() or (not name.schema and "." in text)
        return literal(_spelled(Name("", text), service_type) if is_misread else text) or None

    return {(*SETTINGS, "schema"): part(name.schema), (*SETTINGS, "table"): part(name.name)}


def _parameters_patch(document: Json, owner: Steps, chosen: Procedure) -> tuple[Patch, list[str]]:
    """And the parameters left to their defaults, which an empty row would replace with null."""
    steps = (*owner, "storedProcedureParameters")
    written: Any = at(document, steps)
    keys = written if isinstance(written, dict) and not expression_in(written) else ()
    unused = {key.removeprefix("@").casefold(): key for key in keys}
    patch: Patch = {}
    left_out = []
    for each in chosen.parameters:
        if each.is_table and str(owner[-1]).lower() == "sink":
            patch[*owner, "storedProcedureTableTypeParameterName"] = literal(each.name)
            patch[*owner, "sqlWriterTableType"] = literal(each.type)
        elif unused.pop(each.name.casefold(), None):
            continue
        elif each.has_default or each.is_table:
            left_out.append(each.name)
        else:
            patch[*steps, each.name] = {"type": each.type, "value": None}
    return patch | {(*steps, key): None for key in unused.values()}, left_out
