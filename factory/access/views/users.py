from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from factory.access import hosts, links, users
from factory.access.forms import UserForm
from factory.access.models import User
from factory.access.roles import Role
from factory.errors import Refused
from factory.ui.pages import done, page


@page(Role.ADMIN)
def index(request: HttpRequest) -> HttpResponse:
    return render(request, "access/users.html", {"users": User.objects.order_by("username")})


@page(Role.ADMIN)
@never_cache
def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    form = UserForm(request.POST or None, instance=get_object_or_404(User, pk=pk) if pk else None)
    if not form.is_valid():
        return render(request, "access/user_form.html", {"form": form, "adding": not pk})
    users.save(form.instance)
    if pk or not form.instance.is_active:
        return done(request, f"Saved {form.instance}.")
    return _show_link(request, form.instance)


@page(Role.ADMIN)
@require_POST
@never_cache
def new_link(request: HttpRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    if not user.is_active:
        raise Refused(f"{user} may not sign in. Change that and save, then make the link.")
    return _show_link(request, user)


@page(Role.ADMIN)
@require_POST
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    user = get_object_or_404(User, pk=pk)
    users.delete(user)
    return done(request, f"Deleted {user}.")


def _show_link(request: HttpRequest, user: User) -> HttpResponse:
    link = hosts.origin(request) + links.issue(user)
    response = render(request, "access/user_link.html", {"invited": user, "link": link})
    return trigger_client_event(response, "refresh")
