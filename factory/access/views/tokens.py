from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from factory.access import hosts, tokens
from factory.access.forms import TokenForm
from factory.access.models import Token
from factory.access.roles import Role
from factory.ui.pages import done, page


@page(Role.ADMIN)
def index(request: HttpRequest) -> HttpResponse:
    rows = Token.objects.order_by(F("revoked_at").desc(nulls_first=True), "-pk")
    return render(request, "access/tokens.html", {"tokens": rows})


@page(Role.ADMIN)
@never_cache
def new(request: HttpRequest) -> HttpResponse:
    form = TokenForm(request.POST or None)
    if not form.is_valid():
        return render(request, "access/token_form.html", {"form": form})
    context = {**form.cleaned_data, "text": form.issue(), "origin": hosts.origin(request)}
    return trigger_client_event(render(request, "access/token_text.html", context), "refresh")


@page(Role.ADMIN)
@require_POST
def revoke(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=pk)
    tokens.revoke(token)
    return done(request, f"Revoked {token}.")
