"""Signing a request in, for a Web activity or for a linked service."""

import json
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlencode

from factory.connectors.errors import ConnectorError, Unsupported
from factory.connectors.http.client import HttpError, Request, basic, send
from factory.connectors.http.pools import Tls
from factory.connectors.identity import Bearer, is_azure_kind
from factory.connectors.resolve import Resolver
from factory.definitions.base import member

# Gives a setting as text, with its secret fetched; "" if it is absent.
Setting = Callable[[str], str]

SUPPORTED = {"", "anonymous", "none", "basic", "clientcertificate", "oauth2clientcredential"}


def unsupported(kind: str) -> str | None:
    """Why Headrace cannot sign in that way, if it cannot."""
    if kind.lower() in SUPPORTED or is_azure_kind(kind):
        return None
    return f"Headrace does not support {kind} authentication."


def with_bearer(request: Request, bearer: Bearer) -> Request:
    signed = replace(request, bearer=bearer)
    signed.check_bearer()
    return signed


def sign_in(request: Request, kind: str, setting: Setting, resolver: Resolver) -> Request:
    """For all but Azure's sign-ins. What is derived from a secret is one too: servers echo it."""
    if kind.lower() not in SUPPORTED:
        raise Unsupported(
            f"Headrace does not support {kind} authentication here. Use Basic, a client "
            "certificate or an Authorization header, or mock the activity."
        )
    match kind.lower():
        case "basic":
            authorization = basic(setting("username"), setting("password"))
        case "oauth2clientcredential":
            asking = _token_request(request, setting)
            if resolver.is_offline:
                asking.check_sandbox()
                return request
            authorization = f"Bearer {_token(asking)}"
        case "clientcertificate":
            pfx = setting("pfx") or setting("embeddedCertData")
            if not pfx:
                raise ConnectorError("ClientCertificate authentication needs the PFX file itself.")
            return replace(request, tls=Tls(request.tls.verify, pfx, setting("password")))
        case _:
            return request
    resolver.secrets.add(authorization.partition(" ")[2])
    return request.with_headers({"Authorization": authorization})


def _token_request(request: Request, setting: Setting) -> Request:
    form = {
        "grant_type": "client_credentials",
        "client_id": setting("clientId"),
        "client_secret": setting("clientSecret"),
        "scope": setting("scope"),
        "resource": setting("resource"),
    }
    return replace(
        request,
        method="POST",
        url=setting("tokenEndpoint"),
        headers={"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"},
        body=urlencode({name: value for name, value in form.items() if value}).encode(),
    )


def _token(asking: Request) -> str:
    response = send(asking, limit=1024**2)
    if not response.ok:
        raise HttpError(response.failure)
    try:
        token = member(json.loads(response.text), "access_token")
    except ValueError:
        token = None
    if not isinstance(token, str):
        raise HttpError(f"The answer of {asking.shown_url} holds no access_token.")
    return token
