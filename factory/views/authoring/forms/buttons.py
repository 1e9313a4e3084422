"""What a form's buttons do to the document: rows, Key Vault, and a new variable."""

from collections.abc import Collection
from copy import deepcopy
from itertools import count
from typing import Any

from factory.definitions import documents
from factory.definitions.base import Json, member
from factory.definitions.shapes import Control, Setting
from factory.errors import Refused
from factory.views.authoring.forms.parts import Part
from factory.views.authoring.forms.places import find, is_typed, write
from factory.views.authoring.forms.sheet import Sheet

VARIABLE_TYPES = ("String", "Boolean", "Integer", "Array")
_CHANGED = "That was changed elsewhere. Look at it again."


def press(sheet: Sheet) -> None:
    """Do what was asked, after the sheet has saved its fields."""
    button, part = sheet.data.get("button"), sheet.named.get(sheet.data.get("at", ""))
    if not button:
        return
    if part and button == "add" and part.is_list:
        _add_row(sheet, part)
    elif part and button == "remove":
        _remove_row(sheet, part)
    elif part and button == "vault" and part.may_use_vault:
        store = {"referenceName": "", "type": "LinkedServiceReference"}
        sheet.put(part, {"type": "AzureKeyVaultSecret", "store": store, "secretName": ""})
    elif part and button == "no-vault" and is_typed(part.value, "azurekeyvaultsecret"):
        sheet.put(part, "" if part.is_kept else None)
    elif part and button == "variable" and part.is_variable:
        _add_variable(sheet, part)
    else:
        raise Refused(_CHANGED)


def _add_row(sheet: Sheet, part: Part) -> None:
    setting, rows = part.setting, find(sheet.subject.document, part.steps).value
    if not isinstance(rows, list | dict | None):
        raise Refused(_CHANGED)
    row = _new_row(setting, rows or ())
    if setting.control is Control.PAIRS:
        stem = str(part.steps[-1]).removesuffix("s")
        stem = stem if stem in ("parameter", "variable", "header") else "name"
        sheet.put(part, {**dict(rows or {}), _numbered(stem, rows or ()): row})
    else:
        sheet.put(part, [*(rows or ()), row])


def _new_row(setting: Setting, rows: Collection[Any]) -> Any:
    if not setting.columns:
        return next((choice for choice in setting.choices if choice not in rows), "")
    row: Json = {}
    is_case = any(column.control is Control.ACTIVITIES for column in setting.columns)
    for column in setting.columns:
        if not column.steps:
            return {} if column.control is Control.REFERENCE else ""
        if column.control is Control.ACTIVITIES:
            write(row, column.steps, [])
        elif is_case:
            taken = [str(find(each, column.steps).value) for each in rows]
            write(row, column.steps, _numbered("Case", taken))
        elif column.default is not None and (column.required or column.steps == ("type",)):
            write(row, column.steps, deepcopy(column.default))
        elif column.required and column.choices:
            write(row, column.steps, column.choices[0])
    return row


def _numbered(stem: str, taken: Collection[str]) -> str:
    used = {name.casefold() for name in taken}
    return next(f"{stem}{n}" for n in count(1) if f"{stem}{n}".casefold() not in used)


def _remove_row(sheet: Sheet, part: Part) -> None:
    row = next((row for row in part.rows if row.drawn == sheet.data.get("row")), None)
    rows = find(sheet.subject.document, part.steps).value
    if row is None or not isinstance(rows, list | dict) or len(rows) != len(part.rows):
        raise Refused(_CHANGED)
    index = part.rows.index(row)
    if isinstance(rows, dict):
        key = list(rows)[index]
        del rows[key]
        sheet.renames = [e for e in sheet.renames if e.field != row.cells[0].name]
    else:
        del rows[index]
    if not rows and not part.setting.required:
        sheet.put(part, None)


def _add_variable(sheet: Sheet, part: Part) -> None:
    name, kind = sheet.data.get("variable", "").strip(), sheet.data.get("variable-type")
    document = sheet.subject.document
    if not name or kind not in VARIABLE_TYPES or any(documents.storage_problems(name)):
        raise Refused("Give the variable a name and a type.")
    place = find(document, ("properties", "variables", name))
    if place.is_blocked:
        raise Refused("The pipeline's variables are not a JSON object. Mend that first.")
    if member(document, "properties", "variables", name) is not None:
        raise Refused(f"There is a variable named {place.steps[-1]} already.")
    write(document, place.steps, {"type": kind})
    sheet.put(part, name)
