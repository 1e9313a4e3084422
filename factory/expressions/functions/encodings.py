"""Base64, percent-encoding, data URIs and binary values. Text is always UTF-8."""

from base64 import b64encode
from urllib.parse import quote, unquote_to_bytes

from ..errors import ExpressionError
from ..limits import check_items, check_size
from ..values import Object, content, content_bytes, from_base64, is_content
from .registry import function


@function("base64")
def base64(text: str | Object) -> str:
    if isinstance(text, str):
        return b64encode(text.encode()).decode()
    if not is_content(text):
        raise ExpressionError("base64() takes a string. Convert the object with string().")
    return b64encode(content_bytes(text)).decode()


@function("base64ToString", "decodeBase64")
def base64_to_string(text: str) -> str:
    return from_base64(text).decode(errors="replace")


@function("base64ToBinary")
def base64_to_binary(text: str) -> Object:
    return content(from_base64(text))


@function("binary")
def binary(text: str) -> Object:
    return content(text.encode())


@function("uriComponent", "encodeUriComponent")
def uri_component(text: str) -> str:
    data = text.encode()
    check_size(len(data))
    return quote(data, safe="")


@function("uriComponentToString", "decodeUriComponent")
def uri_component_to_string(text: str) -> str:
    return _unescape(text.replace("+", " ")).decode(errors="replace")


@function("uriComponentToBinary")
def uri_component_to_binary(text: str) -> Object:
    return content(_unescape(text.replace("+", " ")))


@function("dataUri")
def data_uri(text: str) -> str:
    return f"data:text/plain;charset=utf-8;base64,{base64(text)}"


@function("dataUriToString", "decodeDataUri")
def data_uri_to_string(uri: str) -> str:
    return _read_data_uri(uri)[0].decode(errors="replace")


@function("dataUriToBinary")
def data_uri_to_binary(uri: str) -> Object:
    return content(*_read_data_uri(uri))


def _unescape(text: str) -> bytes:
    check_items(text.count("%"))
    return unquote_to_bytes(text)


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
