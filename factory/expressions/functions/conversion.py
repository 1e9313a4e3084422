"""Conversions between types."""

import re
from decimal import Decimal
from typing import Any

from ..errors import ExpressionError
from ..lenient_json import parse_json
from ..text import WHITE_SPACE
from ..values import Number, Object, checked, content, content_bytes, is_content, to_text
from .registry import function

_NUMBER = re.compile(r"[+-]?([0-9][0-9,]*+(\.[0-9]*+)?|\.[0-9]++)([eE][+-]?[0-9]{1,4})?")


@function("string")
def string(value: Any) -> str:
    return to_text(value)


@function("int")
def int_(value: str | Number | bool) -> int:
    number = _decimal(value) if isinstance(value, str) else Decimal(value)
    if number != number.to_integral_value():
        raise ExpressionError("int() does not round: it takes only whole numbers.", found=value)
    checked(float(number))  # before building an integer of a million digits
    return int(checked(int(number)))


@function("float")
def float_(value: str | Number | bool) -> float:
    return checked(float(_decimal(value) if isinstance(value, str) else Decimal(value)))


@function("bool")
def bool_(value: str | Number | bool) -> bool:
    if not isinstance(value, str):
        return bool(value)
    word = value.strip(WHITE_SPACE).lower()
    if word not in ("true", "false"):
        raise ExpressionError("bool() takes a number, 'true' or 'false'.", found=value)
    return word == "true"


@function("json")
def json(text: str | Object | None) -> Any:
    if text is None:
        return {}
    if isinstance(text, str):
        return parse_json(text)
    if not is_content(text):
        raise ExpressionError("json() takes a string or XML, and this is an object already.")
    if not _is_xml(text):
        return parse_json(to_text(text))
    from ..xml import conversion, document

    return conversion.to_json(document.read(content_bytes(text)))


@function("xml")
def xml(value: str | Object) -> Object:
    from ..xml import conversion, document, writing

    if isinstance(value, str) or is_content(value):
        data = writing.write(document.read(to_text(value).encode()))
    else:
        data = writing.write(conversion.from_json(value))
        document.check(data)
    return content(data, document.MEDIA_TYPE)


@function("xpath")
def xpath(xml: Any, path: str) -> Any:
    from ..xml.xpath import query

    if not (is_content(xml) and _is_xml(xml)):
        raise ExpressionError("The first argument of xpath() must be XML: wrap it in xml().")
    return query(content_bytes(xml), path)


def _is_xml(value: Object) -> bool:
    return "xml" in value["$content-type"].lower()


def _decimal(text: str) -> Decimal:
    digits = text.strip(WHITE_SPACE)
    if not _NUMBER.fullmatch(digits):
        raise ExpressionError("The text is not a number such as 12 or 1,000.5.", found=text)
    return Decimal(digits.replace(",", ""))
