"""Where rows of respelled text start and what is wrong with them, through Python's csv module.

DuckDB reads the data. But it must be told how wide a row is, and it cannot say on which line a row
stands. Told to skip a row with a stray quote, it may lose the good rows that follow.
"""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice, tee
from typing import NamedTuple

from factory.connectors.files.formats.delimited.plain_csv import (
    BLANK,
    MAX_RESPELLED_BYTES,
    Respelling,
)

csv.field_size_limit(MAX_RESPELLED_BYTES)

# The spaces around a quoted value, which DuckDB passes over and the csv module does not.
_PADDING = re.compile(' (?:(?<=, )(?=")|(?<=" ) *(?=[,\n]))')
_unpadded = partial(_PADDING.sub, "")
_UP_TO_A_COMMA = re.compile("[^,]*,|[^,]+")


class Fault(NamedTuple):
    column: int  # from 1
    reason: str


class Record(NamedTuple):
    line: int
    text: str  # as respelled
    # As respelled. If `is_padded`, a value may lack a space between a quote and a delimiter.
    cells: list[str]
    fault: Fault | None = None  # in its quotes

    @property
    def next_line(self) -> int:
        return self.line + self.text.count("\n")

    @property
    def is_padded(self) -> bool:
        return bool(_PADDING.search(self.text))


def records(spelling: Respelling, start: int) -> Iterator[Record]:
    """The rows from the line `start` on. Blank lines are none."""
    lines, ahead = tee(spelling.lines(start))
    reader = csv.reader(map(_unpadded, ahead), strict=True)
    while True:
        before = reader.line_num
        try:
            cells = next(reader)[1:]
        except StopIteration:
            return
        except csv.Error:
            cells = None
        line, text = start + before, "".join(islice(lines, reader.line_num - before))
        if len(text) > MAX_RESPELLED_BYTES:
            raise spelling.too_long(line)
        if cells is None:
            yield _broken(line, text)
        elif not text.startswith(BLANK):
            yield Record(line, text, cells)


def _broken(line: int, text: str) -> Record:
    plain = _unpadded(text).removesuffix("\n")
    [[_, *cells]] = csv.reader([plain])
    # Fed up to one comma at a time, the reader gives each cell as a row of its own.
    pieces = (piece[0] for piece in _UP_TO_A_COMMA.finditer(plain))
    column, reason = 0, "has text after its closing quote"
    try:
        for _ in csv.reader(pieces, strict=True):
            column += 1
    except csv.Error as error:
        if "end of data" in str(error):
            reason = "opens a quote that is never closed"
    return Record(line, text, cells, Fault(column, reason))
