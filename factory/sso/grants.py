"""Keeps each session within what the provider has lately said.

A grant holds for OIDC_RECHECK_SECONDS, and is renewed in their second half, so a short outage goes
unnoticed. A refresh token may work only once: the request that takes the row's hold spends it.
No transaction is open while the provider is asked.
"""

import logging
import time
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest
from django.utils import timezone

from factory.access.models import User
from factory.errors import NotFound
from factory.sso import accounts, capacity
from factory.sso.claims import Claims
from factory.sso.errors import Denied, NoAnswer
from factory.sso.models import Grant, Identity

logger = logging.getLogger("headrace.sso")

KEY = "grant"  # in the session
PAUSE = timedelta(seconds=10)  # after a failure


def sign_in(
    request: HttpRequest, identity: Identity, tokens: Mapping[str, Any], claims: Claims
) -> None:
    if not (refresh_token := tokens.get("refresh_token") or None):
        logger.warning(
            "The sign-in provider gave no refresh token, so %s must visit it every %s seconds. "
            "It may need offline_access in HEADRACE_OIDC_SCOPES.",
            identity.user,
            settings.OIDC_RECHECK_SECONDS,
        )
    signed_out(request)
    request.session.flush()  # Django would keep the key of the same user's ended session
    auth.login(request, identity.user, backend="django.contrib.auth.backends.ModelBackend")
    now = timezone.now()
    request.session[KEY] = identity.grants.create(
        refresh_token=refresh_token,
        claims={name: claims[name] for name in ("iss", "sub", "aud", "nonce")},
        confirmed_at=now,
        held_until=now,
    ).pk
    Grant.objects.filter(confirmed_at__lt=now - timedelta(0, settings.SESSION_COOKIE_AGE)).delete()
    SessionStore.clear_expired()  # each sign-in that was only begun leaves one


def signed_out(request: HttpRequest, **_: object) -> None:
    Grant.objects.filter(pk=request.session.get(KEY, 0)).delete()


def has_lapsed(request: HttpRequest) -> bool:
    """Whether the session was the provider's, and no refresh token is left to revive it."""
    renewable = Grant.objects.filter(pk=request.session.get(KEY, 0), refresh_token__isnull=False)
    return KEY in request.session and not renewable.exists()


def confirm(user: User, key: int) -> User | None:
    """The user as they now are, or None if the session is over. Raises NoAnswer if it is unsure."""
    row = Grant.objects.filter(pk=key, identity__user=user, identity__issuer=settings.OIDC_ISSUER)
    grant = row.defer("refresh_token", "claims").first()
    if grant and _spent(grant) < 0.5:
        return user
    failure = NoAnswer("The sign-in provider has not answered.")
    try:
        if grant and _take_hold(grant):
            _renew(grant.pk)
        elif grant and _spent(grant) >= 1:
            _await_renewal(grant)
    except NoAnswer as error:
        failure = error
    if not (grant := row.first()):
        return None
    if _spent(grant) < 1:
        return User.objects.filter(pk=user.pk, is_active=True).first()
    if grant.refresh_token is None:
        return None
    raise failure


def _spent(grant: Grant) -> float:
    """The share of its time that has passed. A clock that is set back gains nobody any."""
    age = abs(timezone.now() - grant.confirmed_at)
    return age.total_seconds() / settings.OIDC_RECHECK_SECONDS


def _take_hold(grant: Grant) -> bool:
    now = timezone.now()
    if now < grant.held_until < now + 2 * accounts.LONGEST_ASK:
        return False
    unchanged = Grant.objects.filter(
        pk=grant.pk, held_until=grant.held_until, confirmed_at=grant.confirmed_at
    )
    return bool(unchanged.update(held_until=now + accounts.LONGEST_ASK, is_renewing=True))


def _renew(key: int) -> None:
    from factory.sso import provider

    row, asked_at = Grant.objects.filter(pk=key), timezone.now()
    if not (grant := row.select_related("identity__user").first()):
        return
    if grant.refresh_token is None:
        row.update(is_renewing=False)
        return
    try:
        tokens = provider.refresh(grant.refresh_token)
        # At once: the old one may be spent, whatever becomes of the rest.
        row.update(refresh_token=tokens.get("refresh_token") or grant.refresh_token)
        accounts.follow(grant.identity, provider.refreshed_claims(tokens, grant.claims), asked_at)
    except (Denied, NotFound) as refusal:
        logger.info("A session of %s has ended. %s", grant.identity.user, refusal.message)
        row.delete()
    except NoAnswer:
        row.update(held_until=timezone.now() + PAUSE, is_renewing=False)
        raise
    else:
        row.update(confirmed_at=asked_at, held_until=asked_at, is_renewing=False)


def _await_renewal(grant: Grant) -> None:
    renewing = Grant.objects.filter(pk=grant.pk, is_renewing=True)
    if not (held_until := renewing.values_list("held_until", flat=True).first()):
        return
    # Counted from the renewal's start, so that requests do not pile up behind one that hangs.
    taken = abs(timezone.now() - (held_until - accounts.LONGEST_ASK)).total_seconds()
    deadline = time.monotonic() + capacity.patience() - taken
    while time.monotonic() < deadline and renewing.exists():
        time.sleep(0.05)
