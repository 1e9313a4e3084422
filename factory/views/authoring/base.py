"""What the editor's views share."""

from django.http import HttpResponse
from django_htmx.http import trigger_client_event


def drafted(response: HttpResponse, select: str | None = None) -> HttpResponse:
    """Tell the page that a draft has changed, and which activity to select."""
    return trigger_client_event(response, "drafted", {"select": select})
