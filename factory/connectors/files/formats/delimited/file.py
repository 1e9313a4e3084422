"""One delimited file: its columns, the way in which DuckDB gets its rows, and what is wrong."""

import re
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path

from factory.connectors.errors import ConnectorError
from factory.connectors.files.formats.base import check_width, named_columns, wrong_encoding
from factory.connectors.files.formats.delimited.dialect import Dialect
from factory.connectors.files.formats.delimited.irregular import UntidyText
from factory.connectors.files.formats.delimited.plain_csv import BLANK, Respelling
from factory.connectors.files.formats.delimited.records import Record, records
from factory.connectors.files.formats.delimited.regular import tidy_query
from factory.connectors.files.stores.base import CHUNK
from factory.connectors.rows.base import Column, Reject, Rows
from factory.connectors.rows.workspace import Workspace

_UNDECODED = re.compile("[\udc80-\udcff]")
_USUAL_DELIMITERS = (";", "\t", "|", ",")
_SKIP_TITLE = "If a title stands above the header, set skipLineCount."


@dataclass
class DelimitedFile:
    file: Path  # in UTF-8
    origin: str
    dialect: Dialect
    skip: int
    has_header: bool
    workspace: Workspace
    columns: list[Column] = field(default_factory=list)
    advice: str = ""
    _start: int = 1  # the line at which the data starts
    # The line of each row, as far as anyone has asked.
    _lines: "array[int]" = field(default_factory=lambda: array("q"))

    def rows(self, unnamed: Callable[[int], list[Column]]) -> Rows | None:
        filled = (n for n, line in enumerate(self._spelling.lines(), 1) if line[0] != BLANK)
        if (start := next(islice(filled, self.skip, None), None)) is None:
            return None
        first = next(records(self._spelling, start))
        where = f"{self.origin}, line {first.line}"
        self._check_start(first, where)
        if self.has_header:
            self.columns, self._start = self._header(self._names(first), where), first.next_line
        else:
            self.columns, self._start = unnamed(len(first.cells)), first.line
        self._look_for_empty_rows()
        width = len(self.columns)
        query = tidy_query(
            self.file, self.dialect, first, width, self.workspace, has_header=self.has_header
        )
        return Rows(query, self.columns, self.origin, place=self._place, reread=self._reread)

    @cached_property
    def _spelling(self) -> Respelling:
        return Respelling(self.file, self.origin, self.dialect)

    def _cells(self, record: Record) -> list[str]:
        return list(map(self._spelling.restored, record.cells))

    def _names(self, header: Record) -> list[str]:
        cells = self._cells(header)
        if not header.is_padded:
            return cells
        alone = UntidyText(self._spelling, [header.text], len(cells), self.workspace)
        [names] = self.workspace.db.execute(alone.query).fetchall()
        return [name or cell for name, cell in zip(names, cells, strict=True)]

    def _header(self, names: list[str], where: str) -> list[Column]:
        # With one name only, it is more likely a title.
        if len(names) > 2 and all(names[:-1]) and not names[-1]:
            names = names[:-1]
            self.workspace.warn(f"{where} ends with a delimiter, which Azure would refuse.")
        if len(names) > 1 and all(name.startswith(" ") for name in names[1:]):
            self.workspace.warn(
                f"{self.origin} has a space after each delimiter, which stays part of the text. "
                f"To drop it, set columnDelimiter to '{self.dialect.delimiter} '."
            )
        return named_columns(names, where, _SKIP_TITLE)

    def _check_start(self, first: Record, where: str) -> None:
        text = "".join(self._cells(first))
        if _UNDECODED.search(text) or "\0" in text:
            raise _undecoded(where)
        check_width(len(first.cells), where)
        if text.lower().startswith("sep=") and len(text) <= 5:
            message = f"{where} is Excel's note of the delimiter. Set skipLineCount to 1."
            raise ConnectorError(message, "DelimitedTextBadDataDetected")
        other = next((mark for mark in _USUAL_DELIMITERS if mark in text), self.dialect.delimiter)
        if len(first.cells) == 1 and other != self.dialect.delimiter:
            self.advice = (
                f" Line {first.line} has no {self.dialect.delimiter!r}, the dataset's "
                f"columnDelimiter, but it has {other!r}."
            )
            # An unusual delimiter is how people ask for whole lines.
            if self.has_header and self.dialect.delimiter in _USUAL_DELIMITERS:
                raise ConnectorError(
                    f"{where}: the header is one column.{self.advice} Set columnDelimiter to "
                    f"match the file. {_SKIP_TITLE}",
                    "DelimitedTextIncorrectColumnDelimiter",
                )
            self.workspace.warn(f"{self.origin} was read as one column.{self.advice}")
        if first.fault:
            raise self._fault(first)

    def _look_for_empty_rows(self) -> None:
        with self.file.open("rb") as file:
            start = file.read(CHUNK)
        empty = self.dialect.delimiter.encode() * (len(self.columns) - 1)
        if empty and any(b"\n" + empty + end in start + b"\n" for end in (b"\r", b"\n")):
            self.workspace.warn(
                f"{self.origin} has rows of nothing but delimiters. They were read as rows "
                "of nulls, as Data Factory reads them."
            )

    def _reread(self, reject: Reject) -> Rows:
        spelling, width = self._spelling, len(self.columns)
        text = UntidyText(spelling, spelling.lines(self._start), width, self.workspace)
        if not text.is_sound():
            text.file.unlink()
            text = UntidyText(spelling, self._without_bad_rows(reject), width, self.workspace)
        return Rows(text.query, self.columns, self.origin, place=self._place)

    def _without_bad_rows(self, reject: Reject) -> Iterator[str]:
        for record in records(self._spelling, self._start):
            if _UNDECODED.search(record.text):
                raise _undecoded(f"{self.origin}, line {record.line}")
            if self._is_bad(record):
                reject(self._fault(record), self._cells(record))
            elif (spare := len(record.cells) - len(self.columns)) > 0:
                # DuckDB passes over empty cells at the end only if they are null.
                yield record.text.rsplit(",", spare)[0] + "\n"
            else:
                yield record.text

    def _is_bad(self, record: Record) -> bool:
        spare = record.cells[len(self.columns) :]
        return bool(record.fault or set(spare).difference([""], self._spelling.nulls))

    def _fault(self, record: Record) -> ConnectorError:
        where = f"{self.origin}, line {record.line}"
        found, width = len(record.cells), len(self.columns)
        if record.fault:
            column, reason = record.fault
            name = f"'{self.columns[column - 1].name}'" if column <= width else column
            return ConnectorError(
                f"{where}, column {name}: the value {reason}. The dataset's quoteChar is "
                f"{self.dialect.quote} and its escapeChar is {self.dialect.escape or 'empty'}."
                f"{self.advice}",
                "DelimitedTextBadDataDetected",
            )
        return ConnectorError(
            f"{where}, column {width + 1}: the row has {found} columns, but the first has {width}."
            f"{self.advice} A value that holds the delimiter needs quotes. {_SKIP_TITLE}",
            "DelimitedTextMoreColumnsThanDefined",
        )

    def _place(self, number: int) -> str:
        self._lines.extend(islice(self._unplaced, max(number - len(self._lines), 0)))
        return f"line {self._lines[number - 1]}" if number <= len(self._lines) else f"row {number}"

    @cached_property
    def _unplaced(self) -> Iterator[int]:
        return (row.line for row in records(self._spelling, self._start) if not self._is_bad(row))


def _undecoded(where: str) -> ConnectorError:
    return wrong_encoding(where, "utf-8", "it holds bytes that are no characters")
