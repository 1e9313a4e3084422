"""Signing in and out, and choosing a password."""

from django.contrib import auth, messages
from django.contrib.auth import views as auth_views
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_GET

from factory.access import links, users
from factory.access.forms import SignInForm
from factory.access.models import User
from factory.access.roles import Forbidden, Role, public, requires

CAME_BY_LINK = "came_by_link"

sign_in = public(
    auth_views.LoginView.as_view(
        template_name="access/sign_in.html", form_class=SignInForm, redirect_authenticated_user=True
    )
)
sign_out = public(auth_views.LogoutView.as_view())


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
    auth.login(request, user, backend="django.contrib.auth.backends.ModelBackend")
    request.session[CAME_BY_LINK] = True
    advice = 'You are signed in as {}. <a href="{}">Set a password</a> for next time.'
    messages.info(request, format_html(advice, user, reverse("password_change")))
    return redirect("/")


@requires(Role.VIEWER, anywhere=True)
@sensitive_post_parameters()
def password(request: HttpRequest) -> HttpResponse:
    user = User.objects.get(username=request.user.get_username())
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
