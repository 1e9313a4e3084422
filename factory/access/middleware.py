from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase

from factory.access import audit, refusals
from factory.access.roles import Can
from factory.errors import Refused

Handler = Callable[[HttpRequest], HttpResponseBase]


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", settings.CONTENT_SECURITY_POLICY)
        return response

    return middleware


class AccessMiddleware:
    """Names the actor, shuts views that lack a rule, and shows refusals as pages."""

    def __init__(self, get_response: Handler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        vars(request)["can"] = Can(request)
        with audit.acting_as(request.user):
            return self.get_response(request)

    def process_view(self, request: HttpRequest, view: object, *_: object) -> None:
        in_admin = request.resolver_match and request.resolver_match.app_name == "admin"
        if not in_admin and not hasattr(view, "access_rule"):
            raise PermissionDenied("This view lacks @requires or @public.")

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponseBase | None:
        return refusals.respond(request, error) if isinstance(error, Refused) else None
