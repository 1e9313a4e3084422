"""Roles, and the rule that every view carries."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar, cast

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


class NotSignedIn(Refused):
    status = 401
    default_code = "AuthenticationFailed"


class Forbidden(Refused):
    status = 403
    default_code = "AuthorizationFailed"


def has_role(holder: object, role: Role) -> bool:
    """Whether a user or a token has this role, or one that includes it."""
    held = getattr(holder, "role", "") if getattr(holder, "is_active", False) else ""
    return role in INCLUDES.get(held, ())


def demand(holder: object, role: Role) -> None:
    if not getattr(holder, "is_active", False):
        raise NotSignedIn("Sign in first.")
    if not has_role(holder, role):
        held = getattr(holder, "role", "")
        raise Forbidden(f"This needs the {role} role, and '{holder}' has the {held} role.")


@dataclass(frozen=True)
class AccessRule:
    """The roles needed to read an address and to post to it. None leaves it to the view."""

    read: Role | None
    write: Role | None


def requires(role: Role, *, post: Role | None = None) -> Callable[[View], View]:
    """Admit signed-in users with `role`. `post` names a higher role for making changes."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, /, *args: Any, **kwargs: Any) -> HttpResponseBase:
            demand(request.user, role if request.method in READING else post or role)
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
    """`request.can`, which lets templates hide what the user may not do."""

    user: object

    @property
    def operate(self) -> bool:
        return has_role(self.user, Role.OPERATOR)

    @property
    def edit(self) -> bool:
        return has_role(self.user, Role.EDITOR)

    @property
    def administer(self) -> bool:
        return has_role(self.user, Role.ADMIN)
