from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from factory.access.roles import Role
from factory.models import Factory
from factory.views.pages import page


@page(Role.VIEWER)
def home(request: HttpRequest) -> HttpResponse:
    return redirect("factories")


@page(Role.VIEWER)
def index(request: HttpRequest) -> HttpResponse:
    return render(request, "base.html", {"factories": Factory.objects.all()})
