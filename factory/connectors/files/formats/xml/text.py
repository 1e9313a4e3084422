"""The characters of an XML file."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from factory.connectors.files.formats.base import wrong_encoding

PIECE = 64 * 1024
# UTF-32's little-endian mark starts with UTF-16's, so the order counts.
_STARTS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    b"<\0\0\0": "utf-32-le",
    b"\0\0\0<": "utf-32-be",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")


def characters(file: Path, origin: str, given: str = "") -> Iterator[str]:
    """In pieces. `given` is the dataset's encoding, if it has one."""
    encoding = _encoding(file, given)
    try:
        yield from _decoded(file, encoding)
    except UnicodeError as error:
        reason = getattr(error, "reason", error)
        raise wrong_encoding(origin, encoding.removesuffix("-sig"), reason) from None


def _decoded(file: Path, encoding: str) -> Iterator[str]:
    with file.open(encoding=encoding) as text:
        yield from iter(lambda: text.read(PIECE), "")


def _encoding(file: Path, given: str) -> str:
    with file.open("rb") as raw:
        start = raw.read(1024)
    if marked := next((name for mark, name in _STARTS.items() if start.startswith(mark)), given):
        return marked
    # Editors save as UTF-8 and leave the declaration be, so it counts only where that fails.
    declared = _DECLARED.match(start)
    try:
        name = codecs.lookup(declared[1].decode()).name if declared else "utf-8"
        "".encode(name)
    except (LookupError, ValueError):
        return "utf-8"
    return "utf-8" if name.startswith("utf") or _is_utf8(file) else name


def _is_utf8(file: Path) -> bool:
    try:
        return all(_decoded(file, "utf-8"))
    except UnicodeError:
        return False
