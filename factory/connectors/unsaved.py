"""Trying out a definition that is not saved, without lending it stored secrets."""

import re
from dataclasses import dataclass
from typing import Any

from factory.connectors.errors import ConnectorError
from factory.connectors.resolve import Resolver
from factory.definitions import kinds, secrets
from factory.definitions.base import Json, member
from factory.definitions.documents import walk
from factory.definitions.vaults import is_reference
from factory.models import Definition, Factory, key_of

# What cannot change who receives a secret. Anything else may: a port, a proxy, a TLS setting.
_LABELS = {"annotations", "description", "folder", "name"}
_SAME_SERVER = {"database", "db", "initialcatalog", "uid", "user", "userid", "username"}
_PLAIN = re.compile(r"\w[\w.@ -]*")
_SETTING = re.compile(r"(?:^|(?<=;))([^=;]+)=([^;]*)")
_HTTP = ("httpserver", "restservice")


@dataclass(frozen=True)
class Unsaved:
    kind: str
    name: str
    document: Json  # as typed, with its masks
    original: Definition | None  # what the masks stand for


class UnsavedResolver(Resolver):
    def __init__(self, factory: Factory, unsaved: Unsaved) -> None:
        super().__init__(factory)
        self.unsaved = unsaved
        self.document = self._with_secrets()

    def _definition(self, kind: str, name: str) -> tuple[str, Json] | None:
        if (kind, key_of(name)) == (self.unsaved.kind, key_of(self.unsaved.name)):
            return self.unsaved.name, self.document
        return super()._definition(kind, name)

    def _with_secrets(self) -> Json:
        typed, original = self.unsaved.document, self.unsaved.original
        if not any(is_reference(each) or _has_mask(each) for _, each in walk(typed)):
            return typed
        if original and destination(typed) == destination(original.shown):
            restored: Json = secrets.restore(typed, original.document, self.factory.siblings())
            return restored
        if self._is_replaced():
            return typed
        raise ConnectorError(
            "Nothing was tried: a stored secret is sent only where the saved definition sends it, "
            "and this text may lead elsewhere. Type each secret in place of its mask or Key Vault "
            "reference, or save first.",
            "SecretWithheld",
        )

    def _is_replaced(self) -> bool:
        """Whether a binding or the sandbox decides where it connects, and with what."""
        if self.unsaved.kind != kinds.LINKED_SERVICE:
            return False
        is_http = str(member(self.unsaved.document, "properties", "type")).lower() in _HTTP
        return bool(self.binding_of(self.unsaved.name)) or (self.factory.sandbox and not is_http)


def _has_mask(value: Any) -> bool:
    return isinstance(value, str) and secrets.MASK in value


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
