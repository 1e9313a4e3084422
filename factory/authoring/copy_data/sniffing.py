"""How a file seems to be written. These are suggestions, which a preview then puts to the test."""

import codecs
import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

from factory.authoring.copy_data.answers import BINARY, DELIMITED, EXTENSIONS
from factory.text import listed

DELIMITERS = {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Pipe"}
UTF8, WESTERN = "UTF-8", "WINDOWS-1252"
_MARKS = {codecs.BOM_UTF16_LE: "UTF-16", codecs.BOM_UTF16_BE: "UTF-16BE"}
ENCODINGS = [UTF8, *_MARKS.values(), WESTERN, "ISO-8859-2", "WINDOWS-1251", "SHIFT_JIS", "GB18030"]
_FORMATS = {extension: name for name, extension in EXTENSIONS.items()}
_FORMATS |= dict.fromkeys((".txt", ".tsv", ".psv"), DELIMITED)
_FORMATS |= {".jsonl": "Json", ".ndjson": "Json", ".xlsx": "Excel", ".xls": "Excel"}
_VALUE = re.compile(r"[-+]?[\d.,:/ TZ+-]*\d[\d.,:/ TZ+-]*")  # a number, a date or a time
_DELIMITER_NOTE = re.compile(r'"?sep=', re.IGNORECASE)  # Excel's
_LONGEST_TITLE, _COMPARED = 20, 50  # in lines


@dataclass(frozen=True)
class Layout:
    delimiter: str = ","
    escape: str = '"'
    header: bool = True
    encoding: str = UTF8
    title: int = 0  # the lines that seem to stand above the table

    def differences(self, other: "Layout") -> str:
        """In words. Most files look the same with either escape, so that is left out."""
        names = ("delimiter", "header", "encoding", "title")
        return listed(name for name in names if getattr(self, name) != getattr(other, name))


def format_of(name: str) -> str:
    return _FORMATS.get(PurePosixPath(name.lower().removesuffix(".gz")).suffix, BINARY)


def layout_of(start: bytes, *, is_whole: bool, skipped: int = 0) -> Layout:
    encoding = _encoding_of(start)
    text = "".join(_lines(start, encoding)[skipped:])
    readings = {
        (delimiter, escape): _rows(text, delimiter, escape, is_whole)
        for escape in ('"', "\\")
        for delimiter in DELIMITERS
    }
    # Of equals, the first wins.
    (delimiter, escape), rows = max(readings.items(), key=lambda each: _score(each[1]))
    return Layout(delimiter, escape, not rows or _is_header(rows[0]), encoding, title_lines(start))


def title_lines(start: bytes) -> int:
    """How many lines seem to stand above a table. It is only a hint, as they may be rows."""
    lines = _lines(start, _encoding_of(start))
    if lines and _DELIMITER_NOTE.match(lines[0]):
        return 1
    for count in range(min(len(lines), _LONGEST_TITLE + 1)):
        text = "".join(lines[count : count + _COMPARED])
        for delimiter in DELIMITERS:
            first, *others = _rows(text, delimiter, '"', is_whole=True) or [[]]
            is_table = sum(map(bool, first)) > 1 and {len(row) for row in others[:2]} == {
                len(first)
            }
            if is_table:
                return count
    return 0


def _lines(start: bytes, encoding: str) -> list[str]:
    """Without the blank ones, which skipLineCount does not count."""
    text = start.decode(encoding, "replace").removeprefix("\ufeff")
    return [line for line in io.StringIO(text, newline="") if line.strip(" \r\n")]


def _encoding_of(start: bytes) -> str:
    if marked := _MARKS.get(start[:2]):
        return marked
    try:
        codecs.getincrementaldecoder(UTF8)().decode(start)
    except UnicodeDecodeError:
        return WESTERN
    return UTF8


def _rows(text: str, delimiter: str, escape: str, is_whole: bool) -> list[list[str]]:
    """Those before the first that cannot be read, or that may be cut off."""
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        escapechar=None if escape == '"' else escape,
        strict=True,
    )
    rows = []
    try:
        for row in filter(None, reader):
            rows.append(row)
    except csv.Error:
        return rows
    return rows if is_whole else rows[:-1] or rows


def _score(rows: list[list[str]]) -> tuple[bool, int, int]:
    widths = Counter(map(len, rows))
    width = len(rows[0]) if rows else 0
    return width > 1, widths[width], width


def _is_header(row: list[str]) -> bool:
    names = [cell.strip() for cell in row if cell.strip()]
    return len(set(names)) == len(names) and not any(map(_VALUE.fullmatch, names))
