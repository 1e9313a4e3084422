"""Delimited text of any dialect, row by row. It reads what DuckDB cannot, and says what is wrong.

Python's csv module takes only a delimiter of one character and the usual line ends, drops an
escape that protects nothing, and does not tell a quoted value from a null.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from factory.connectors.errors import ConnectorError
from factory.connectors.files.formats.base import wrong_encoding
from factory.connectors.files.formats.delimited.dialect import Dialect
from factory.connectors.rows.workspace import MAX_ROW_BYTES

BLOCK = 64 * 1024
_UNDECODED = re.compile("[\udc80-\udcff]")

# Its number, its text and its end.
Line = tuple[int, str, str]


class Fault(NamedTuple):
    column: int  # from 1
    reason: str


class Record(NamedTuple):
    line: int
    last_line: int
    cells: list[str | None]
    fault: Fault | None = None  # in its quotes


class Reader:
    def __init__(self, file: Path, origin: str, dialect: Dialect) -> None:
        self.file = file  # in UTF-8
        self.origin = origin
        self.dialect = dialect
        delimiter, quote = re.escape(dialect.delimiter), re.escape(dialect.quote)
        escape = re.escape(dialect.escape) if dialect.has_escape else ""
        # What an escape protects: a quote, or where there are none a delimiter, and itself.
        protected = f"{escape}({quote or delimiter}|{escape})" if escape else "(?!)()"
        space = f"(?:(?!{delimiter}) )"
        if quote:
            self._opening = re.compile(f"{space}?{quote}")
            self._inside = re.compile(
                f"(?:[^{quote}{escape}]+|{protected}|{quote * 2}|[^{quote}])*"
            )
            self._closing = re.compile(f"{quote}{space}*(?=\\Z|{delimiter})")
            self._unescaped = partial(re.compile(f"{protected}|{quote}({quote})").sub, r"\1\2")
        else:
            self._bare = re.compile(f"(?:{protected}|(?!{delimiter}).)*", re.DOTALL)
            self._unescaped = partial(re.compile(protected).sub, r"\1")

    def first_line(self, skip: int) -> int | None:
        """The number of the first line to read. Blank lines are not counted as skipped."""
        filled = (number for number, text, _ in self._lines() if not self._is_blank(text))
        return next((number for count, number in enumerate(filled) if count == skip), None)

    def records(self, start: int, nulls: tuple[str, ...] = ()) -> Iterator[Record]:
        """The rows from the line `start` on. Blank lines are none."""
        dialect = self.dialect
        special = dialect.quote or (dialect.escape if dialect.has_escape else "")
        parse = self._quoted if dialect.quote else self._escaped
        lines = dropwhile(lambda line: line[0] < start, self._lines())
        for line in lines:
            number, text, _ = line
            self._check(number, text)
            if special and special in text:
                yield parse(line, lines, nulls)
            elif not self._is_blank(text):
                cells = text.split(dialect.delimiter)
                yield Record(number, number, [None if each in nulls else each for each in cells])

    def _quoted(self, line: Line, lines: Iterator[Line], nulls: tuple[str, ...]) -> Record:
        first, delimiter = line[0], self.dialect.delimiter
        cells: list[str | None] = []
        at = size = 0
        while at <= len(text := line[1]):
            # The cells before the next quote, all at once.
            quote = text.find(self.dialect.quote, at)
            plain = text[at : quote if quote >= 0 else None].split(delimiter)
            at = quote - len(plain.pop()) if quote >= 0 else len(text) + 1
            cells += [None if each in nulls else each for each in plain]
            if quote < 0:
                break
            if not (opening := self._opening.match(text, at)):
                end = found if (found := text.find(delimiter, at)) >= 0 else len(text)
                cells.append(None if text[at:end] in nulls else text[at:end])
                at = end + len(delimiter)
                continue
            pieces, at = [], opening.end()
            while (end := _end(self._inside, line[1], at)) == len(line[1]):
                pieces += [self._value(line[1][at:]), line[2]]
                if (size := size + len(line[1]) + 1) > MAX_ROW_BYTES:
                    raise self._too_long(first)
                if not (following := next(lines, None)):
                    fault = Fault(len(cells) + 1, "opens a quote that is never closed")
                    return Record(first, line[0], [*cells, "".join(pieces[:-1])], fault)
                line, at = following, 0
                self._check(line[0], line[1])
            cells.append("".join([*pieces, self._value(line[1][at:end])]))
            if not (closing := self._closing.match(line[1], end)):
                fault = Fault(len(cells), "has text after its closing quote")
                rest, *others = line[1][end + 1 :].split(delimiter)
                return Record(first, line[0], [*cells[:-1], f"{cells[-1]}{rest}", *others], fault)
            at = closing.end() + len(delimiter)
        return Record(first, line[0], cells)

    def _value(self, inside: str) -> str:
        is_plain = self.dialect.quote not in inside and (self.dialect.escape or "\0") not in inside
        return inside if is_plain else self._unescaped(inside)

    def _escaped(self, line: Line, lines: Iterator[Line], nulls: tuple[str, ...]) -> Record:
        number, text, _ = line
        cells, at = [], 0
        while at <= len(text):
            written = text[at : _end(self._bare, text, at)]
            cells.append(None if written in nulls else self._unescaped(written))
            at += len(written) + len(self.dialect.delimiter)
        return Record(number, number, cells)

    def _is_blank(self, text: str) -> bool:
        return not text.strip(" ") and self.dialect.delimiter not in text

    def _check(self, number: int, text: str) -> None:
        if not text.isascii() and _UNDECODED.search(text):
            raise undecoded(f"{self.origin}, line {number}")

    def _lines(self) -> Iterator[Line]:
        row_end = self.dialect.row_end
        # A CR at the very end of what has been read may be half of a CRLF.
        ends = re.compile(f"({re.escape(row_end)})" if row_end else r"(\r\n|\n|\r(?!\Z))")
        number, rest = 1, ""
        with self.file.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            while more := file.read(max(BLOCK, len(rest))):
                *parts, rest = ends.split(rest + more)
                for text, end in zip(parts[::2], parts[1::2], strict=True):
                    if len(text) > MAX_ROW_BYTES:
                        raise self._too_long(number)
                    yield number, text, end
                    number += 1
                if len(rest) > MAX_ROW_BYTES:
                    raise self._too_long(number)
        if rest.strip("\r\n"):
            yield number, rest if row_end else rest.removesuffix("\r"), ""

    def _too_long(self, line: int) -> ConnectorError:
        return ConnectorError(
            f"{self.origin}, line {line}: the row is longer than 16 MB. Check the dataset's "
            "rowDelimiter, and look for a quote that is never closed.",
            "DelimitedTextBadDataDetected",
        )


def undecoded(where: str) -> ConnectorError:
    return wrong_encoding(where, "utf-8", "it holds bytes that are no characters")


def _end(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    assert found, "the pattern matches the empty text"
    return found.end()
