"""Getting tokens from azure-identity, by the one way that the definition names."""

import os
from base64 import b64decode
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from factory.connectors import patience
from factory.connectors.errors import ConnectorError, Unsupported, driver
from factory.connectors.identity.clouds import CLOUDS, PUBLIC, Cloud
from factory.connectors.identity.principals import ManagedIdentity, Principal

SECONDS = 30
RETRIES = 2


def default_cloud() -> Cloud:
    return _cloud_at(os.environ.get("AZURE_AUTHORITY_HOST", "")) or PUBLIC


def authority_of(cloud: Cloud) -> str:
    """An AZURE_AUTHORITY_HOST that is none of Azure's stands in for them all."""
    given = os.environ.get("AZURE_AUTHORITY_HOST", "")
    return given if given and not _cloud_at(given) else cloud.authority


def foresee(principal: Principal) -> None:
    _library()
    # azure-identity would sign in as the pod's identity, whichever was asked for.
    is_pod = os.environ.get("AZURE_FEDERATED_TOKEN_FILE") and not (
        os.environ.get("IDENTITY_ENDPOINT") or os.environ.get("MSI_ENDPOINT")
    )
    if is_pod and isinstance(principal, ManagedIdentity) and principal.resource_id:
        raise Unsupported(
            "Headrace runs with a workload identity, which cannot be chosen by its resource id. "
            "Remove the credential reference to sign in with it."
        )


def fetch(principal: Principal, cloud: Cloud, resource: str) -> str:
    """The library keeps each token until shortly before it expires."""
    errors = driver("azure.core.exceptions", "azure", "azure-identity")
    waits = patience.seconds(SECONDS), patience.retries(RETRIES)
    scope = f"{resource.strip().removesuffix('/.default')}/.default"
    try:
        return str(_credential(principal, authority_of(cloud), *waits).get_token(scope).token)
    except (errors.AzureError, ValueError, TypeError) as error:
        who = (
            "this machine's managed identity"
            if isinstance(principal, ManagedIdentity)
            else f"the service principal {principal.client_id}"
        )
        reason = " ".join(str(getattr(error, "message", error)).split())[:600]
        message = f"Cannot sign in to {resource} as {who}: {reason}"
        raise ConnectorError(message, "AzureSignInFailed") from None


@lru_cache(maxsize=64)
def _credential(principal: Principal, authority: str, seconds: float, retries: int) -> Any:
    library = _library()
    options = {"connection_timeout": seconds, "read_timeout": seconds, "retry_total": retries}
    if isinstance(principal, ManagedIdentity):
        chosen = {"resource_id": principal.resource_id} if principal.resource_id else None
        return library.ManagedIdentityCredential(identity_config=chosen, **options)
    # Discovery would ask the public cloud about the authority, which no definition chooses.
    given = {"authority": authority, "disable_instance_discovery": True, **options}
    names = principal.tenant, principal.client_id
    if not principal.certificate:
        return library.ClientSecretCredential(*names, principal.secret, **given)
    return library.CertificateCredential(
        *names,
        certificate_data=_certificate(principal.certificate),
        password=principal.secret or None,
        send_certificate_chain=True,
        **given,
    )


forget = _credential.cache_clear
# A child must not talk over its parent's sockets.
os.register_at_fork(after_in_child=forget)


def _certificate(text: str) -> bytes:
    """Key Vault gives PEM as it is, and PFX in Base64."""
    try:
        return text.encode() if "-----BEGIN" in text else b64decode(text)
    except ValueError:
        raise ValueError("its certificate is neither PEM nor a PFX file in Base64.") from None


def _library() -> Any:
    return driver("azure.identity", "azure", "azure-identity")


def _cloud_at(authority: str) -> Cloud | None:
    host = urlsplit(authority if "//" in authority else f"//{authority}").hostname
    return next((cloud for cloud in CLOUDS if cloud.authority == host), None)
