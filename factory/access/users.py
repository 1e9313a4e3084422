"""Changes to users, for pages and the admin alike."""

from collections.abc import Collection, Iterator, Mapping
from copy import copy

from django.db import transaction

from factory.access import audit, factory_roles, links
from factory.access.models import USER_ROLES, User
from factory.access.roles import Role
from factory.errors import NotFound, Refused

EDITABLE = ("username", "email", "role", "is_active")


@transaction.atomic
def save(user: User, in_factories: Mapping[str, str] | None = None) -> None:
    """Without `in_factories`, the user keeps their roles in single factories.

    A managed user keeps all the roles that the provider gave.
    """
    if user.pk:
        _update(user)
    else:
        user.set_unusable_password()
        user.save()
        detail = f"role {user.role or 'none'}" + ("" if user.is_active else ", deactivated")
        audit.record("created", f"user {user}", detail=detail)
    factory_roles.replace(user, None if user.is_managed else in_factories)


def set_roles(
    user: User, role: str, in_factories: Mapping[str, str], *, by_provider: bool = False
) -> None:
    """Give exactly these roles. `role` is the general one, and may be empty.

    Writes nothing if nothing differs. Refuses an admin with roles in single factories, a name
    that no factory can have, and demoting the last admin. Only the provider may do that, and only
    it sets the roles of the users that it manages.
    """
    if role and role not in dict(USER_ROLES):
        raise Refused(f"A user's role is one of {', '.join(dict(USER_ROLES))}, not '{role}'.")
    wanted = factory_roles.checked(role, in_factories)
    same = User.objects.filter(pk=user.pk, role=role).exists()
    if not same or factory_roles.differ(user, wanted):
        with transaction.atomic():
            if role != Role.ADMIN and not by_provider:
                require_another_admin([user])
            before = _locked(user)  # so that nothing else of a stale `user` is written
            if before.is_managed and not by_provider:
                raise Refused(f"{before} uses single sign-on, so the provider sets their roles.")
            stored = copy(before)
            stored.role = role
            stored.save(update_fields=["role"])
            _record(before, stored)
            factory_roles.replace(stored, wanted)
    user.role = role
    vars(user).pop("in_factories", None)


def _locked(user: User) -> User:
    stored = User.objects.select_for_update().filter(pk=user.pk).first()
    if stored is None:
        raise NotFound(f"The user {user} has been deleted.")
    return stored


def _update(user: User) -> None:
    if not (user.is_active and user.role == Role.ADMIN):
        require_another_admin([user])
    before = _locked(user)
    if before.is_managed:
        user.role = before.role
    user.deactivations = before.deactivations + (before.is_active and not user.is_active)
    user.save(update_fields=[*EDITABLE, "deactivations"])
    if before.is_active != user.is_active:
        links.void(user)
    _record(before, user)


def _record(before: User, user: User) -> None:
    if detail := ", ".join(_changes(before, user)):
        audit.record("changed", f"user {user}", detail=detail)


def _changes(before: User, user: User) -> Iterator[str]:
    if user.username != before.username:
        yield f"renamed from {before}"
    if user.role != before.role:
        yield f"role {user.role or 'none'} (was {before.role or 'none'})"
    if user.email != before.email:
        yield f"e-mail {user.email or 'removed'}"
    if user.is_active != before.is_active:
        yield "reactivated" if user.is_active else "deactivated"


def why_no_password(user: User) -> str:
    """Empty if they may have one, and so a link from an admin."""
    if user.is_managed:
        return f"{user} uses single sign-on, and has no password or sign-in link."
    return "" if user.may_set_password else "Passwords are turned off on this server."


@transaction.atomic
def save_password(user: User) -> None:
    """Only that, so that it cannot undo what an admin has just changed."""
    user.save(update_fields=["password"])
    password_changed(user)


def password_changed(user: User) -> None:
    links.void(user)
    audit.record("changed", f"password of {user}")


@transaction.atomic
def delete(*chosen: User) -> None:
    """All of them, or none."""
    require_another_admin(chosen)
    for user in chosen:
        audit.record("deleted", f"user {user}")
        user.delete()


def require_another_admin(leaving: Collection[User]) -> None:
    # Locked, so that two admins cannot demote each other at once.
    active = User.objects.filter(role=Role.ADMIN, is_active=True).order_by("pk")
    admins = list(active.select_for_update())
    if admins and set(admins) <= set(leaving):
        names = " and ".join(map(str, admins))
        only = "is the only admin" if len(admins) == 1 else "are the only admins"
        raise Refused(f"{names} {only}. Make someone else an admin first.")
