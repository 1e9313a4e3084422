"""Known values, written in random dialects and untidy ways, are read back exactly."""

import random
from types import SimpleNamespace

import pytest

from factory.connectors.errors import ConnectorError
from factory.connectors.files.formats.delimited import file as delimited_file
from factory.connectors.files.formats.delimited import records
from factory.connectors.files.formats.delimited.format import DelimitedText
from factory.connectors.rows.mapping import Target
from factory.connectors.rows.shape import Shaper
from factory.connectors.rows.sources import Part
from factory.connectors.rows.translator import Translator
from factory.connectors.rows.workspace import open_workspace

LETTERS = ["007", "é", "東", " ", ",", '"', "'", "\\", "-", "\x1f", "\ufdd0", "\r", "\n", "\r\n"]


class RandomFile:
    def __init__(self, chance):
        self.chance = chance
        self.delimiter = chance.choice([",", ",", ";", "\t", "||", "§", "<next>"])
        self.quote = chance.choice(['"', '"', "'", "«"])
        self.escape = chance.choice(["\\", "^", self.quote])
        self.null = chance.choice(["", "", "NULL", "0"])
        self.row_end = chance.choice(["", "", "", "~", "#\n"])
        self.ends = chance.choice([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
        self.letters = chance.sample([*LETTERS, self.delimiter, self.quote, self.row_end], 5)
        self.untidiness = chance.choice([0, 0.3])
        self.text, self.rows, self.places, self.bad_places = "", [], [], []
        self._add(self.delimiter.join("abc"))
        for _ in range(12):
            self._add_row()

    @property
    def properties(self):
        return {
            "columnDelimiter": self.delimiter,
            "quoteChar": self.quote,
            "escapeChar": self.escape,
            "nullValue": self.null,
            "rowDelimiter": self.row_end,
            "firstRowAsHeader": True,
        }

    def _add_row(self):
        row = ["x", self._value(), self._value()]
        cells = list(map(self._written, row))
        if self._slips():
            self._add("")
        if self._slips():
            self.bad_places.append(self._place())
            broken = f"{self.quote}5{self.quote} pipe{self.quote}"
            self._add(self.delimiter.join([*cells, self.chance.choice(["extra", broken])]))
        if self._slips():
            cells, row = cells[:2], [*row[:2], None]
        elif self._slips():
            cells += [""] * self.chance.randint(1, 2)
        self.rows.append(tuple(row))
        self.places.append(self._place())
        self._add(self.delimiter.join(cells))

    def _value(self):
        text = "".join(self.chance.choices(self.letters, k=self.chance.randrange(5)))
        return self.chance.choice([text, text, self.null, None])

    def _written(self, value):
        if value is None:
            return self.null
        marks = self.delimiter + self.quote + self.row_end + "\r\n"
        if value != self.null and not set(value) & set(marks) and self.chance.random() < 0.5:
            return value
        for mark in dict.fromkeys([self.escape, self.quote]):
            value = value.replace(mark, self.escape + mark)
        return self.quote + value + self.quote

    def _slips(self):
        return self.chance.random() < self.untidiness

    def _add(self, line):
        self.text += line + (self.row_end or self.chance.choice(self.ends))

    def _place(self):
        if self.row_end:
            return f"line {self.text.count(self.row_end) + 1}"
        return f"line {len(self.text.encode().splitlines()) + 1}"


def read(sample, workspace):
    """The rows, their places, and the places of those that were skipped."""
    (file := workspace.file()).write_bytes(sample.text.encode())
    part = Part(lambda: DelimitedText(sample.properties, {}, []).read(file, "a.csv", workspace))
    skipped = []

    def skip(error, values):
        skipped.append(error.message.split(", ")[1])

    def take(rows):
        found = workspace.db.execute(rows.query).fetchall()
        return found, [rows.place(n + 1) for n in range(len(found))]

    return *Shaper(workspace, Translator(), Target(), skip).deliver(part, take), skipped


@pytest.mark.parametrize("block", [1, 7, records.BLOCK])
def test_values_and_their_lines_are_read_back_exactly(block, monkeypatch):
    monkeypatch.setattr(records, "BLOCK", block)
    chance = random.Random(block)
    with open_workspace() as workspace:
        for _ in range(60):
            sample = RandomFile(chance)
            expected = (sample.rows, sample.places, sample.bad_places)
            assert read(sample, workspace) == expected, (sample.properties, sample.text)


def test_both_readers_make_the_same_of_any_text(monkeypatch):
    def outcome(sample):
        try:
            return read(sample, workspace)
        except ConnectorError as error:
            return error.message

    chance = random.Random(1)
    pieces = ["a", "b", ",", ",", '"', '""', '"x"', '" "', " ", "\\", "\n", "\r\n"]
    with open_workspace() as workspace:
        for _ in range(150):
            header = chance.choice(["a", "a,b", '"a","b"', '"a""",b', 'a, "b" ', 'a\\,"b\\\\"'])
            properties = {"firstRowAsHeader": True, "escapeChar": chance.choice(["\\", '"'])}
            body = "".join(chance.choices(pieces, k=chance.randrange(9)))
            sample = SimpleNamespace(text=f"{header}\n{body}", properties=properties)
            usual = outcome(sample)
            with monkeypatch.context() as patch:
                patch.setattr(delimited_file, "tidy_query", lambda *given, **named: "")
                assert usual == outcome(sample), sample
