"""Signing in and out, and choosing a password."""

from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth import views as auth_views
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET

from factory.access import links, users
from factory.access.forms import SignInForm
from factory.access.models import User
from factory.access.roles import Forbidden, Role, public, requires
from factory.sso import grants

CAME_BY_LINK = "came_by_link"
ASK_WHO = "ask_who"


class SignIn(auth_views.LoginView):
    template_name = "access/sign_in.html"
    form_class = SignInForm
    redirect_authenticated_user = True

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # A session that the provider no longer vouches for goes back there, once.
        if settings.OIDC_ISSUER and grants.has_lapsed(request):
            request.session.flush()
            return onward(request, self._sso_start())
        return super().get(request, *args, **kwargs)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not settings.PASSWORDS:
            raise Forbidden("Passwords are turned off on this server.")
        return super().post(request, *args, **kwargs)

    def get_context_data(self, **given: Any) -> dict[str, Any]:
        context = super().get_context_data(**given)
        context["sso_start"] = settings.OIDC_ISSUER and self._sso_start()
        return context if settings.PASSWORDS else context | {"form": None}

    def _sso_start(self) -> str:
        return reverse("sso-start", query={"next": self.get_success_url()})


class SignOut(auth_views.LogoutView):
    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        response = super().post(request, *args, **kwargs)
        if settings.OIDC_ISSUER:
            # Or the provider's own session would let the next person at this browser in.
            request.session[ASK_WHO] = True
        return response


sign_in = public(SignIn.as_view())
sign_out = public(SignOut.as_view())


def onward(request: HttpRequest, address: str) -> HttpResponse:
    """Leads to the provider. After a form, the policy's form-action would stop a redirect."""
    response = render(request, "access/onward.html", {"address": address})
    response["Refresh"] = f"0; url={address}"
    return response


@public
@require_GET
@never_cache
def sign_in_by_link(request: HttpRequest, text: str) -> HttpResponse:
    user = links.redeem(text)
    if user is None:
        spent = "This sign-in link was used already, or has expired."
        if request.user.is_authenticated:
            messages.warning(request, f"{spent} You are still signed in as {request.user}.")
            return redirect("/")
        raise Forbidden(
            f"{spent} Ask an admin for a new one, or run `headrace signin` on the server."
        )
    request.session.flush()  # Django would keep the marks of the same user's earlier session
    auth.login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    if not settings.PASSWORDS:
        request.session[links.RESCUED] = True
        request.session.set_expiry(timezone.now() + links.RESCUE_LIFETIME)
        return redirect("/")
    request.session[CAME_BY_LINK] = True
    advice = 'You are signed in as {}. <a href="{}">Set a password</a> for next time.'
    messages.info(request, format_html(advice, user, reverse("password_change")))
    return redirect("/")


@requires(Role.VIEWER, anywhere=True)
@sensitive_post_parameters()
def password(request: HttpRequest) -> HttpResponse:
    user = User.objects.get(username=request.user.get_username())
    if reason := users.why_no_password(user):
        raise Forbidden(reason)
    knows_old = user.has_usable_password() and CAME_BY_LINK not in request.session
    form = (PasswordChangeForm if knows_old else SetPasswordForm)(user, request.POST or None)
    form.fields["new_password1"].help_text = "At least 10 characters, and not a common one."
    if not form.is_valid():
        return render(request, "access/password.html", {"form": form})
    users.save_password(form.save(commit=False))
    auth.update_session_auth_hash(request, user)
    request.session.pop(CAME_BY_LINK, None)
    messages.success(request, "Your password is set. Your other sessions were signed out.")
    return redirect("/")
