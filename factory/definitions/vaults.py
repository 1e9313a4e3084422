"""Which secret of which vault a Key Vault reference, or a Web call to a vault, asks for."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from factory.definitions.base import Json, member
from factory.definitions.documents import walk
from factory.expressions import ExpressionError, Scope, evaluate, is_expression, to_text

SECRET_URL = re.compile(
    r"https://([^/]+)\.vault\.(?:azure\.net|azure\.cn|usgovcloudapi\.net)(?::443)?"
    r"/+secrets/([\w-]+)/?\w*/?(?:\?.*)?",
    re.IGNORECASE,
)

# Gives a linked service's document by its name.
FindService = Callable[[str], Json | None]


@dataclass(frozen=True)
class Ask:
    name: str
    service: str = ""  # the Key Vault linked service
    host: str = ""  # `acme` for acme.vault.azure.net
    is_computed: bool = False  # only a run knows the host

    @property
    def vault(self) -> str:
        return self.host or self.service

    def is_in_another_vault_than(self, other: "Ask") -> bool:
        if self.host and other.host:
            return self.host != other.host
        return (
            bool(self.service and other.service) and self.service.lower() != other.service.lower()
        )


def is_reference(value: Any) -> bool:
    return isinstance(value, dict) and str(member(value, "type")).lower() == "azurekeyvaultsecret"


def ask_of(reference: Json, find_service: FindService, scope: Scope | None = None) -> Ask:
    store = member(reference, "store")
    name = store if isinstance(store, str) else member(store, "referenceName")
    ask = Ask(to_text(member(reference, "secretName")), name if isinstance(name, str) else "")
    service = find_service(ask.service) if ask.service else None
    try:
        return replace(ask, host=host_of(service, member(store, "parameters"), scope))
    except ExpressionError:
        return replace(ask, is_computed=True)


def ask_at(url: str) -> Ask | None:
    found = SECRET_URL.fullmatch(url)
    if found and "@" in found[1]:
        return Ask(found[2], is_computed=True)
    return Ask(found[2], host=found[1].lower()) if found else None


def asks_in(value: Any, find_service: FindService) -> Iterator[Ask]:
    """Those whose name is no expression."""
    return (ask for each in askers_in(value) if (ask := ask_by(each, find_service)))


def askers_in(value: Any) -> Iterator[Json | str]:
    """The references, and the addresses that Web activities read secrets from."""
    for _, item in walk(value):
        if is_reference(item):
            name = member(item, "secretName")
            if isinstance(name, str) and not is_expression(name):
                yield item
        elif isinstance(item, dict) and str(member(item, "type")).lower() == "webactivity":
            url = member(item, "typeProperties", "url")
            url = member(url, "value") or url
            if str(member(item, "typeProperties", "method")).upper() == "GET":
                yield from [url] if isinstance(url, str) else []


def ask_by(asker: Json | str, find_service: FindService) -> Ask | None:
    return ask_at(asker) if isinstance(asker, str) else ask_of(asker, find_service)


def host_of(service: Json | None, arguments: Any = None, scope: Scope | None = None) -> str:
    """Empty if the linked service names none. Raises ExpressionError if only a run can tell."""
    scope = scope or Scope()
    declared = member(service, "properties", "parameters")
    given = evaluate(arguments, scope)
    values = {
        name: member(each, "defaultValue") if member(given, name) is None else member(given, name)
        for name, each in (declared.items() if isinstance(declared, dict) else ())
    }
    written = member(service, "properties", "typeProperties", "baseUrl")
    return host_in(to_text(evaluate(written or "", replace(scope, linked_service=values))).strip())


def host_in(url: str) -> str:
    try:
        host = urlsplit(url if "//" in url else f"//{url}").hostname or ""
    except ValueError:
        return ""
    return host.partition(".vault.")[0]
