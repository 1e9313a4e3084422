"""Who a definition signs in as, in the several ways that definitions say it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from factory.connectors.errors import ConnectorError, Unsupported
from factory.expressions import to_text

if TYPE_CHECKING:
    from factory.connectors.resolve import LinkedService

# Gives a setting, with its secret fetched. None if it is absent.
Setting = Callable[[str], Any]

_SYSTEM = {"managedidentity", "managedserviceidentity", "msi", "systemassignedmanagedidentity"}
_USER = {"userassignedmanagedidentity"}
_SERVICE_PRINCIPAL = {"aadserviceprincipal", "serviceprincipal"}


@dataclass(frozen=True)
class ManagedIdentity:
    resource_id: str = ""  # of a user-assigned one


@dataclass(frozen=True)
class ServicePrincipal:
    tenant: str
    client_id: str
    secret: str = field(repr=False)  # the key, or else the certificate's password
    certificate: str = field(default="", repr=False)


Principal = ManagedIdentity | ServicePrincipal


def is_azure_kind(kind: str) -> bool:
    """Whether an `authenticationType` means a sign-in to Azure."""
    return _plain(kind) in _SYSTEM | _USER | _SERVICE_PRINCIPAL


def names_principal(service: "LinkedService") -> bool:
    """Whether it says who it signs in to Azure as. Older ones say nothing, and mean the machine."""
    return is_azure_kind(service.text("authenticationType")) or bool(
        service.get("servicePrincipalId") or service.get("credential")
    )


def read(kind: str, setting: Setting, credential: Callable[[Any], Setting], who: str) -> Principal:
    """`credential` gives the settings of the credential that a reference names."""
    kind = _plain(kind)
    if reference := setting("credential"):
        setting = credential(reference)
        if _plain(to_text(setting("type"))) in _SERVICE_PRINCIPAL:
            return _service_principal(setting, who)
        return ManagedIdentity(_text(setting, "resourceId").strip())
    if kind in _USER:
        raise Unsupported(f"{who} names no credential for its user-assigned managed identity.")
    if kind in _SERVICE_PRINCIPAL or (kind not in _SYSTEM and setting("servicePrincipalId")):
        return _service_principal(setting, who)
    return ManagedIdentity()


def has_own_key(service: "LinkedService") -> bool:
    """Whether it is a service principal with a key, which borrows nothing of the machine's."""
    kind = _plain(service.text("authenticationType"))
    return bool(
        service.get("servicePrincipalId")
        and kind not in _SYSTEM | _USER
        and not service.get("credential")
        and not _is_certificate(service.get)
    )


def _service_principal(setting: Setting, who: str) -> ServicePrincipal:
    """The last name of each setting is the Web activity's."""
    tenant = _text(setting, "tenant", "userTenant").strip()
    client = _text(setting, "servicePrincipalId", "username").strip()
    if _is_certificate(setting):
        certificate = _text(
            setting, "servicePrincipalEmbeddedCert", "servicePrincipalCredential", "pfx"
        )
        secret = _text(setting, "servicePrincipalEmbeddedCertPassword", "password")
        needed = {"certificate": certificate}
    else:
        certificate = ""
        secret = _text(setting, "servicePrincipalKey", "servicePrincipalCredential", "password")
        needed = {"secret key": secret}
    for name, value in {"id": client, "tenant": tenant, **needed}.items():
        if not value:
            raise Unsupported(f"{who} signs in as a service principal, and needs its {name}.")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9.-]*", tenant):
        raise ConnectorError(
            f"{who} names the tenant '{tenant}', which is neither an id nor a domain.",
            "InvalidParameter",
        )
    return ServicePrincipal(tenant, client, secret, certificate)


def _is_certificate(setting: Setting) -> bool:
    if kind := _text(setting, "servicePrincipalCredentialType"):
        return "cert" in kind.lower()
    return bool(setting("servicePrincipalEmbeddedCert") or setting("pfx"))


def _text(setting: Setting, *names: str) -> str:
    return next((to_text(value) for value in map(setting, names) if value), "")


def _plain(kind: str) -> str:
    return re.sub(r"[\s-]", "", kind).lower()
