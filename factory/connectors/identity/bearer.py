"""The one way to a token. It is given for an address, and only if it is meant for that host."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

from factory.access import azure_hosts, azure_permits
from factory.connectors.errors import ConnectorError, Unsupported
from factory.connectors.http.guard import is_loopback
from factory.connectors.identity import clouds, principals, tokens
from factory.connectors.identity.clouds import Audience, Cloud
from factory.connectors.identity.principals import Principal, Setting
from factory.expressions import to_text
from factory.expressions.foreseeing import is_unknown

if TYPE_CHECKING:
    from factory.connectors.resolve import LinkedService, Resolver


class NotAllowed(Unsupported):
    default_code = "AzureSignInNotAllowed"


class WrongHost(Unsupported):
    default_code = "TokenNotForHost"


@dataclass(frozen=True, repr=False, eq=False)
class Bearer:
    """Making one contacts nothing but the vault that holds the principal's secret."""

    resolver: "Resolver"
    principal: Principal
    cloud: Cloud
    resource: str
    listed: tuple[str, ...]  # the hosts that an admin added for the resource

    @classmethod
    def of(
        cls,
        resolver: "Resolver",
        who: str,
        kind: str,
        setting: Setting,
        audience: Audience | str,
        url: str,
        *,
        needs_permit: bool = True,
    ) -> Self:
        """`who` starts a sentence. `audience` may be a resource, as a definition writes it."""
        permit = azure_permits.of(resolver.factory)
        if resolver.factory.sandbox or (needs_permit and not permit.is_allowed):
            raise NotAllowed(refusal(who, is_sandbox=resolver.factory.sandbox))
        if not audience:
            raise ConnectorError(f"{who} names no resource to sign in to.", "InvalidParameter")
        name = to_text(setting("azureCloudType") or "")
        if name and not is_unknown(name):
            cloud = clouds.named(name)
        else:
            cloud = clouds.serving(audience, _parse(url).host or "") or tokens.default_cloud()
        resource = audience if isinstance(audience, str) else cloud.resource(audience)
        principal = principals.read(kind, setting, resolver.credential, who)
        tokens.foresee(principal)
        key = azure_hosts.resource_key(resource)
        listed = tuple(host for each, host in permit.pairs if each == key)
        bearer = cls(resolver, principal, cloud, resource, listed)
        if not (resolver.is_offline and is_unknown(f"{resource} {name} {_parse(url).host or url}")):
            bearer.check(url)
        return bearer

    @classmethod
    def of_service(cls, service: "LinkedService", audience: Audience | str, url: str) -> Self:
        return cls.of(
            service.resolver,
            f"The linked service '{service.name}'",
            service.text("authenticationType") or service.text("authentication"),
            service.get,
            audience,
            url,
            needs_permit=not (audience is clouds.STORAGE and principals.has_own_key(service)),
        )

    def admits(self, url: str) -> bool:
        parts = _parse(url)
        host, port = parts.host or "", parts.port or (443 if parts.scheme == "https" else 80)
        if parts.scheme == "http":
            return is_loopback(host) and f"http://{host}:{port}" in self.listed
        patterns = (*self.cloud.hosts(self.resource), *self.listed)
        return parts.scheme == "https" and any(
            azure_hosts.matches(each, host, port) for each in patterns
        )

    def check(self, url: str) -> None:
        if self.admits(url):
            return
        parts = _parse(url)
        if parts.scheme != "https":
            raise WrongHost(f"A token for {self.resource} is sent only to an https:// address.")
        meant = ", ".join((*self.cloud.hosts(self.resource), *self.listed)) or "no host yet"
        raise WrongHost(
            f"A token for {self.resource} is not sent to {parts.netloc}. In {self.cloud.name} it "
            f"is meant for {meant}. An admin can list further hosts under the factory's Settings."
        )

    def token(self, url: str) -> str:
        self.check(url)
        assert not self.resolver.is_offline
        token = tokens.fetch(self.principal, self.cloud, self.resource)
        self.resolver.secrets.add(token)
        return token


def refusal(who: str, *, is_sandbox: bool) -> str:
    if is_sandbox:
        return f"{who} needs an Azure identity, which a sandbox never has. Mock or bind it."
    return (
        f"{who} needs an Azure identity, and Azure sign-in is not allowed for this factory. An "
        "admin can allow it under Settings, or with `headrace azure --allow`. Or give it another "
        "credential, bind it or mock it."
    )


def token_for(service: "LinkedService", audience: Audience, host: str) -> str:
    """For a server that is no web server. The caller must verify that host's certificate."""
    return Bearer.of_service(service, audience, _at(host)).token(_at(host))


def foresee_token(service: "LinkedService", audience: Audience, host: str) -> None:
    """Raise what `token_for` is sure to raise, without asking for a token."""
    Bearer.of_service(service, audience, _at(host))


def _at(host: str) -> str:
    host = f"[{host}]" if ":" in host else host
    if _parse(url := f"https://{host}").host != host.lower() and not is_unknown(host):
        raise WrongHost(f"A token is not sent to '{host}', which is not the name of a host.")
    return url


def _parse(url: str) -> Url:
    """By the parser of the libraries that connect, so that all agree on the host."""
    try:
        return parse_url(url.strip())
    except LocationParseError:
        return Url()
