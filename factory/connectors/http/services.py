"""The request that an HttpServer, RestService or AzureFunction linked service stands for."""

from dataclasses import replace

from factory.connectors import options
from factory.connectors.errors import ConnectorError
from factory.connectors.http.authentication import sign_in, with_bearer
from factory.connectors.http.client import HttpError, Request, download
from factory.connectors.http.guard import Reach
from factory.connectors.http.pools import Tls
from factory.connectors.http.properties import join_url, read_headers
from factory.connectors.identity import Bearer, is_azure_kind
from factory.connectors.resolve import LinkedService


def base_request(service: LinkedService, url_key: str = "url") -> Request:
    """A GET of the service's address, not yet signed in."""
    binding = service.binding or ""
    if binding and not binding.lower().startswith(("http://", "https://")):
        raise ConnectorError(
            f"The linked service '{service.name}' is called over HTTP, so its binding must be an "
            "http:// or https:// address.",
            "InvalidBinding",
        )
    verify = options.flag(service.properties, "enableServerCertificateValidation", default=True)
    reach = Reach.of(sandbox=service.factory.sandbox, bound_to=binding)
    request = Request("GET", binding or service.text(url_key), reach, tls=Tls(verify))
    request.check_sandbox()  # before any secret is asked for, which a sandbox seldom has
    return request


def signed_request(service: LinkedService, relative_url: str = "") -> Request:
    """A binding replaces the credentials too: the definition's were meant for another server."""
    request = base_request(service)
    request = replace(request, url=join_url(request.url, relative_url))
    if service.binding:
        return request
    request = request.with_headers(read_headers(service.get("authHeaders")))
    kind = service.text("authenticationType")
    # An HttpServer has no such sign-in in Azure, and its downloads are not searched for the token.
    if is_azure_kind(kind) and service.type.lower() == "restservice":
        resource = service.text("aadResourceId")
        return with_bearer(request, Bearer.of_service(service, resource, request.url))
    return sign_in(request, kind, service.text, service.resolver)


def check_service(service: LinkedService) -> str:
    """An API's base address is often no page, so only a refusal or a server's error fails."""
    request = signed_request(service)
    with download(request) as response:
        if response.status in (401, 403, 407) or response.status >= 500:
            raise HttpError(response.read(4000).failure)
        return f"{request.shown_url} answered {response.status}."
