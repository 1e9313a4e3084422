from datetime import timedelta
from urllib.parse import quote

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django_htmx.http import HttpResponseClientRefresh

from factory.access.roles import Role
from factory.ui.fields import ZoneField
from factory.ui.pages import is_htmx, page


class ZoneForm(forms.Form):
    zone = ZoneField(
        label="Show times in",
        help_text="Type a city. For this browser only: triggers keep their own zones.",
    )


@page(Role.VIEWER, anywhere=True)
def choose(request: HttpRequest) -> HttpResponse:
    form = ZoneForm(request.POST or None, initial={"zone": timezone.get_current_timezone_name()})
    if not form.is_valid():
        return render(request, "factory/time_zone.html", {"form": form})
    response = HttpResponseClientRefresh() if is_htmx(request) else redirect("home")
    zone = quote(form.cleaned_data["zone"], safe="")
    response.set_cookie("zone", zone, max_age=timedelta(days=365), samesite="Lax")
    return response
