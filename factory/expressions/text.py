"""Strings as .NET has them: counted in UTF-16 units, cased one-to-one, sorted linguistically."""

import unicodedata
from collections.abc import Callable, Iterator

WHITE_SPACE = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)

# The Unicode collation order of ASCII's other characters, which all come before the digits.
_PUNCTUATION = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_UNDECOMPOSED = {"æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ð": "d", "ł": "l"}


class _Table(dict[int, str]):
    """A table for str.translate that fills itself."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self.convert = convert

    def __missing__(self, code: int) -> str:
        converted = self[code] = self.convert(chr(code))
        return converted


def _weight(character: str) -> str:
    if character in _PUNCTUATION:
        return chr(_PUNCTUATION.index(character) + 1)
    category = unicodedata.category(character)
    if category in ("Mn", "Cc", "Cf"):
        return ""
    if category[0] in "PSZ":
        return f"/{character}"  # after ASCII's punctuation, before the digits
    return _UNDECOMPOSED.get(character, character)


_UPPER = _Table(lambda c: c.upper() if len(c.upper()) == 1 and c != "\u0131" else c)
_LOWER = _Table(lambda c: c.lower() if len(c.lower()) == 1 else c)
_DECOMPOSED = _Table(lambda c: unicodedata.normalize("NFD", c))
_WEIGHTS = _Table(_weight)
_ACCENTS = _Table(lambda c: c if unicodedata.combining(c) or c in _UNDECOMPOSED else " ")


def upper(text: str) -> str:
    return text.upper() if text.isascii() else text.translate(_UPPER)


def lower(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_LOWER)


def length(text: str) -> int:
    return len(text) if text.isascii() else len(_units(text)) // 2


def cut(text: str, start: int, stop: int | None = None) -> str:
    """A slice. Half an emoji becomes U+FFFD, as it does when .NET sends it anywhere."""
    if text.isascii():
        return text[start:stop]
    units = _units(text)[start * 2 : None if stop is None else stop * 2]
    return units.decode("utf-16-le", "replace")


def collation_keys(text: str) -> Iterator[str]:
    """Sort keys by falling importance: the letters, their accents, their case."""
    # One character at a time, because normalising a long run of accents takes quadratic time.
    decomposed = text.translate(_DECOMPOSED)
    folded = decomposed.casefold()
    yield folded.translate(_WEIGHTS)
    yield folded.translate(_ACCENTS)
    yield decomposed.swapcase()


def _units(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")
