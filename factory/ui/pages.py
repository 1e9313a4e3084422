"""What the dashboard's views share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from factory.access import visible
from factory.access.roles import Role, demand_sign_in, requires
from factory.errors import Refused
from factory.fields import storable
from factory.site.addresses import refuse_nul
from factory.ui.formats import in_zone

View = Callable[..., HttpResponseBase]


def page(role: Role, *, post: Role | None = None, anywhere: bool = False) -> Callable[[View], View]:
    """Turn the address's `factory` into a Factory, require a role there, and show refusals."""

    def decorate(view: View) -> View:
        @requires(role, post=post, anywhere=anywhere)
        @wraps(view)
        def admitted(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
            try:
                return view(request, **kwargs)
            except Refused as refusal:
                return _refuse(request, refusal)

        @wraps(admitted)
        def wrapper(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
            demand_sign_in(request.user)
            try:
                refuse_nul(request)
                if "factory" in kwargs:
                    kwargs["factory"] = visible.factory(request.user, kwargs["factory"])
                    request.factory = kwargs["factory"]  # type: ignore[attr-defined]
            except Refused as refusal:
                return _refuse(request, refusal)
            return admitted(request, **kwargs)

        return wrapper

    return decorate


def _refuse(request: HttpRequest, refusal: Refused) -> HttpResponse:
    if not (is_htmx(request) and request.method == "POST"):
        raise refusal
    # The page stays, with whatever was typed in it.
    return _toast(HttpResponse(status=204), refusal.message, "error")


def is_htmx(request: HttpRequest) -> bool:
    return request.headers.get("HX-Request") == "true"


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


@contextmanager
def refusals_in(form: BaseForm, field: str | None = None) -> Iterator[None]:
    """Show a refusal as an error of the form, and go on after the block."""
    try:
        yield
    except Refused as refusal:
        form.add_error(field, in_zone(refusal.message))


def go(request: HttpRequest, url: str, message: str = "") -> HttpResponse:
    """Finish an action by leaving for another page."""
    if message:
        messages.success(request, in_zone(message))
    return HttpResponseClientRedirect(url) if is_htmx(request) else redirect(url)


def done(request: HttpRequest, message: str, *, failed: bool = False) -> HttpResponse:
    """Finish an action on the same page: close the pane, say so, and refresh live regions."""
    if not is_htmx(request):
        level = messages.ERROR if failed else messages.SUCCESS
        messages.add_message(request, level, in_zone(message))
        return redirect(previous_page(request))
    response = HttpResponse(status=204)
    for event in ("closePane", "done", "refresh"):
        trigger_client_event(response, event)
    return _toast(response, message, "error" if failed else "good")


def previous_page(request: HttpRequest) -> str:
    url = request.headers.get("Referer", "")
    return url if url_has_allowed_host_and_scheme(url, request.get_host()) else "/"


def _toast(response: HttpResponse, text: str, level: str) -> HttpResponse:
    # It travels in a header, and proxies limit those.
    shown = storable(in_zone(text))[:600]
    return trigger_client_event(response, "toast", {"text": shown, "level": level})
