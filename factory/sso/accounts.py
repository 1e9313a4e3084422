"""The users whom the provider manages. Each is found by issuer and subject, and nothing else."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import IntegrityError, transaction

from factory.access import audit, first_run, links, users
from factory.access.models import User
from factory.sso.claims import Claims, name_in, no_role, roles_in
from factory.sso.errors import Denied
from factory.sso.models import Identity

ACTOR = "single sign-on"
LONGEST_ASK = timedelta(seconds=60)  # four calls, each just within its timeouts


def admit(claims: Claims, asked_at: datetime, moving: User | None = None) -> Identity:
    """Find or make the account of someone who signs in. `moving` is a local user to make it of."""
    has_role = any(roles_in(claims))
    identity = _find(claims)
    if identity and moving and identity.user != moving:
        raise Denied(
            f"That person at the provider is already the user {identity.user}. An admin must "
            f"delete that user before {moving} can move."
        )
    try:
        if not identity:
            if not has_role:
                raise no_role(claims)
            identity = _enrol(claims, asked_at, moving)
        follow(identity, claims, asked_at)
        if not identity.user.is_active:
            raise Denied(f"An admin has deactivated {identity.user} in Headrace.")
    except Denied as denial:
        with audit.acting_as(ACTOR):
            who = f"user {identity.user}" if identity else f"subject {claims['sub']}"
            audit.record("refused", who, detail=denial.message)
        raise
    return identity


def follow(identity: Identity, claims: Claims, asked_at: datetime) -> None:
    """Give the roles that the claims give. Someone who has none left loses every session."""
    role, in_factories = roles_in(claims)
    with transaction.atomic(), audit.acting_as(ACTOR):
        row = Identity.objects.filter(pk=identity.pk)
        # Two sessions' answers can cross. One from much later is from before a jump of the clock.
        unless_newer = row.exclude(
            confirmed_at__gt=asked_at, confirmed_at__lt=asked_at + LONGEST_ASK
        )
        if unless_newer.update(confirmed_at=asked_at):
            users.set_roles(identity.user, role, in_factories, by_provider=True)
        if not (role or in_factories):
            identity.grants.all().delete()
    if not (role or in_factories):
        raise no_role(claims)


@transaction.atomic
def release(user: User) -> None:
    """Make a managed user a local one, with the roles that they have."""
    for identity in Identity.objects.filter(user=user):
        audit.record("changed", f"user {user}", detail=f"no longer {identity}")
        identity.delete()


def _find(claims: Claims) -> Identity | None:
    known = Identity.objects.filter(issuer=settings.OIDC_ISSUER, subject=claims["sub"])
    return known.select_related("user").first()


def _enrol(claims: Claims, asked_at: datetime, moving: User | None) -> Identity:
    try:
        with transaction.atomic(), audit.acting_as(moving or ACTOR):
            user = moving or User(username=_free_name(claims), role="")
            user.set_unusable_password()  # which also ends the sessions of a user who moves
            user.save(update_fields=["password"] if moving else None)
            links.void(user)
            identity = Identity.objects.create(
                user=user, issuer=settings.OIDC_ISSUER, subject=claims["sub"], confirmed_at=asked_at
            )
            audit.record("changed" if moving else "created", f"user {user}", detail=str(identity))
            return identity
    except IntegrityError:
        raise Denied("Another sign-in was making this account just now. Try again.") from None


def _free_name(claims: Claims) -> str:
    name = name_in(claims)
    # The first administrator's name stays free for the way back in.
    return first_run.free_name(name, skip=name.lower() == first_run.FIRST_NAME)
