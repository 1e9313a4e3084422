"""The first step: which tables or files, and how the files are read."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django import forms

from factory.authoring.copy_data import rules, sniffing
from factory.authoring.copy_data.answers import BINARY, DELIMITED, Files, Table
from factory.authoring.copy_data.sniffing import Layout
from factory.authoring.copy_data.surveyor import Start
from factory.authoring.copy_data.templates import value
from factory.connectors.databases.names import Name
from factory.connectors.files.stores.base import Entry
from factory.connectors.inspection import Preview
from factory.definitions.base import Json
from factory.errors import Refused
from factory.expressions import to_text
from triggers.views.copy_data.step import Step, crumbs, tag

FORMATS = {
    DELIMITED: "Delimited text (CSV)",
    "Json": "JSON",
    "Parquet": "Parquet",
    "Avro": "Avro",
    "Orc": "ORC",
    "Excel": "Excel",
    BINARY: "As they are",
}
PICK, SHOWN, COMPARED = "from-pick", 500, 20
_ESCAPES = {'"': 'Doubled ("")', "\\": 'After a backslash (\\")'}


@dataclass(frozen=True)
class Row:
    value: str
    label: str
    is_ticked: bool = False
    entry: Entry | None = None

    @property
    def id(self) -> str:
        return tag(self.value)


class Source(Step):
    key, title = "source", "Source"
    preview: Preview | None = None
    places: list[Any]

    def build(self) -> None:
        self.rows: list[Row] = []
        self.end = self.ask_service("source")
        self.places = self._tables() if self.end.dialect else self._files()
        noun = "table" if self.end.dialect else "file"
        if len(self.places) > rules.MAX_ITEMS:
            raise Refused(f"Tick at most {rules.MAX_ITEMS} {noun}s for one pipeline.")
        place: Any = self._places.get(self.answer("from-look")) or next(iter(self.places), None)
        if self.places and not self.end.dialect and not self._format():
            self.warnings.append("No file matches yet, so nothing shows that the format is right.")
        elif place and self.is_shown:
            self.previewed = place
            self.preview = self.surveyor.rows(self.end, place)
        self.require(self.places, message=f"Tick at least one {noun}.")

    @property
    def cells(self) -> list[list[str | None]]:
        rows = self.preview.rows if self.preview else []
        return [[None if it is None else _text(it) for it in row] for row in rows]

    def _picks(self) -> list[str]:
        label = "Filter by name"
        search = forms.TextInput({"type": "search", "placeholder": label, "aria-label": label})
        field = forms.CharField(required=False, widget=search)
        self.filter: str = self.ask("from-filter", field) or ""
        self.suggested[PICK] = []
        picks = sorted(set(self.sheet.get(PICK, ())))
        # The ticks stay on the page, even if nothing can be listed.
        self.rows = [Row(each, each, True) for each in picks]
        return picks

    def _tables(self) -> list[Table]:
        picks, names = self._picks(), self.surveyor.tables(self.end.service)
        self._places: dict[str, Any] = {it.bracketed: Table(it.schema, it.name) for it in names}
        wanted = self.filter.casefold()
        found = [key for key, it in self._places.items() if wanted in str(it).casefold()]
        self.more = len(found) > SHOWN
        self.rows = [
            Row(key, str(self._places.get(key, key)), key in picks)
            for key in dict.fromkeys([*found[:SHOWN], *picks])
        ]
        for gone in (each for each in picks if each not in self._places):
            raise Refused(f"There is no table {Name.parse(gone)} any more. Untick it.")
        return [self._places[each] for each in picks]

    def _files(self) -> list[Files]:
        self.folder, self._places = self.answer("from-folder"), {}
        self.crumbs = crumbs(self.folder)
        ways = {"ticked": "The files that I tick", "folder": "All files in the open folder"}
        way = forms.ChoiceField(label="Copy", choices=ways, widget=forms.RadioSelect)
        self.is_folder = self.ask("from-way", way, "ticked") == "folder"
        picks, self.filter = [], ""
        if self.is_folder:
            field = forms.CharField(label="Whose names match", help_text="Such as orders_*.csv")
            wildcard = self.ask("from-wildcard", field, "*")
            places = [Files(self.folder, "", wildcard, self.tick("from-deep", "In subfolders too"))]
        else:
            picks = self._picks()
            places = [Files(*path.rpartition("/")[::2]) for path in picks]
            self._places = dict(zip(picks, places, strict=True))
        if self.is_shown:
            self._list(picks)
        if self.is_folder:
            self.require(wildcard)
            if "/" in wildcard:
                raise Refused("The pattern is for the names of files, and cannot hold a slash.")
        for refusal in (each for place in places for each in rules.of_path(self.end, place)):
            raise Refused(refusal)
        return places

    def _list(self, picks: list[str]) -> None:
        listing = self.surveyor.entries(self.end.service, self.folder, containing=self.filter)
        here = {it.path: Row(it.path, it.name, it.path in picks, it) for it in listing}
        self.rows = [*here.values(), *(row for row in self.rows if row.value not in here)]
        self.more = listing.more

    def _format(self) -> bool:
        """Says whether there is a file to look at."""
        most = COMPARED if self.is_shown else 1
        starts = [
            start
            for place in self.places[:most]
            for start in self.surveyor.starts(self.end, place, most)
        ]
        first = starts[0] if starts else Start(str(self.places[0]), b"", True, False)
        name = self.choose("from-format", "Format", FORMATS.items(), sniffing.format_of(first.path))
        self.require(name)
        options: Json = {}
        skipped = self._skipped_lines(first) if name == DELIMITED else 0
        if name == DELIMITED:
            options = self._layout(first, starts[1:], skipped)
        elif name == "Excel":
            field = forms.CharField(label="Sheet", required=False, help_text="Or else the first")
            sheet = self.ask("from-sheet", field)
            options = {"sheetName": value(sheet)} if sheet else {"sheetIndex": 0}
            options["firstRowAsHeader"] = self.tick("from-header", "First row is a header", True)
        if name in (DELIMITED, "Json") and self.tick("from-gzip", "Gzipped", first.is_gzip):
            options |= (
                {"compressionCodec": "gzip"}
                if name == DELIMITED
                else {"compression": {"type": "gzip"}}
            )
        self.end = replace(self.end, format=name, options=options, skipped_lines=skipped)
        return bool(starts)

    def _skipped_lines(self, first: Start) -> int:
        field = forms.IntegerField(
            label="Lines to skip", min_value=0, max_value=1000, help_text="Blank ones do not count"
        )
        skipped: int = self.ask("from-skip", field, "0")
        self.require(skipped is not None)
        if not skipped and (count := sniffing.title_lines(first.content)):
            self.warnings.append(
                f"A title or a note seems to stand above the table in {first.path}. "
                f"If so, set Lines to skip to {count}."
            )
        return skipped

    def _layout(self, first: Start, others: list[Start], skipped: int) -> Json:
        def layout_of(start: Start) -> Layout:
            return sniffing.layout_of(start.content, is_whole=start.is_whole, skipped=skipped)

        seen = layout_of(first)
        encodings = [(each, each) for each in sniffing.ENCODINGS]
        chosen = Layout(
            self.choose("from-delimiter", "Delimiter", sniffing.DELIMITERS.items(), seen.delimiter),
            self.choose("from-escape", "Quotes in a value", _ESCAPES.items(), seen.escape),
            self.tick("from-header", "First row is a header", seen.header),
            self.choose("from-encoding", "Encoding", encodings, seen.encoding),
        )
        self.require(chosen.delimiter, chosen.escape, chosen.encoding)
        if seen.encoding == chosen.encoding == sniffing.WESTERN:
            self.warnings.append("The file is not UTF-8. Check the accents in the preview.")
        if not (seen.header or chosen.header):
            self.warnings.append(
                "The first row is copied as data, as it has a number, a date or the same text "
                "twice. If it names the columns, tick First row is a header."
            )
        for other in others:
            if differs := seen.differences(layout_of(other)):
                self.warnings.append(
                    f"{other.path} seems to differ from {first.path} in its {differs}. "
                    "All are read in the same way."
                )
        options = {"columnDelimiter": chosen.delimiter, "quoteChar": '"'}
        options |= {"encodingName": chosen.encoding} if chosen.encoding != sniffing.UTF8 else {}
        return {**options, "escapeChar": chosen.escape, "firstRowAsHeader": chosen.header}


def _text(cell: Any) -> str:
    return f"{cell:%Y-%m-%d %H:%M:%S %Z}" if isinstance(cell, datetime) else to_text(cell)
