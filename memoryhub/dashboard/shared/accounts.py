"""Signing in and out, one-time links, and the way to a project."""

from typing import Any

from django.contrib import auth
from django.contrib.auth import forms as auth_forms
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts import staff
from memoryhub.accounts.actors import staff_actors
from memoryhub.accounts.models import AccessLink
from memoryhub.core.errors import Forbidden
from memoryhub.dashboard.shared.dialogs import bound, notify, posted
from memoryhub.dashboard.shared.screen import PageRequest

Purpose = AccessLink.Purpose
BACKEND = "django.contrib.auth.backends.ModelBackend"


class SignIn(auth_views.LoginView):
    template_name = "shared/accounts/sign_in.html"
    next_page = "home"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs, has_owner=staff.has_owner())


@login_required
def home(request: PageRequest, screen_name: str = "") -> HttpResponse:
    """Leads to a screen of the project that this person last looked at."""
    actors = staff_actors(request.user)
    if not actors:
        raise Forbidden(
            "You are not on the staff of any project. Ask an admin for an invitation."
        )
    project = actors[0].project
    for actor in actors:
        if actor.project.pk == request.session.get("project"):
            project = actor.project
    return redirect(screen_name or "overview", project.name)


def _with_short_help(form: Any) -> Any:
    """Replaces Django's long help texts."""
    for name, field in form.fields.items():
        field.help_text = ""
        if name.endswith("password1"):
            field.help_text = "At least 8 characters."
    return form


def welcome(request: PageRequest, token: str) -> HttpResponse:
    """The page of a one-time link: the first admin's, an invitation or a sign-in.

    Only a POST spends the link, because chat and mail programs open links too.
    """
    access = staff.find_link(token)
    person: Any = access.staff
    if access.purpose == Purpose.INVITE and request.user.is_authenticated:
        person = request.user
    if person:
        form = bound(request)
    else:
        form = _with_short_help(bound(request, auth_forms.UserCreationForm))
    if form.is_valid():
        person = person or form.save(commit=False)
        project = staff.redeem(access, person)
        auth.login(request, person, BACKEND)
        request.session["may_reset_password"] = access.purpose == Purpose.SIGN_IN
        if project:
            return redirect("overview", project.name)
        notify(
            request,
            "You are signed in. If you have lost your password, choose Password under "
            "your name.",
        )
        return redirect("home")
    return render(
        request,
        "shared/accounts/welcome.html",
        {"form": form, "access": access, "person": person},
    )


@login_required
def password(request: PageRequest) -> HttpResponse:
    """Changes a password. After a sign-in link, the lost old one isn't asked for."""
    form_class: Any = auth_forms.PasswordChangeForm
    if request.session.get("may_reset_password"):
        form_class = auth_forms.SetPasswordForm
    form = _with_short_help(form_class(request.user, posted(request)))
    if form.is_valid():
        auth.update_session_auth_hash(request, form.save())
        request.session["may_reset_password"] = False
        notify(request, "Your password is changed.")
        return redirect("home")
    return render(request, "shared/accounts/password.html", {"form": form})
