from collections.abc import Callable
from functools import wraps

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from factory.access import hosts
from factory.access.models import User
from factory.access.roles import demand_sign_in, public
from factory.access.views.signing_in import ASK_WHO, onward
from factory.errors import Refused
from factory.sso import accounts, grants
from factory.sso.errors import Denied

View = Callable[[HttpRequest], HttpResponse]


def _step(view: View) -> View:
    @public
    @never_cache
    @wraps(view)
    def step(request: HttpRequest) -> HttpResponse:
        if not settings.OIDC_ISSUER:
            raise Refused("Single sign-on is not set up on this server.")
        try:
            return view(request)
        except Refused as refusal:
            if refusal.status == 401:
                raise
            context = {"message": refusal.message, "is_denied": isinstance(refusal, Denied)}
            return render(request, "sso/failed.html", context, status=refusal.status)

    return step


@_step
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    """Reached by a link: the policy's form-action lets no form lead to another site."""
    path = request.GET.get("next", "")
    is_ours = path.startswith("/") and url_has_allowed_host_and_scheme(path, None)
    ask_who = "other" in request.GET or ASK_WHO in request.session
    return HttpResponseRedirect(_begin(request, path if is_ours else "/", ask_who=ask_who))


@_step
def move(request: HttpRequest) -> HttpResponse:
    """A local user hands their own account to the provider, by signing in to both."""
    demand_sign_in(request.user)
    if not isinstance(request.user, User) or request.user.is_managed:
        raise Refused("You use single sign-on already.")
    if request.method != "POST":
        return render(request, "sso/move.html")
    return onward(request, _begin(request, "/", ask_who=True, moving=request.user.pk))


@_step
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    from factory.sso import provider

    asked_at = timezone.now()
    tokens, claims, errand = provider.finish(request)
    moving = None
    if errand["moving"]:
        if not isinstance(request.user, User) or request.user.pk != errand["moving"]:
            raise Refused("The user who was to move is no longer signed in.")
        moving = User.objects.get(pk=request.user.pk)
    identity = accounts.admit(claims, asked_at, moving)
    grants.sign_in(request, identity, tokens, claims)
    if moving:
        messages.success(request, f"{moving} now uses single sign-on.")
    return HttpResponseRedirect(errand["next"])


def _begin(request: HttpRequest, path: str, *, ask_who: bool, moving: int | None = None) -> str:
    from factory.sso import provider

    back = hosts.origin(request) + reverse("sso-callback")
    return provider.begin(request, back, {"next": path, "moving": moving}, ask_who=ask_who)
