"""What a varchar can hold: Windows' code page 1252, unless its collation is UTF-8."""

import re
import struct
import unicodedata
from functools import cache

from factory.connectors.databases.errors import Untranslatable
from factory.connectors.databases.tsql.types import storage
from factory.connectors.databases.tsql.types.base import Type

# Windows keeps the five bytes that the code page leaves out, as the controls of those numbers.
_CHARACTERS = "".join(bytes([n]).decode("cp1252", "ignore") or chr(n) for n in range(256))
_BYTES = {ord(each): n for n, each in enumerate(_CHARACTERS)}
_FOREIGN = re.compile(f"[^{re.escape(_CHARACTERS)}]")
# It puts a look-alike in the place of these, and ? in that of any other.
_PLAINER = dict(zip("ĐđĦħıŁłŦŧ\u2010\u2011", "ÐdHhiLlTt--", strict=True))
_DECOMPOSED = re.compile(
    "[\u0100-\u0130\u0134-\u0137\u0139-\u013e\u0143-\u0148\u014c-\u017e\u2000-\u2006\u3000"
    "\uff01-\uff5e]"
)
# For some of these too, by no rule.
_IRREGULAR = re.compile(
    "[\u0180-\u01f0\u0261\u02b9-\u03c6\u04bb\u0589\u066a\u2017-\u2134\u2205-\u232a\u2500-\u25a0"
    "\u263c\u2758\u3008-\u301b\u30fb]"
)


def is_narrow(kind: Type) -> bool:
    return kind.family == "text" and not kind.is_unicode and "utf8" not in kind.collation


def narrows(source: Type, target: Type) -> bool:
    return is_narrow(target) and not is_narrow(source)


@cache
def _stand_in(character: str) -> str:
    if _IRREGULAR.match(character):
        raise Untranslatable(f"'{character}' in a varchar, whose code page lacks it (use nvarchar)")
    plain = unicodedata.normalize("NFKD", character)[0] if _DECOMPOSED.match(character) else "?"
    return _PLAINER.get(character, plain)


def narrowed(text: str, column: str = "") -> str:
    """Into a column, SQL Server would lose the characters without a word. That is refused."""
    if column and (found := _FOREIGN.search(text)):
        raise Untranslatable(
            f"the character U+{ord(found[0]):04X} for the varchar column '{column}', where SQL "
            "Server would lose it (use nvarchar)"
        )
    return _FOREIGN.sub(lambda each: _stand_in(each[0]), text)


def encoded(text: str, kind: Type) -> bytes:
    if is_narrow(kind):
        return narrowed(text).translate(_BYTES).encode("latin-1")
    if kind.is_unicode:
        return text.encode("utf-16-le", "surrogatepass")
    return storage.characters(text).encode()


def decoded(data: bytes, kind: Type) -> str:
    if is_narrow(kind):
        return "".join(_CHARACTERS[each] for each in data)
    if not kind.is_unicode:
        return storage.units(data.decode(errors="replace"))
    units = struct.unpack(f"<{(len(data) + 1) // 2}H", data + b"\0" * (len(data) % 2))
    return "".join(map(chr, units))
