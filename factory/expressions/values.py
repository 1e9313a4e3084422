"""JSON values as the language sees them: their types, their text form and their equality."""

import base64
import json
import math
import re
from collections.abc import Hashable, Iterable, Mapping
from decimal import Decimal
from typing import Any, Final

from .errors import ExpressionError, quote, suggestion
from .limits import check_size

Number = int | float
Array = list[Any]
Object = Mapping[str, Any]

MISSING: Final[Any] = object()

# bool comes before int, which it subclasses.
TYPE_NAMES: dict[type, str] = {
    str: "String",
    bool: "Boolean",
    int: "Integer",
    float: "Float",
    list: "Array",
    dict: "Object",
    Mapping: "Object",
    type(None): "Null",
}

_compact = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, default=dict).encode
_canonical = json.JSONEncoder(sort_keys=True, default=dict).encode
_MAYBE_EXPONENT = re.compile(r"e[+-]\d|\d{16}\.")
_STRING_OR_FLOAT = re.compile(r'"(?:[^"\\]++|\\.)*+"|(\d++[.e][\de+-]++)|\d++')


def type_name(value: Any) -> str:
    """String, Integer, Float, Boolean, Array, Object or Null."""
    return TYPE_NAMES.get(type(value)) or next(
        (name for kind, name in TYPE_NAMES.items() if isinstance(value, kind)),
        type(value).__name__,
    )


def with_article(name: str) -> str:
    name = name.lower()
    return name if name == "null" else f"{'an' if name[0] in 'aeiou' else 'a'} {name}"


def describe(value: Any) -> str:
    """'a string', 'an array', 'null': for messages."""
    return with_article(type_name(value))


def to_text(value: Any) -> str:
    """The text form that string(), concat(), join() and @{...} use."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        return _float_text(value)
    if is_content(value):
        return content_bytes(value).decode(errors="replace")
    text = _compact(value)
    return _STRING_OR_FLOAT.sub(_respell_float, text) if _MAYBE_EXPONENT.search(text) else text


def join_texts(values: Iterable[Any], separator: str = "") -> str:
    """Join text forms, refusing an oversized result before building it."""
    texts = []
    size = -len(separator)
    for value in values:
        text = to_text(value)
        size += len(text) + len(separator)
        check_size(size)
        texts.append(text)
    return separator.join(texts)


def _float_text(number: float) -> str:
    if 1e15 <= abs(number) < 1e16:  # .NET turns to exponents one digit before Python does
        return f"{Decimal(repr(number)).normalize():E}"
    return repr(number).removesuffix(".0").upper()


def _respell_float(match: re.Match[str]) -> str:
    text = _float_text(float(match[1])) if match[1] else ""
    return text if "E" in text else match[0]


def checked(number: Number) -> Number:
    """The number, if it fits a 64-bit integer or a double."""
    if not (-(2**63) <= number < 2**63 if isinstance(number, int) else math.isfinite(number)):
        raise ExpressionError("The number is too large: integers and floats have 64 bits.")
    return number


def identity(value: Any) -> Hashable:
    """A key that is equal for values of the same type and content: 1 is not 1.0 or true."""
    if isinstance(value, str):
        return value
    return type_name(value), _canonical(value) if isinstance(value, list | Mapping) else value


def find_member(members: Object, name: str) -> Any:
    """The member of that name, ignoring case but preferring an exact match; or MISSING."""
    value = members.get(name, MISSING)
    if value is MISSING:
        wanted = name.lower()
        return next((members[key] for key in members if key.lower() == wanted), MISSING)
    return value


def no_member(what: str, name: str, members: Object) -> ExpressionError:
    hint = suggestion(name, members)
    if not hint and 0 < len(members) <= 12:
        hint = f" Choose from {', '.join(map(quote, members))}."
    return ExpressionError(f"The {what} {quote(name)} does not exist.{hint}")


def content(data: bytes, media_type: str = "application/octet-stream") -> dict[str, str]:
    """A binary or XML value."""
    check_size(len(data))
    return {"$content-type": media_type, "$content": base64.b64encode(data).decode()}


def is_content(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("$content"), str)
        and isinstance(value.get("$content-type"), str)
    )


def content_bytes(value: Object) -> bytes:
    return from_base64(value["$content"])


def from_base64(text: str) -> bytes:
    packed = "".join(text.split())
    try:
        if len(packed) % 4 == 0:
            return base64.b64decode(packed, validate=True)
    except ValueError:
        pass
    raise ExpressionError("The text is not base64, padded with = to a multiple of 4 characters.")
