"""What in a definition decides who receives its secrets."""

import re
from typing import Any

from factory.definitions.base import Json, member

# What cannot change who receives a secret. Anything else may: a port, a proxy, a TLS setting.
_LABELS = {"annotations", "description", "folder", "name"}
_SAME_SERVER = {"database", "db", "initialcatalog", "uid", "user", "userid", "username"}
_PLAIN = re.compile(r"\w[\w.@ -]*")
_SETTING = re.compile(r"(?:^|(?<=;))([^=;]+)=([^;]*)")


def destination(document: Json) -> Json:
    """The definition, without what is known not to decide where it connects."""
    properties = member(document, "properties") or {}
    kept = {key: value for key, value in properties.items() if key.lower() not in _LABELS}
    if isinstance(settings := kept.get("typeProperties"), dict):
        kept["typeProperties"] = {
            key: _trimmed(value) if key.lower() == "connectionstring" else value
            for key, value in settings.items()
            if not _keeps_server(key, value)
        }
    return kept


def _trimmed(connection_string: Any) -> Any:
    if isinstance(connection_string, dict):
        return {key: _trimmed(value) for key, value in connection_string.items()}
    if not isinstance(connection_string, str):
        return connection_string
    return _SETTING.sub(lambda m: m[1] if _keeps_server(m[1], m[2]) else m[0], connection_string)


def _keeps_server(key: str, value: Any) -> bool:
    is_plain = isinstance(value, str) and bool(_PLAIN.fullmatch(value))
    return is_plain and key.lower().replace(" ", "") in _SAME_SERVER
