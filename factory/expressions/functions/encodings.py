"""Base64, percent-encoding, data URIs and binary values. Text is always UTF-8."""

from base64 import b64encode
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from ..errors import ExpressionError
from ..limits import check_items, check_size
from ..values import Array, Number, Object, content, content_bytes, from_base64, is_content, to_text
from .registry import function

Present = str | Number | bool | Array | Object


@function("base64")
def base64(value: str | Array | Object) -> str:
    return b64encode(_bytes(value)).decode()


@function("base64ToString", "decodeBase64")
def base64_to_string(text: str) -> str:
    return from_base64(text).decode(errors="replace")


@function("base64ToBinary")
def base64_to_binary(text: str) -> Object:
    return content(from_base64(text))


@function("binary")
def binary(value: Present) -> Object:
    return content(_bytes(value))


@function("uriComponent", "encodeUriComponent")
def uri_component(value: Present | None) -> str:
    return quote(_bytes(value), safe="")


@function("uriComponentToString", "decodeUriComponent")
def uri_component_to_string(text: str) -> str:
    return _unescape(text).decode(errors="replace")


@function("uriComponentToBinary")
def uri_component_to_binary(text: str) -> Object:
    return content(_unescape(text))


@function("dataUri")
def data_uri(value: Present) -> str:
    media_type = f"{'text/plain' if isinstance(value, str) else 'application/json'};charset=utf-8"
    if isinstance(value, dict) and is_content(value):
        media_type = value["$content-type"]
    return f"data:{media_type};base64,{b64encode(_bytes(value)).decode()}"


@function("dataUriToString", "decodeDataUri")
def data_uri_to_string(uri: str) -> str:
    return _read_data_uri(uri)[0].decode(errors="replace")


@function("dataUriToBinary")
def data_uri_to_binary(uri: str) -> Object:
    return content(*_read_data_uri(uri))


def _bytes(value: Any) -> bytes:
    data = content_bytes(value) if is_content(value) else to_text(value).encode()
    check_size(len(data))
    return data


def _unescape(text: str) -> bytes:
    check_items(text.count("%"))
    return unquote_to_bytes(text.replace("+", " "))


def _read_data_uri(uri: str) -> tuple[bytes, str]:
    """Its content and media type."""
    header, comma, payload = uri.partition(",")
    if not comma or not header.lower().startswith("data:"):
        raise ExpressionError(
            "The text is not a data URI, such as 'data:text/plain,hi'.", found=uri
        )
    media_type = header[len("data:") :]
    if media_type.lower().endswith(";base64"):
        return from_base64(payload), media_type[: -len(";base64")] or "text/plain"
    return _unescape(payload), media_type or "text/plain"
