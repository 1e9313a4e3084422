"""The address and credential of an Azure storage account, from any way of writing them."""

import re
from dataclasses import dataclass, field, replace
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from factory.connectors import identity
from factory.connectors.errors import ConnectorError, Unsupported
from factory.connectors.resolve import LinkedService
from factory.definitions.addresses import read_connection_string
from factory.definitions.base import member


@dataclass(frozen=True)
class Tokens:
    """A credential for Azure's SDKs, which gives only the token that is meant for the account."""

    bearer: identity.Bearer
    endpoint: str

    def get_token(self, *scopes: str, **options: Any) -> Any:
        from azure.core.credentials import AccessToken

        # It is asked each time, since azure-identity knows when to renew it.
        return AccessToken(self.bearer.token(self.endpoint), 0)


@dataclass(frozen=True)
class Account:
    endpoint: str
    credential: Any = field(repr=False)  # None reads public containers
    container: str = ""  # where the address names one

    @property
    def options(self) -> dict[str, Any]:
        """A token follows no redirect."""
        return {"permit_redirects": False} if isinstance(self.credential, Tokens) else {}


def account_name(service: LinkedService) -> str | None:
    for key in ("connectionString", "url", "serviceEndpoint", "sasUri", "containerUri"):
        written = member(service.properties, key)
        written = member(written, "value") or written
        if not isinstance(written, str):
            continue
        settings = (
            read_connection_string(written)
            if key == "connectionString"
            else {"blobendpoint": written}
        )
        if name := settings.get("accountname") or _name_in(settings.get("blobendpoint", "")):
            return name
    return None


def from_text(written: str, service: LinkedService, key: str = "", api: str = "blob") -> Account:
    """A connection string, or an address with or without a shared access signature."""
    if re.match(r"https?://", written):
        address, _, signature = written.partition("?")
        settings = {f"{api}endpoint": address, "sharedaccesssignature": signature}
    else:
        settings = read_connection_string(written)
    given = settings.get(f"{api}endpoint", "").strip()
    name = settings.get("accountname") or _name_in(given)
    if not name:
        raise ConnectorError(f"The linked service '{service.name}' names no storage account.")
    protocol = settings.get("defaultendpointsprotocol", "https")
    suffix = settings.get("endpointsuffix", "core.windows.net")
    endpoint = _blob_endpoint(given or f"{protocol}://{name}.{api}.{suffix}")
    container = given.removeprefix(_split(given)[0]).strip("/").partition("/")[0]
    key = key or settings.get("accountkey", "")
    signature = settings.get("sharedaccesssignature", "").removeprefix("?")
    service.resolver.secrets.update({key, signature} - {""})
    credential = {"account_name": name, "account_key": key} if key else signature
    return Account(endpoint, credential or None, container)


def from_service(service: LinkedService, api: str = "blob") -> Account:
    keys = ("connectionString", "sasUri", "url", "serviceEndpoint", "containerUri")
    written = next(filter(None, map(service.text, keys)), "").strip()
    account = from_text(written, service, service.text("accountKey"), api)
    if token := service.text("sasToken"):
        return replace(account, credential=token.removeprefix("?"))
    is_public = service.text("authenticationType").lower() == "anonymous" or service.get("sasUri")
    if not identity.names_principal(service):
        if account.credential is not None or is_public:
            return account
        if service.get("encryptedCredential") or service.get("connectionString"):
            raise Unsupported(
                f"The linked service '{service.name}' has no credential that works outside Azure, "
                "which alone can read an encryptedCredential. Give it an account key, a shared "
                "access signature or a service principal, or bind it."
            )
    bearer = identity.Bearer.of_service(service, identity.STORAGE, account.endpoint)
    return replace(account, credential=Tokens(bearer, account.endpoint))


def _split(address: str) -> tuple[str, str]:
    """An account's own address and its name. Emulators have the name in the path."""
    try:
        parts = urlsplit(address.strip())
    except ValueError:
        return address, ""
    host, origin = parts.hostname or "", f"{parts.scheme}://{parts.netloc}"
    if "." in host and not _is_ip(host):
        return origin, host.partition(".")[0]
    name = parts.path.strip("/").partition("/")[0] if host else ""
    return f"{origin}/{name}", name


def _name_in(address: str) -> str:
    return _split(address)[1]


def _blob_endpoint(address: str) -> str:
    # A Data Lake Gen2 account serves the same files at its Blob address.
    return _split(address)[0].replace(".dfs.", ".blob.", 1)


def _is_ip(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
