from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render
from django.utils.functional import SimpleLazyObject

from factory.access import links
from factory.access.models import User
from factory.access.roles import AccessRule
from factory.sso import grants
from factory.sso.errors import NoAnswer

Handler = Callable[[HttpRequest], HttpResponseBase]


def confirmed_user(get_response: Handler) -> Handler:
    """Whoever is no longer vouched for is a stranger, to every view and template alike."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        doubts: list[NoAnswer] = []

        def user() -> Any:
            try:
                return _user_of(request) or AnonymousUser()
            except NoAnswer as doubt:
                doubts.append(doubt)
                return AnonymousUser()

        vars(request)["user"] = SimpleLazyObject(user)
        response = get_response(request)
        return _outage(request, doubts[0]) if doubts and not _is_public(request) else response

    return middleware


def _user_of(request: HttpRequest) -> User | None:
    user = auth.get_user(request)
    if not isinstance(user, User):
        return None
    if grants.KEY in request.session or user.is_managed:
        return grants.confirm(user, request.session.get(grants.KEY, 0))
    if settings.PASSWORDS or links.RESCUED in request.session:
        return user
    request.session.flush()
    return None


def _is_public(request: HttpRequest) -> bool:
    view = request.resolver_match and request.resolver_match.func
    return getattr(view, "access_rule", None) == AccessRule(None, None)


def _outage(request: HttpRequest, doubt: NoAnswer) -> HttpResponseBase:
    """The session stays, and pages send their polls and edits again after a 503."""
    message = f"Your access cannot be confirmed, so nothing was done. {doubt.message}"
    response = render(request, "sso/outage.html", {"message": message}, status=doubt.status)
    response["Retry-After"] = grants.PAUSE.seconds
    return response
