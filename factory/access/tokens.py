"""API tokens."""

import hashlib
import secrets
from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone

from factory.access import audit
from factory.access.models import Token
from factory.access.roles import Forbidden, NotSignedIn, Role, demand
from factory.errors import Refused

# Noting every use would make each read a write.
USE_NOTED_EVERY = timedelta(minutes=5)
MAX_DAYS = 3650


def digest(text: str) -> str:
    # The text is random and long, so it needs no slow hash.
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


@transaction.atomic
def issue(name: str, role: str, *, factory: str = "", expires_at: datetime | None = None) -> str:
    """Store a new token and return its text, which cannot be read again."""
    text = f"hr_{secrets.token_hex(24)}"
    token = Token(name=name.strip(), role=role, factory=factory, expires_at=expires_at)
    token.digest, token.hint, token.created_by = digest(text), text[:8], audit.actor()
    try:
        token.full_clean()
    except ValidationError as error:
        problems = (f"{field}: {' '.join(texts)}" for field, texts in error.message_dict.items())
        raise Refused(" ".join(problems)) from None
    token.save()
    audit.record("created", f"token {token}", factory=factory, detail=f"role {role}")
    return text


@transaction.atomic
def revoke(token: Token) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record("revoked", f"token {token}", factory=token.factory)


def bearer(request: HttpRequest) -> str:
    scheme, _, text = request.headers.get("Authorization", "").partition(" ")
    return text.strip() if scheme.lower() == "bearer" else ""


def identify(text: str) -> Token:
    """The live token with this text, which becomes the request's actor."""
    token = Token.objects.filter(digest=digest(text)).first() if text else None
    if token is None:
        raise NotSignedIn(
            "The token is missing or unknown. Make one on the Tokens page, or with "
            "`headrace token NAME`."
        )
    if token.revoked_at:
        raise NotSignedIn("The token was revoked.", code="InvalidAuthenticationToken")
    if token.expired:
        raise NotSignedIn("The token has expired.", code="ExpiredAuthenticationToken")
    now = timezone.now()
    if token.last_used_at is None or token.last_used_at < now - USE_NOTED_EVERY:
        Token.objects.filter(pk=token.pk).update(last_used_at=now)
    audit.identify(f"token {token}")
    return token


def authorize_role(text: str, role: Role) -> Token:
    """For a caller that itself leaves out the factories that the token does not reach."""
    token = identify(text)
    demand(token, role)
    return token


def authorize(text: str, role: Role, factory_name: str) -> Token:
    """The token, if it may act as `role` on that factory. Raises a 401 or a 403 otherwise."""
    token = authorize_role(text, role)
    if not token.reaches(factory_name):
        raise Forbidden(f"The token '{token}' is limited to the factory '{token.factory}'.")
    return token


def authenticate(text: str, factory_name: str | None = None) -> Token | None:
    """The live token that reaches this factory, whatever its role."""
    try:
        token = identify(text)
    except NotSignedIn:
        return None
    return token if token.reaches(factory_name) else None
