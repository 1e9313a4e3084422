"""Reading one delimited file: through DuckDB if it can, and else line by line."""

import re
import shutil
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from factory.connectors.errors import ConnectorError
from factory.connectors.formats.base import check_width, named_columns, wrong_encoding
from factory.connectors.formats.dialect import Dialect, Record, TooLong
from factory.connectors.stores.base import CHUNK
from factory.connectors.tables import Column, Reject, Rows
from factory.connectors.workspace import MAX_ROW_BYTES, Workspace, literal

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
    # The line of each row, as far as anyone has asked.
    _lines: "array[int]" = field(default_factory=lambda: array("q"))
    _unplaced: Iterator[Record] | None = None

    def rows(self, unnamed: Callable[[int], list[Column]]) -> Rows | None:
        first = next(self._records(), None)
        if first is None:
            return None
        where = f"{self.origin}, line {first.line}"
        self._check_start(first, where)
        names = [self.dialect.nulls[0] if cell is None else cell for cell in first.cells]
        self.columns = self._header(names, where) if self.has_header else unnamed(len(names))
        query = self._query(first.line)
        return Rows(query, self.columns, self.origin, place=self._place, reread=self._reread)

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
        text = "".join(cell or "" for cell in first.cells)
        if _UNDECODED.search(text) or "\0" in text:
            raise wrong_encoding(where, "utf-8", "it holds bytes that are no characters")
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

    def _query(self, first_line: int) -> str:
        dialect, escape = self.dialect, self._escape()
        is_narrow = len(self.columns) == 1
        if (
            escape is None
            or dialect.row_end
            or len(dialect.delimiter.encode()) > 4
            or not (dialect.quote + escape).isascii()
            or (is_narrow and dialect.nulls != ("",))
        ):
            return ""
        columns = ", ".join(f"c{n}: 'VARCHAR'" for n in range(len(self.columns)))
        return (
            f"SELECT * FROM read_csv({literal(self._from_line(first_line))}, auto_detect = false, "
            f"header = {self.has_header}, columns = {{{columns}}}, compression = 'none', "
            f"delim = {literal(dialect.delimiter)}, quote = {literal(dialect.quote)}, "
            f"escape = {literal(escape)}, nullstr = [{', '.join(map(literal, dialect.nulls))}], "
            "allow_quoted_nulls = false, strict_mode = true, hive_partitioning = false)"
            # With one column, DuckDB takes a blank line for a row.
            + (" WHERE c0 = '' OR trim(c0, ' ') <> ''" if is_narrow else "")
        )

    def _escape(self) -> str | None:
        """The escape with which DuckDB reads this file exactly, if there is one.

        It drops an escape that protects nothing, and takes doubled quotes only without one.
        """
        quote, escape = self.dialect.quote, self.dialect.escape
        mark = escape.encode() if escape != quote else b""
        pair = re.compile(re.escape(mark) + b"(.)", re.DOTALL)
        followers: set[bytes] = set()
        with self.file.open("rb") as file:
            self._look_for_empty_rows(file.read(CHUNK))
            file.seek(0)
            while mark and (chunk := file.read(CHUNK) + file.readline(MAX_ROW_BYTES)):
                if mark in chunk:
                    followers.update(pair.findall(chunk))
        protected = followers & {mark, (quote or self.dialect.delimiter).encode()[:1]}
        if not protected:
            return quote
        return escape if quote and protected == followers else None

    def _look_for_empty_rows(self, start: bytes) -> None:
        empty = self.dialect.delimiter.encode() * (len(self.columns) - 1)
        if empty and any(b"\n" + empty + end in start + b"\n" for end in (b"\r", b"\n")):
            self.workspace.warn(
                f"{self.origin} has rows of nothing but delimiters. They were read as rows "
                "of nulls, as Data Factory reads them."
            )

    def _from_line(self, line: int) -> Path:
        """DuckDB has its own way of counting lines to skip, so it gets a file without them."""
        if line == 1:
            return self.file
        rest = self.workspace.file()
        with (
            self.file.open(encoding="latin-1", newline="") as source,
            rest.open("w", encoding="latin-1", newline="") as target,
        ):
            next(islice(source, line - 2, None))
            shutil.copyfileobj(source, target, CHUNK)
        return rest

    def _reread(self, reject: Reject) -> Rows:
        width, lines = len(self.columns), array("q")

        def sound() -> Iterator[list[str | None]]:
            for record in self._data():
                if any(cell and _UNDECODED.search(cell) for cell in record.cells):
                    where = f"{self.origin}, line {record.line}"
                    raise wrong_encoding(where, "utf-8", "it holds bytes that are no characters")
                if record.fault or any(record.cells[width:]):
                    reject(self._fault(record), record.cells)
                else:
                    lines.append(record.line)
                    yield record.cells[:width]

        rows = self.workspace.hold(self.columns, sound(), self.origin, self.workspace.file())
        return replace(rows, place=lambda number: f"line {lines[number - 1]}")

    def _fault(self, record: Record) -> ConnectorError:
        where, found = f"{self.origin}, line {record.line}", len(record.cells)
        if record.fault:
            name = f"'{self.columns[found - 1].name}'" if found <= len(self.columns) else found
            return ConnectorError(
                f"{where}, column {name}: the value {record.fault}. The dataset's quoteChar is "
                f"{self.dialect.quote} and its escapeChar is {self.dialect.escape or 'empty'}."
                f"{self.advice}",
                "DelimitedTextBadDataDetected",
            )
        width = len(self.columns)
        return ConnectorError(
            f"{where}, column {width + 1}: the row has {found} columns, but the first has {width}."
            f"{self.advice} A value that holds the delimiter needs quotes. {_SKIP_TITLE}",
            "DelimitedTextMoreColumnsThanDefined",
        )

    def _place(self, number: int) -> str:
        self._unplaced = self._unplaced or self._data()
        wanted = max(number - len(self._lines), 0)
        self._lines.extend(record.line for record in islice(self._unplaced, wanted))
        return f"line {self._lines[number - 1]}" if number <= len(self._lines) else f"row {number}"

    def _data(self) -> Iterator[Record]:
        return islice(self._records(), int(self.has_header), None)

    def _records(self) -> Iterator[Record]:
        try:
            yield from self.dialect.records(self.file, self.skip)
        except TooLong as error:
            raise ConnectorError(
                f"{self.origin}, line {error}: the row is longer than 16 MB. Check the dataset's "
                "rowDelimiter, and look for a quote that is never closed.",
                "DelimitedTextBadDataDetected",
            ) from None
