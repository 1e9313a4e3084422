"""Data Factory's dialect of delimited text, for the lines that DuckDB does not read for us.

That is the header, the search for a bad row's line, and files that DuckDB refuses, such as
those with mixed line ends. Python's csv module cannot tell an empty field from a quoted one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import IO, NamedTuple

from factory.connectors.stores.base import CHUNK
from factory.connectors.workspace import MAX_ROW_BYTES

Lines = Iterator[tuple[int, str]]


class Record(NamedTuple):
    line: int
    cells: list[str | None]
    fault: str = ""


class TooLong(Exception):
    """Its argument is the line's number."""


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str
    escape: str
    row_end: str  # empty for any of CRLF, CR and LF
    nulls: tuple[str, ...]

    def records(self, file: Path, skip: int = 0) -> Iterator[Record]:
        """The records after `skip` lines. Blank lines do not count."""
        with file.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as text:
            lines = self._lines(text)
            for number, line in lines:
                content = self._without_end(line)
                if not content.strip(" "):
                    continue
                if skip:
                    skip -= 1
                elif (self.quote or self.escape or "\n") in content:
                    yield self._split(number, line, lines)
                else:
                    cells = content.split(self.delimiter)
                    yield Record(number, [None if each in self.nulls else each for each in cells])

    def _lines(self, text: IO[str]) -> Lines:
        numbers, rest = count(1), ""
        while piece := text.read(CHUNK) if self.row_end else text.readline(MAX_ROW_BYTES + 1):
            lines = [piece]
            if self.row_end:
                *whole, rest = (rest + piece).split(self.row_end)
                lines = [line + self.row_end for line in whole]
            if max(len(rest), len(piece)) > MAX_ROW_BYTES:
                raise TooLong(next(numbers))
            for line in lines:
                yield next(numbers), line
        if rest.strip("\r\n"):
            yield next(numbers), rest

    def _without_end(self, line: str) -> str:
        return line.removesuffix(self.row_end) if self.row_end else line.rstrip("\r\n")

    def _split(self, number: int, line: str, lines: Lines) -> Record:
        cells: list[str | None] = []
        at = 0
        while True:
            if self.quote and (opening := self._opening.match(line, at)):
                value, line, at = self._quoted(number, line, opening.end(), lines)
                cells.append(self._escaped.sub(lambda pair: pair[0][-1], value))
                if not line:
                    return Record(number, cells, "opens a quote that is never closed")
            else:
                value = _match(self._bare, line, at)[0]
                at += len(value)
                plain = value if self.quote else self._escaped.sub(r"\1", value)
                cells.append(None if value in self.nulls else plain)
            if not line.startswith(self.delimiter, at):
                rest = self._without_end(line[at:])
                return Record(number, cells, "has text after its closing quote" if rest else "")
            at += len(self.delimiter)

    def _quoted(self, number: int, line: str, at: int, lines: Lines) -> tuple[str, str, int]:
        """The value, the line on which it closes (empty if none), and where that line goes on."""
        parts, size = [], 0
        while line:
            inside = _match(self._inside, line, at)
            parts.append(inside[1])
            if inside[2]:
                return "".join(parts), line, inside.end()
            if (size := size + len(line)) > MAX_ROW_BYTES:
                raise TooLong(number)
            line, at = next(lines, (0, ""))[1], 0
        return "".join(parts), "", 0

    @cached_property
    def _opening(self) -> re.Pattern[str]:
        return re.compile(self._padding + re.escape(self.quote))

    @cached_property
    def _padding(self) -> str:
        return "" if " " in self.delimiter else " ?"

    @cached_property
    def _escaped(self) -> re.Pattern[str]:
        """An escape that protects nothing is text, so that C:\\temp keeps its backslash."""
        quote, escape = re.escape(self.quote), re.escape(self.escape or self.quote)
        if self.quote:
            return re.compile(f"{escape}[{quote}{escape}]|{quote}{quote}")
        return re.compile(f"{escape}({re.escape(self.delimiter)}|{escape})")

    @cached_property
    def _inside(self) -> re.Pattern[str]:
        quote, spaces = re.escape(self.quote), self._padding.replace("?", "*")
        return re.compile(f"((?:{self._escaped.pattern}|[^{quote}])*+)({quote}{spaces})?")

    @cached_property
    def _bare(self) -> re.Pattern[str]:
        end = re.escape(self.row_end) if self.row_end else r"[\r\n]"
        protected = "" if self.quote else f"{self._escaped.pattern}|"
        return re.compile(f"(?:{protected}(?!{re.escape(self.delimiter)}|{end}).)*+", re.DOTALL)


def _match(pattern: re.Pattern[str], line: str, at: int) -> re.Match[str]:
    match = pattern.match(line, at)
    assert match, "the pattern can match nothing"
    return match
