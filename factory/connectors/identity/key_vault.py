"""Reading a secret from a real Key Vault.

The SDK lets a server's challenge choose the token's resource. Here that is settled beforehand.
"""

import re
import time
from typing import TYPE_CHECKING

from factory.access.variables import MissingSecret
from factory.connectors import options, patience
from factory.connectors.errors import ConnectorError
from factory.connectors.http.client import Request, Response, send
from factory.connectors.http.guard import Reach
from factory.connectors.identity.bearer import Bearer
from factory.connectors.identity.clouds import VAULT
from factory.definitions.base import Json, member
from factory.expressions.foreseeing import UNKNOWN

if TYPE_CHECKING:
    from factory.connectors.resolve import LinkedService, Resolver

API = "api-version=7.4"
RETRIES = 3
_BUSY = (429, 500, 502, 503, 504)


class KeyVault:
    """What one attempt reads. Each secret is fetched once, and none is stored."""

    def __init__(self, resolver: "Resolver") -> None:
        self.resolver = resolver
        self._values: dict[str, str] = {}
        self._opening: set[str] = set()

    def value(self, reference: Json) -> str:
        name, version = (
            options.text(reference, key).strip() for key in ("secretName", "secretVersion")
        )
        if not re.fullmatch(r"[A-Za-z0-9-]+ [A-Za-z0-9-]*", f"{name} {version}"):
            raise ConnectorError(
                f"Key Vault cannot hold a secret '{name}' of version '{version or 'latest'}': "
                "it takes only letters, digits and hyphens.",
                "InvalidParameter",
            )
        service = self.resolver.linked_service(member(reference, "store"))
        request = self._request(service, f"/secrets/{name}/{version}?{API}")
        if self.resolver.is_offline:
            return UNKNOWN
        if request.url not in self._values:
            self._values[request.url] = _value_in(_send(request), name)
        return self._values[request.url]

    def check(self, service: "LinkedService") -> str:
        request = self._request(service, f"/secrets?maxresults=1&{API}")
        response = _send(request)
        if response.status == 403:
            raise ConnectorError(
                f"{response.failure}\nThis test lists secrets. A reference only needs to get them."
            )
        if not response.ok:
            raise ConnectorError(response.failure)
        return f"Connected to {request.shown_url}"

    def _request(self, service: "LinkedService", path: str) -> Request:
        if service.name in self._opening:
            raise ConnectorError(
                f"The linked service '{service.name}' needs one of its own secrets to sign in.",
                "InvalidReference",
            )
        self._opening.add(service.name)
        try:
            base = (service.binding or service.text("baseUrl")).strip()
            bearer = Bearer.of_service(service, VAULT, base)
        finally:
            self._opening.remove(service.name)
        origin = "/".join(re.split(r"[/?#\\]", base)[:3])
        return Request("GET", origin + path, Reach(), timeout=30, bearer=bearer)


def _send(request: Request) -> Response:
    response = send(request, limit=1024**2)
    for tried in range(patience.retries(RETRIES)):
        if response.status not in _BUSY:
            break
        asked = response.headers.get("Retry-After", "")
        time.sleep(min(int(asked), 30) if asked.isdecimal() else 2**tried)
        response = send(request, limit=1024**2)
    return response


def _value_in(response: Response, name: str) -> str:
    where = response.request.shown_url
    if response.status == 404:
        raise MissingSecret(f"The secret '{name}' is not set in Headrace, and not at {where}.")
    if not response.ok:
        raise ConnectorError(
            f"Cannot read the secret '{name}': {response.failure}", "KeyVaultError"
        )
    value = response.members.get("value")
    # A redirect to another host goes without the token, and whoever answers there is no vault.
    if not isinstance(value, str) or response.request.bearer is None:
        raise ConnectorError(f"The answer of {where} holds no secret.", "KeyVaultError")
    return value
