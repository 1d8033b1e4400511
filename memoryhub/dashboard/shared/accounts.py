"""Signing in and out, one-time links, and the way to a project."""

from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth import forms as auth_forms
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render

from memoryhub.accounts import staff
from memoryhub.accounts.actors import staff_actors
from memoryhub.accounts.models import AccessLink
from memoryhub.accounts.resets import PASSWORDS_OFF
from memoryhub.core.errors import Forbidden
from memoryhub.dashboard.shared import sign_in
from memoryhub.dashboard.shared.dialogs import bound, notify, posted
from memoryhub.dashboard.shared.screen import PageRequest
from memoryhub.dashboard.shared.single_sign_on import leave_for_provider

Purpose = AccessLink.Purpose


def _require_passwords() -> None:
    if not settings.MEMORYHUB_PASSWORDS:
        raise Forbidden(PASSWORDS_OFF)


class SignIn(auth_views.LoginView):
    template_name = "shared/accounts/sign_in.html"
    next_page = "home"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs, has_owner=staff.has_owner())

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        _require_passwords()
        return super().post(request, *args, **kwargs)

    def form_valid(self, form: auth_forms.AuthenticationForm) -> HttpResponse:
        sign_in.start_session(self.request, form.get_user(), sign_in.PASSWORD)
        return HttpResponseRedirect(self.get_success_url())

    def form_invalid(self, form: auth_forms.AuthenticationForm) -> HttpResponse:
        # Without both fields, no password was tried.
        if {"username", "password"} <= form.cleaned_data.keys():
            self._audit_failure(form.cleaned_data["username"])
        return super().form_invalid(form)

    def _audit_failure(self, typed_name: str) -> None:
        person = User.objects.filter(username=typed_name).first()
        reason = "wrong name or password"
        if getattr(self.request, "axes_locked_out", False):
            reason = "too many attempts"
        action = "staff.sign_in_failed"
        sign_in.audit(self.request, person, action, by=sign_in.PASSWORD, reason=reason)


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


def _direct_form(request: PageRequest, access: AccessLink, person: User | None) -> Any:
    """The form that spends the link without the provider. None if there is none."""
    if access.email:
        return None
    if access.purpose == Purpose.RESET:
        assert person is not None
        return _with_short_help(auth_forms.SetPasswordForm(person, posted(request)))
    if person:
        return bound(request)
    if settings.MEMORYHUB_PASSWORDS:
        return _with_short_help(bound(request, auth_forms.UserCreationForm))
    return None


def _spend(
    request: PageRequest, access: AccessLink, form: Any, person: User | None
) -> HttpResponse:
    is_joining_too = access.purpose == Purpose.INVITE and person is not None
    if person is None or access.purpose == Purpose.RESET:
        person = form.save(commit=False)
    assert person is not None
    project = staff.redeem(access, person)
    if access.purpose == Purpose.SIGN_IN:
        sign_in.start_session(request, person, sign_in.LINK)
        notify(request, _advice_after_link())
    elif not is_joining_too:
        sign_in.start_session(request, person, sign_in.PASSWORD)
    if access.purpose == Purpose.RESET:
        assert access.made_by is not None
        sign_in.audit(
            request, person, "staff.password", link_by=access.made_by.username
        )
        notify(request, "Your password is changed.")
    if project:
        return redirect("overview", project.name)
    return redirect("home")


def _advice_after_link() -> str:
    if settings.MEMORYHUB_PASSWORDS:
        advice = "If you have lost your password, choose Password"
    else:
        advice = "To connect your account to the provider, choose Single sign-on"
    return f"You are signed in. {advice} under your name."


def welcome(request: PageRequest, token: str) -> HttpResponse:
    """The page of any one-time link.

    Only a POST spends the link, because chat and mail programs open links too.
    """
    access = staff.find_link(token)
    by_provider = access.staff is None and bool(settings.MEMORYHUB_OIDC_ISSUER)
    if access.email and not by_provider:
        raise Forbidden(
            "This invitation needs single sign-on, which is no longer set up. Ask an "
            "admin for a new one."
        )
    if by_provider and "by_provider" in request.POST:
        return leave_for_provider(request, link=access.pk)
    person = access.staff
    if access.purpose == Purpose.INVITE and request.user.is_authenticated:
        person = request.user
    form = _direct_form(request, access, person)
    if form is not None and form.is_valid():
        return _spend(request, access, form, person)
    shown = {
        "form": form,
        "access": access,
        "person": person,
        "by_provider": by_provider,
    }
    return render(request, "shared/accounts/welcome.html", shown)


@login_required
def password(request: PageRequest) -> HttpResponse:
    """Changes a password. After a sign-in link, the lost old one isn't asked for."""
    _require_passwords()
    form_class: Any = auth_forms.PasswordChangeForm
    if request.session.get("may_reset_password"):
        form_class = auth_forms.SetPasswordForm
    form = _with_short_help(form_class(request.user, posted(request)))
    if form.is_valid():
        auth.update_session_auth_hash(request, form.save())
        request.session["may_reset_password"] = False
        staff.withdraw_resets(request.user)
        sign_in.audit(request, request.user, "staff.password")
        notify(request, "Your password is changed.")
        return redirect("home")
    return render(request, "shared/accounts/password.html", {"form": form})
