"""Every call to the provider. Authlib checks the state, PKCE and all of an ID token."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import MismatchingStateError
from authlib.integrations.django_client import DjangoIntegration, DjangoOAuth2App
from django.conf import settings
from django.http import HttpRequest
from joserfc.errors import JoseError

from factory.errors import Refused
from factory.sso import capacity
from factory.sso.addresses import is_protected
from factory.sso.claims import Claims, groups_in, is_overage
from factory.sso.errors import Denied, NoAnswer

logger = logging.getLogger("headrace.sso")

Tokens = Mapping[str, Any]
TIMEOUT_SECONDS = 5
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
_ABOUT_THE_PERSON = {
    "access_denied",
    "consent_required",
    "interaction_required",
    "invalid_grant",
    "login_required",
}
_STATES = DjangoIntegration("sso")


def check() -> list[str]:
    """Fetch the discovery document and the keys. Returns the scopes that it does not offer."""
    _discover.cache_clear()
    with _asking() as client:
        if not client.fetch_jwk_set()["keys"]:
            raise ValueError("it publishes no keys")
        wanted = settings.OIDC_SCOPES.split()
        offered = client.server_metadata.get("scopes_supported", wanted)
        return [scope for scope in wanted if scope not in offered]


def begin(request: HttpRequest, callback: str, errand: dict[str, Any], *, ask_who: bool) -> str:
    """The address to send the browser to. `finish` gives the errand back."""
    options = {"scope": settings.OIDC_SCOPES} | ({"prompt": "login"} if ask_who else {})
    with _asking() as client:
        made = client.create_authorization_url(callback, **options)
    url = str(made.pop("url"))
    client.save_authorize_data(request, redirect_uri=callback, errand=errand, **made)
    return url


def finish(request: HttpRequest) -> tuple[Tokens, Claims, dict[str, Any]]:
    state = _STATES.get_state_data(request.session, request.GET.get("state"))
    # First, so that a link from elsewhere cannot put its own "error" on our page.
    if not state:
        raise Refused("This sign-in was used already, took too long, or began in another browser.")
    with _asking() as client:
        tokens = client.authorize_access_token(request)
        if "id_token" not in tokens:
            raise ValueError("it sent no ID token")
        return tokens, _complete(client, tokens, tokens["userinfo"]), state["errand"]


def refresh(refresh_token: str) -> Tokens:
    with _asking() as client:
        try:
            return client.fetch_access_token(
                grant_type="refresh_token", refresh_token=refresh_token
            )
        except requests.HTTPError as error:
            if error.response is not None and error.response.status_code == 400:
                raise Denied("The sign-in provider refused.") from None  # some give no reason
            raise


def refreshed_claims(tokens: Tokens, first: Claims) -> Claims:
    with _asking() as client:
        claims = client.parse_refreshed_id_token(tokens, first)
        return _complete(client, tokens, claims or {"sub": first["sub"]})


def _complete(client: DjangoOAuth2App, tokens: Tokens, claims: Claims) -> Claims:
    """Some providers tell the groups only at their UserInfo endpoint."""
    subject = claims["sub"]
    if not (isinstance(subject, str) and 0 < len(subject) <= 255 and subject.isprintable()):
        raise ValueError("the ID token names no usable subject")
    is_complete = groups_in(claims) is not None or is_overage(claims)
    if is_complete or "userinfo_endpoint" not in client.server_metadata:
        if "iss" not in claims:
            raise Denied("The sign-in provider does not tell the groups again.")
        return claims
    # With no expiry, or Authlib would spend the refresh token on a short-lived access token.
    bearer = {"access_token": tokens["access_token"], "token_type": "Bearer", "userinfo": claims}
    return {**client.userinfo(token=bearer), **claims}


@contextmanager
def _asking() -> Iterator[DjangoOAuth2App]:
    """Turns each failure into a refusal that quotes no secret."""
    hour = int(time.time() // 3600)  # so that a key which the provider withdraws is dropped
    try:
        with capacity.turn():
            yield _discover(settings.OIDC_ISSUER, hour)
    except MismatchingStateError:
        raise Refused("This sign-in was used already.") from None
    except requests.RequestException as error:
        raise _no_answer(_describe(error)) from None
    except (AuthlibBaseError, JoseError) as error:
        reason = f"{error.error} ({error.description})" if error.description else str(error.error)
        if error.error in _ABOUT_THE_PERSON:
            raise Denied(f"The sign-in provider refused: {_quotable(reason)}") from None
        raise _no_answer(reason) from None
    except (ValueError, OSError) as error:
        raise _no_answer(str(error)) from None
    except (LookupError, TypeError, AttributeError):
        raise _no_answer("its answer is not in the form of OpenID Connect") from None


@lru_cache(maxsize=1)
def _discover(issuer: str, hour: int) -> DjangoOAuth2App:
    client = DjangoOAuth2App(
        _STATES,
        "sso",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET,
        server_metadata_url=f"{issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
            "hooks": {"response": [lambda *_, **__: capacity.answered()]},
        },
    )
    metadata = client.load_server_metadata()
    if metadata["issuer"] != issuer:
        raise ValueError(f"it calls itself {metadata['issuer']}, not {issuer}")
    for name in (*_ENDPOINTS, *metadata.keys() & {"userinfo_endpoint"}):
        if not is_protected(metadata.get(name)):
            raise ValueError(f"its discovery document has no https address as {name}")
    methods = metadata.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
    if "client_secret_basic" not in methods:
        client.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
    return client


def _describe(error: requests.RequestException) -> str:
    if error.response is not None:
        return f"{error.response.url} answered {error.response.status_code}"
    if isinstance(error, requests.exceptions.SSLError):
        return "its certificate or TLS was not accepted"
    if isinstance(error, requests.JSONDecodeError):
        return "its answer is not JSON"
    return "it does not answer"


def _no_answer(reason: str) -> NoAnswer:
    _discover.cache_clear()  # its keys or addresses may have changed
    message = f"The sign-in provider cannot be used: {_quotable(reason).rstrip('.')}."
    logger.warning("%s", message)
    return NoAnswer(message)


def _quotable(text: str) -> str:
    return " ".join(text.replace(settings.OIDC_CLIENT_SECRET, "**********").split())[:400]
