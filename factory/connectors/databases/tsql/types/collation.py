"""Comparing text. The default is Azure SQL's: case does not count, and accents do."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.types.base import DEFAULT_COLLATION, Type

_KNOWN = re.compile(r"(sql_)?latin1_general(_cp1|_100)?_(c[is]_a[is](_ks)?(_ws)?|bin2?)(_utf8)?")
# These sort before the digits. Each is moved below them, to a code that no letter has.
_MARKS = " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
_WEIGHTS = {ord(mark): 48 - len(_MARKS) + n for n, mark in enumerate(_MARKS)}
_WEIGHTS |= {code: f"\x02{chr(code + 32)}" for code in range(32)}  # type: ignore[misc]
_LETTERS = str.maketrans({"ø": "o", "đ": "d", "ð": "d", "ł": "l", "æ": "ae", "œ": "oe", "ß": "ss"})
_LIGATURES = str.maketrans({"æ": "ae", "œ": "oe", "ß": "ss"})
_WIDE = {
    code: unicodedata.normalize("NFKC", chr(code)) for code in (0x3000, *range(0xFF01, 0xFF9E))
}
_KANA = {code: code - 0x60 for code in range(0x30A1, 0x30F7)}
_WORD_MARKS = str.maketrans("", "", "-'")


def checked(name: str) -> str:
    """As a `Type` holds it."""
    name = (
        DEFAULT_COLLATION
        if name.lower() in ("database_default", "catalog_default")
        else name.lower()
    )
    if not _KNOWN.fullmatch(name):
        raise Untranslatable(f"the collation {name}")
    return name


def _unaccented(text: str) -> str:
    parts = unicodedata.normalize("NFD", text)
    return "".join(each for each in parts if not "\u0300" <= each <= "\u036f")


def _unvaried(text: str, collation: str) -> str:
    """Unless a collation says otherwise, width does not count, and katakana equal hiragana."""
    if text.isascii() or "_bin" in collation:
        return text
    text = text if "_ws" in collation else text.translate(_WIDE)
    return text if "_ks" in collation else text.translate(_KANA)


def lower(text: str) -> str:
    """A character for a character, so that positions hold."""
    return text.lower() if text.isascii() else "".join(each.lower()[0] for each in text)


@cache
def folder(collation: str) -> Callable[[str], str]:
    """Makes the characters that are equal the same, each in its place."""
    ignores_case, ignores_accents = "_ci" in (collation or DEFAULT_COLLATION), "_ai" in collation

    def fold(text: str) -> str:
        text = _unvaried(text, collation)
        if ignores_accents and not text.isascii():
            text = "".join(bare if len(bare := _unaccented(each)) == 1 else each for each in text)
        return lower(text) if ignores_case else text

    return fold


@cache
def _sorter(collation: str, *, by_words: bool) -> Callable[[str], str]:
    if "_bin" in collation:
        return lambda text: text.rstrip(" ").encode("utf-16-be", "surrogatepass").hex()
    minds_case, minds_accents = "_cs" in collation, "_ai" not in collation

    def key(text: str) -> str:
        text = _unvaried(text, collation).rstrip(" ")
        small = letters = lower(text)
        if not small.isascii():
            small = unicodedata.normalize("NFD", small.translate(_LIGATURES) if by_words else small)
            small = small.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            letters = _unaccented(small).translate(_LETTERS)
        first = letters.translate(_WORD_MARKS) if by_words else letters
        later = small if minds_accents else letters
        cases = "".join("01"[each.isupper()] for each in text) if minds_case else ""
        tail = f"\x01{later * (later != first)}\x01{cases}".translate({0: 2})
        return first.translate(_WEIGHTS) + tail

    return key


def sorter(kind: Type) -> Callable[[str], str]:
    """Gives keys that are equal, and sort, as the texts do. Trailing spaces do not count."""
    collation = kind.collation.lstrip("!") or DEFAULT_COLLATION
    # Windows' rules put a hyphen or an apostrophe last. Only a SQL collation's varchar has others.
    return _sorter(collation, by_words=kind.is_unicode or not collation.startswith("sql_"))


@lru_cache(maxsize=256)
def matcher(pattern: str, escape: str, collation: str) -> Callable[[str], int]:
    """For LIKE and PATINDEX: where the first part of the pattern matches, or -1."""
    fold, key = folder(collation), _sorter(collation or DEFAULT_COLLATION, by_words=False)
    pieces: list[list[Callable[[str], bool] | str]] = [[]]
    escaped = f"{re.escape(escape)}.?|" if escape else ""
    for part in re.findall(rf"{escaped}\[[^\]]*\]|.", pattern, re.DOTALL):
        if escape and part[0] == escape:
            pieces[-1].append(fold(part[1:]) or _never)
        elif part == "%":
            pieces.append([])
        elif part[0] == "[":
            pieces[-1].append(_among(part[1:-1], key) if len(part) > 2 else _never)
        else:
            pieces[-1].append(_always if part == "_" else fold(part))
    return lambda text: _position(pieces, fold(text))


def _always(character: str) -> bool:
    return True


def _never(character: str) -> bool:
    return False


def _among(listed: str, key: Callable[[str], str]) -> Callable[[str], bool]:
    is_negated = listed[0] == "^" and len(listed) > 1
    parts = re.findall(r".-.|.", listed[is_negated:], re.DOTALL)
    spans = [(key(part[0]), key(part[-1])) for part in parts]

    @cache
    def holds(character: str) -> bool:
        return any(low <= key(character) <= high for low, high in spans) != is_negated

    return holds


def _position(pieces: list[list[Callable[[str], bool] | str]], text: str) -> int:
    """Each piece is taken at its first place, which never needs undoing."""
    at, first = 0, -1
    for number, piece in enumerate(pieces):
        last = len(text) - len(piece)
        starts = range(max(last, at) if number == len(pieces) - 1 else at, last + 1)
        found = _first(piece, text, starts if number else range(starts.start, min(starts.stop, 1)))
        if found < 0:
            return -1
        at, first = found + len(piece), found if first < 0 and piece else first
    return max(first, 0)


def _first(piece: list[Callable[[str], bool] | str], text: str, starts: range) -> int:
    if not starts:
        return -1
    if all(isinstance(part, str) for part in piece):
        return text.find("".join(map(str, piece)), starts.start, starts.stop - 1 + len(piece))
    for start in starts:
        pairs = zip(piece, text[start : start + len(piece)], strict=True)
        if all(part == each if isinstance(part, str) else part(each) for part, each in pairs):
            return start
    return -1
