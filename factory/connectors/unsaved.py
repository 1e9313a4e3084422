"""Trying out a definition that is not saved, without lending it stored secrets."""

from dataclasses import dataclass
from typing import Any

from factory.connectors.errors import ConnectorError
from factory.connectors.resolve import Resolver
from factory.definitions import kinds, secrets
from factory.definitions.base import Json, member
from factory.definitions.documents import walk
from factory.definitions.vaults import is_reference
from factory.models import Factory, key_of

_HTTP = ("httpserver", "restservice")


@dataclass(frozen=True)
class Unsaved:
    kind: str
    name: str
    document: Json  # as typed, with its masks
    original: None = None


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
        typed = self.unsaved.document
        if not any(is_reference(each) or _has_mask(each) for _, each in walk(typed)):
            return typed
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
