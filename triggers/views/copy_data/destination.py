"""The second step: where each table or file goes, and how it is written."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from django import forms

from factory.authoring.copy_data import datasets, rules
from factory.authoring.copy_data.answers import (
    BINARY,
    DELIMITED,
    EXTENSIONS,
    Answers,
    End,
    Files,
    Item,
    Table,
    Write,
)
from factory.authoring.copy_data.surveyor import Description
from factory.connectors.errors import PathNotFound
from factory.errors import Refused
from triggers.views.copy_data.source import FORMATS, Source
from triggers.views.copy_data.step import Step, crumbs, tag

WRITES = {
    Write.APPEND: ("Append", "Add the rows to those that are there"),
    Write.REPLACE: ("Replace", "Delete the rows that are there first"),
    Write.UPSERT: ("Upsert", "Update rows with the same key, and add the rest"),
}
_DEFAULT_SCHEMAS = {"tsql": "dbo", "postgres": "public", "snowflake": "PUBLIC"}
_CSV = {"columnDelimiter": ",", "quoteChar": '"', "escapeChar": '"', "firstRowAsHeader": True}


@dataclass
class Row:
    item: Item
    fields: dict[str, forms.BoundField]


class Destination(Step):
    key, title = "destination", "Destination"
    before: Source

    def build(self) -> None:
        self.rows: list[Row] = []
        self.end, self.source, self.write = self.ask_service("sink"), self.before.end, Write.APPEND
        if self.end.dialect:
            self._tables()
        else:
            self._files()
        items = tuple(row.item for row in self.rows)
        self.require(self.is_valid())
        self.answers = Answers("", self.source, self.end, items, self.write)
        self.refusals += list(dict.fromkeys(rules.of_destinations(self.answers)))

    @cached_property
    def described(self) -> list[Description]:
        return self.surveyor.describe(self.before.end, self.before.places)

    def _tables(self) -> None:
        if self.source.format == BINARY:
            raise Refused("To copy files into tables, go back and choose their format.")
        has_keys = self.source.dialect and all(each.keys for each in self.described)
        self.writes = [(each.value, *WRITES[each]) for each in rules.writes(self.end)]
        is_upsert = has_keys and Write.UPSERT in rules.writes(self.end)
        options = [each[:2] for each in self.writes]
        chosen = self.choose("to-write", "Rows", options, "upsert" if is_upsert else "append")
        self.require(chosen, message="Choose how the rows are written.")
        self.write = Write(chosen)
        existing = {str(each).casefold() for each in self.surveyor.tables(self.end.service)}
        has_schemas = datasets.has_schemas(self.end)
        described = self.described if self.write is Write.UPSERT else []
        for number, place in enumerate(self.before.places):
            fields: dict[str, forms.BoundField] = {}
            schema = _DEFAULT_SCHEMAS.get(self.end.dialect, "") if has_schemas else ""
            if isinstance(place, Table) and self.source.dialect == self.end.dialect:
                schema = place.schema or schema
            if has_schemas:
                field = _name_field(f"Schema for {place}", required=bool(schema))
                schema = self._ask_for(place, fields, "schema", field, schema)
            name = self._ask_for(
                place, fields, "name", _name_field(f"Table for {place}"), _stem(place)
            )
            table = Table(schema or "", name or "")
            keys = self._keys(place, fields, described[number]) if described else ()
            item = Item(place, table, keys, sink_exists=str(table).casefold() in existing)
            self.rows.append(Row(item, fields))

    def _keys(
        self, place: Table | Files, fields: dict[str, Any], described: Description
    ) -> tuple[str, ...]:
        field = forms.MultipleChoiceField(
            label=f"Key columns of {place}",
            choices=[(column.name, column.name) for column in described.columns],
            widget=forms.CheckboxSelectMultiple,
            required=False,
        )
        return tuple(self._ask_for(place, fields, "key", field, described.keys) or ())

    def _files(self) -> None:
        is_files = not self.source.dialect
        names = [BINARY] * is_files + [*EXTENSIONS] * (self.source.format != BINARY)
        name = self.choose("to-format", "Format", [(n, FORMATS[n]) for n in names], names[0])
        field = forms.CharField(
            label="Folder", required=False, help_text="Open one below, or type a new one."
        )
        folder = (self.ask("to-folder", field) or "").strip("/")
        self.folder, self.crumbs, self.folders = folder, crumbs(folder), []
        if self.is_shown:
            with suppress(PathNotFound):
                entries = self.surveyor.entries(self.end.service, folder)
                self.folders = [each for each in entries if each.is_folder]
        self.require(name, message="Choose a format.")
        self.end = replace(self.end, format=name, options=_CSV if name == DELIMITED else {})
        if name == BINARY:
            self.source = End(self.source.service, self.source.service_type, BINARY)
        for place in self.before.places:
            fields: dict[str, forms.BoundField] = {}
            file = ""
            if place.name:
                stem = str(place).replace("/", "_") if isinstance(place, Table) else _stem(place)
                file = place.name if name == BINARY else stem + EXTENSIONS[name]
                # A name that was typed for another format would have the wrong extension.
                field = _name_field(f"File for {place}")
                file = self._ask_for((place, name), fields, "name", field, file) or ""
            self.rows.append(Row(Item(place, Files(folder, file)), fields))
        if datasets.container_key(self.end):
            self.require(folder, message="Choose a container, or a folder in one.")

    def _ask_for(
        self, owner: object, fields: dict[str, Any], part: str, field: forms.Field, suggestion: Any
    ) -> Any:
        value = self.ask(name := f"to-{part}-{tag(owner)}", field, suggestion)
        fields[part] = self[name]
        return value


def _name_field(label: str, *, required: bool = True) -> forms.CharField:
    widget = forms.TextInput({"aria-label": label, "spellcheck": "false"})
    return forms.CharField(label=label, max_length=255, required=required, widget=widget)


def _stem(place: Table | Files) -> str:
    if isinstance(place, Table):
        return place.name
    name = place.name.removesuffix(".gz")
    return PurePosixPath(name).stem if name else place.folder.rpartition("/")[2]
