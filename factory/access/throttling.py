"""What django-axes asks of us."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from factory.access import refusals
from factory.errors import Throttled


def username_of(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Names ignore case, so changing it must not buy more tries."""
    return str((credentials or request.POST).get("username", "")).strip().upper().lower()[:150]


def locked_out(request: HttpRequest, *_: object) -> HttpResponse:
    minutes = round(settings.AXES_COOLOFF_TIME * 60)
    refusal = Throttled(f"There were too many failed sign-ins. Try again in {minutes} minutes.")
    response = refusals.page(request, refusal)
    response["Retry-After"] = minutes * 60
    return response
