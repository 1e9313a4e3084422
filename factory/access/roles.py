"""Roles, and the rule that every view carries."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, Protocol, TypeVar, cast

from django.db import models
from django.http import HttpRequest, HttpResponseBase

from factory.errors import Refused

View = TypeVar("View", bound=Callable[..., HttpResponseBase])
READING = ("GET", "HEAD", "OPTIONS")


class Role(models.TextChoices):
    VIEWER = "viewer"
    OPERATOR = "operator"
    EDITOR = "editor"
    ADMIN = "admin"
    PUBLISHER = "publisher"  # for tokens only


INCLUDES: dict[str, set[Role]] = {
    Role.PUBLISHER: {Role.PUBLISHER},
    Role.VIEWER: {Role.VIEWER},
    # An event starts runs, so whoever may post one may already run pipelines.
    Role.OPERATOR: {Role.VIEWER, Role.PUBLISHER, Role.OPERATOR},
    Role.EDITOR: {Role.VIEWER, Role.PUBLISHER, Role.OPERATOR, Role.EDITOR},
    Role.ADMIN: set(Role),
}


class Holder(Protocol):
    """A user or a token."""

    role: str

    def role_in(self, factory_name: str) -> str: ...


class NotSignedIn(Refused):
    status = 401
    default_code = "AuthenticationFailed"


class Forbidden(Refused):
    status = 403
    default_code = "AuthorizationFailed"


def role_in(holder: object, factory: object = None) -> str:
    """A user's or a token's role in a factory, or else their general one. It may be empty.

    `factory` is a Factory, or the name of one that does not exist.
    """
    if not getattr(holder, "is_active", False):
        return ""
    known = cast("Holder", holder)
    return known.role if factory is None else known.role_in(str(factory))


def has_role(holder: object, role: Role, factory: object = None) -> bool:
    """Whether a user or a token has this role, or one that includes it."""
    return role in INCLUDES.get(role_in(holder, factory), ())


def has_role_anywhere(user: object, role: Role) -> bool:
    return any(has_role(user, role, factory) for factory in _places(user))


def has_role_everywhere(user: object, role: Role) -> bool:
    return all(has_role(user, role, factory) for factory in _places(user))


def _places(user: object) -> list[str | None]:
    return [None, *getattr(user, "in_factories", ())]


def demand_sign_in(holder: object) -> None:
    if not getattr(holder, "is_active", False):
        raise NotSignedIn("Sign in first.")


def demand(holder: object, role: Role, factory: object = None) -> None:
    demand_sign_in(holder)
    if not has_role(holder, role, factory):
        held, differs = role_in(holder, factory), getattr(holder, "in_factories", None)
        has = f"the {held} role" if held else "no role"
        where = f" in {factory}" if factory else " outside their own factories"
        raise Forbidden(
            f"This needs the {role} role, and '{holder}' has {has}{where if differs else ''}."
        )


@dataclass(frozen=True)
class AccessRule:
    """The roles needed to read an address and to post to it. None leaves it to the view."""

    read: Role | None
    write: Role | None


def requires(
    role: Role, *, post: Role | None = None, anywhere: bool = False
) -> Callable[[View], View]:
    """Admit users with `role` in the request's factory, or else as their general role.

    `post` names a higher role for making changes. `anywhere` is for a view that itself keeps
    to the user's factories: the role in any one will do, and a viewer's needs only a sign-in.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, /, *args: Any, **kwargs: Any) -> HttpResponseBase:
            user, needed = request.user, role if request.method in READING else post or role
            demand_sign_in(user)
            if not (anywhere and (needed == Role.VIEWER or has_role_anywhere(user, needed))):
                demand(user, needed, getattr(request, "factory", None))
            return view(request, *args, **kwargs)

        vars(guarded)["access_rule"] = AccessRule(role, post or role)
        return cast("View", guarded)

    return decorate


def public(view: View) -> View:
    """Mark a view that needs no sign-in, or that checks a token itself."""
    vars(view)["access_rule"] = AccessRule(None, None)
    return view


@dataclass(frozen=True)
class Can:
    """`request.can`, which lets templates hide what the user may not do in its factory."""

    request: HttpRequest

    def _has(self, role: Role) -> bool:
        return has_role(self.request.user, role, getattr(self.request, "factory", None))

    @property
    def operate(self) -> bool:
        return self._has(Role.OPERATOR)

    @property
    def edit(self) -> bool:
        return self._has(Role.EDITOR)

    @property
    def administer(self) -> bool:
        return self._has(Role.ADMIN)
