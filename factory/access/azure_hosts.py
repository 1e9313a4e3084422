"""How the hosts that may receive a token are written and matched."""

import re

from factory.connectors.http.guard import is_loopback
from factory.errors import Refused

_NAME = r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*"
_ENTRY = re.compile(
    rf"(?:(https?)://)?({_NAME}|\*\.[a-z0-9_-]+\.{_NAME}|\[[0-9a-f:]+\])(?::([0-9]{{1,5}}))?/?"
)


def resource_key(resource: str) -> str:
    """The form in which resources are compared."""
    return resource.strip().lower().removesuffix("/.default").rstrip("/")


def matches(pattern: str, host: str, port: int = 443) -> bool:
    """A pattern without a port means 443."""
    where = host.lower() if port == 443 else f"{host.lower()}:{port}"
    if not pattern.startswith("*."):
        return pattern == where
    return bool(re.fullmatch(_NAME + re.escape(pattern[1:]), where))


def clean(resource: str, host: str) -> tuple[str, str]:
    """What an admin typed, as it is stored."""
    if not re.fullmatch(r"[\w.:/*~%@-]{1,400}", resource_key(resource), re.ASCII):
        raise Refused(
            f"{resource!r} is not a resource, such as https://vault.azure.net or api://orders."
        )
    found = _ENTRY.fullmatch(host.strip().lower())
    if not found or not 0 < int(found[3] or 443) < 2**16:
        raise Refused(
            f"{host!r} is not a host, such as api.example.com, api.example.com:8443 or "
            "*.example.com."
        )
    scheme, name, port = found[1], found[2], int(found[3] or 0)
    if scheme != "http":
        return resource_key(resource), name if port in (0, 443) else f"{name}:{port}"
    if not is_loopback(name):
        raise Refused(f"A token goes over plain http only on loopback, so not to {name}.")
    return resource_key(resource), f"http://{name}:{port or 80}"
