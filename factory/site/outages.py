"""What a request is told while the database cannot be used."""

import logging

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from factory.api.base.errors import Unavailable

logger = logging.getLogger("headrace.web")


def refusal(error: OperationalError, during: str) -> Unavailable:
    # No traceback: one for every request would help to fill a disk.
    logger.error("The database failed during %s: %s", during, error)
    return Unavailable("The database is busy, down or full. Try again.")


class OutageMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, OperationalError):
            return None
        # The route and not the path, which may hold a one-time link.
        route = request.resolver_match.route if request.resolver_match else ""
        unavailable = refusal(error, f"{request.method} /{route}")
        context = {"heading": "Unavailable", "message": unavailable.message}
        # Without the request, or the page would ask the database who is signed in.
        return HttpResponse(render_to_string("error.html", context), status=unavailable.status)
