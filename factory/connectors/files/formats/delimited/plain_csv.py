"""Delimited text of any dialect, respelled as plain CSV by search and replace.

Nothing here knows where a value starts or ends. Each mark is replaced wherever it stands, and
those that turn out to be inside a value are put back once a CSV reader has found the values.

Every line gets a cell in front, which tells whether it is blank and which line end came before it.
So a value gets its own line breaks back.
"""

import io
import re
from collections.abc import Iterator
from itertools import chain, count, islice
from pathlib import Path

from factory.connectors.errors import ConnectorError
from factory.connectors.files.formats.delimited.dialect import Dialect
from factory.connectors.rows.workspace import MAX_ROW_BYTES, literal

# Respelling makes a row longer.
MAX_RESPELLED_BYTES = 2 * MAX_ROW_BYTES
BLOCK = 64 * 1024

# Substitutes are pairs of the noncharacters that Unicode sets aside for a program's own use.
_SHIFT = "\ufdd0"
_DELIMITER, _QUOTE, _ESCAPE, _SPACE = (_SHIFT + code for code in "\ufdd1\ufdd2\ufdd3\ufdd4")
_FIRST_SPARE = 0xFDD5
# A value without any of these is as it was written.
_TRACES = _SHIFT + ',"'
_RESPELLED = re.compile(f"[{_TRACES}]")

# A line's first cell: a digit for the line end, and a mark so that it is no one's nullValue.
_KIND = "{}\x1f,"
BLANK = "-"  # stands before the digit
_BLANK_LINE = re.compile(f"\n(?={_KIND.format('.')} *\n)")
# DuckDB would join "a" "b" into one value.
_BETWEEN_QUOTES = re.compile('" (?= *")')

Swaps = list[tuple[str, str]]


class Respelling:
    def __init__(self, file: Path, origin: str, dialect: Dialect) -> None:
        self.file = file  # in UTF-8
        self.origin = origin
        self.dialect = dialect
        self._swaps, self._undoing = _swaps(dialect)
        self.nulls = [self._spelled(null) for null in dialect.nulls]

    def lines(self, start: int = 1) -> Iterator[str]:
        """From the line of that number on."""
        return islice(chain.from_iterable(map(io.StringIO, self._blocks())), start - 1, None)

    def _blocks(self) -> Iterator[str]:
        """Some complete lines at a time."""
        number, lead, rest = 1, _KIND.format(0), ""
        with self.file.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            while more := file.read(max(BLOCK, len(rest))):
                whole, rest = self._cut(rest + more)
                block, end, lead = (lead + self._spelled(whole)).rpartition("\n")
                yield _with_blanks_marked(block + end)
                number += block.count("\n") + len(end)
                if len(rest) > MAX_ROW_BYTES:
                    raise self.too_long(number)
        if rest.strip("\r\n"):
            last = rest if self.dialect.row_end else rest.removesuffix("\r")
            yield _with_blanks_marked(f"{lead}{self._spelled(last)}\n")

    def _cut(self, text: str) -> tuple[str, str]:
        """The lines that are sure to be complete, and the rest."""
        if self.dialect.row_end:
            end = len(text) - len(text.split(self.dialect.row_end)[-1])
        else:
            # A CR at the very end may be half of a CRLF.
            end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
        return text[:end], text[end:]

    def _spelled(self, text: str) -> str:
        for old, new in self._swaps:
            text = text.replace(old, new)
        return _BETWEEN_QUOTES.sub('"' + _SPACE, text)

    def restored(self, value: str) -> str:
        if _RESPELLED.search(value):
            for new, old in self._undoing:
                value = value.replace(new, old)
        return value

    def restoring(self, value: str) -> str:
        """SQL that does what `restored` does."""
        sql = value
        for new, old in self._undoing:
            sql = f"replace({sql}, {literal(new)}, {literal(old)})"
        is_respelled = " OR ".join(f"contains({value}, '{mark}')" for mark in _TRACES)
        return f"if({is_respelled}, {sql}, {value})"

    def too_long(self, line: int) -> ConnectorError:
        return ConnectorError(
            f"{self.origin}, line {line}: the row is longer than 16 MB. Check the dataset's "
            "rowDelimiter, and look for a quote that is never closed.",
            "DelimitedTextBadDataDetected",
        )


def _with_blanks_marked(lines: str) -> str:
    return _BLANK_LINE.sub("\n" + BLANK, "\n" + lines)[1:]


def _swaps(dialect: Dialect) -> tuple[Swaps, Swaps]:
    """The replacements that respell text, and those that restore a value, each in order."""
    spare = (_SHIFT + chr(code) for code in count(_FIRST_SPARE))
    ends = [(end, next(spare)) for end in dialect.line_ends]

    # The dialect's own step aside, and then so does any text that plain CSV would take for one.
    swaps = [(_SHIFT, next(spare)), *ends, (dialect.delimiter, _DELIMITER)]
    swaps += [(dialect.quote, _QUOTE)] if dialect.quote else []
    swaps += [(dialect.escape, _ESCAPE)] if dialect.has_escape else []
    swaps += [(mark, next(spare)) for mark in ',"\r\n']
    swaps += [(_DELIMITER, ","), (_QUOTE, '"')]
    swaps += [(substitute, "\n" + _KIND.format(kind)) for kind, (_, substitute) in enumerate(ends)]

    # An escape that protects nothing is text, so that C:\temp keeps its backslash. Where there are
    # quotes, it counts only inside them, which is just where a reader halves a doubled quote.
    unescapes = []
    quote = '"' if dialect.quote else ""
    for protected in (_ESCAPE, quote or ",") if dialect.has_escape else ():
        code = next(spare).removeprefix(_SHIFT)
        swaps.append((_ESCAPE + protected, _SHIFT + quote * 2 + code))
        unescapes.append((_SHIFT + quote + code, protected))

    backwards = [(new, old) for old, new in reversed(swaps)]
    return swaps, [("\n" + BLANK, "\n"), (_SPACE, " "), *unescapes, *backwards]
