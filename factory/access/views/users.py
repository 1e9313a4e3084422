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
    found = User.objects.order_by("username").prefetch_related("factory_roles", "identity")
    return render(request, "access/users.html", {"users": found})


@page(Role.ADMIN)
@never_cache
def edit(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    form = UserForm(request.POST or None, instance=get_object_or_404(User, pk=pk) if pk else None)
    wants_link = "link" in request.POST
    if wants_link and form.is_valid() and not form.instance.is_active:
        form.add_error("is_active", "A link works only for a user who may sign in.")
    if wants_link and (reason := users.why_no_password(form.instance)):
        raise Refused(reason)
    if not form.is_valid():
        return render(request, "access/user_form.html", {"form": form, "adding": not pk})
    users.save(form.instance, form.in_factories)
    if wants_link or (not pk and form.instance.is_active and form.instance.may_set_password):
        return _show_link(request, form.instance)
    return done(request, f"Saved {form.instance}.")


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
