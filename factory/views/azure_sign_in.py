"""An admin's say on whether a factory signs in to Azure, and where its tokens may go."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from factory.access import azure_permits
from factory.access.roles import Role
from factory.models import Factory
from factory.ui.pages import done, page, posted, refusals_in

_MONO = {"class": "mono", "autocomplete": "off"}


class HostForm(forms.Form):
    resource = forms.CharField(
        help_text="As the definition names it, such as api://orders.",
        widget=forms.TextInput(_MONO | {"autofocus": True}),
    )
    host = forms.CharField(
        help_text="Such as api.example.com, api.example.com:8443 or *.example.com.",
        widget=forms.TextInput(_MONO),
    )


@page(Role.ADMIN)
@require_POST
def allow(request: HttpRequest, factory: Factory) -> HttpResponse:
    wanted = request.POST.get("allow") == "on"
    azure_permits.change(factory, is_allowed=wanted)
    return done(request, f"{factory} may {'now' if wanted else 'no longer'} sign in to Azure.")


@page(Role.ADMIN)
def host(request: HttpRequest, factory: Factory) -> HttpResponse:
    form = HostForm(posted(request))
    if form.is_valid():
        pair = form.cleaned_data["resource"], form.cleaned_data["host"]
        if "drop" in request.POST:
            azure_permits.change(factory, remove=[pair])
            return done(request, f"{pair[1]} no longer gets those tokens.")
        with refusals_in(form):
            azure_permits.change(factory, add=[pair])
            return done(request, f"{pair[1]} now gets tokens for {pair[0]}.")
    return render(request, "factory/token_host.html", {"form": form})
