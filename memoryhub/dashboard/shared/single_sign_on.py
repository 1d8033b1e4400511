"""The way to the sign-in provider and back."""

from types import ModuleType
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth.decorators import login_required
from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET

from memoryhub.accounts import identities, staff
from memoryhub.accounts.identities import Claims
from memoryhub.core.errors import Forbidden, Invalid, NotFound, Refusal, Unavailable
from memoryhub.dashboard.shared import errors, sign_in, snippets
from memoryhub.dashboard.shared.dialogs import bound, notify
from memoryhub.dashboard.shared.screen import PageRequest

VISITOR_SESSION_SECONDS = 3600


def _oidc() -> ModuleType:
    if not settings.MEMORYHUB_OIDC_ISSUER:
        raise NotFound("Single sign-on is not set up here.")
    # Imported here, so that a start without a provider doesn't wait for its library.
    from memoryhub.dashboard.shared import oidc

    return oidc


def _begin(request: PageRequest, **intent: Any) -> str:
    callback = snippets.origin(request) + reverse("sso-callback")
    address = _oidc().begin(request, callback, intent)
    if not request.user.is_authenticated:
        request.session.set_expiry(VISITOR_SESSION_SECONDS)
    return address


def leave_for_provider(request: PageRequest, **intent: Any) -> HttpResponse:
    """Answers a form with a page that moves on.

    The content security policy forbids a form to be redirected to another origin.
    """
    address = _begin(request, **intent)
    response = render(request, "shared/accounts/leaving.html", {"address": address})
    response["Refresh"] = f"0; url={address}"
    return response


def _explain(request: PageRequest, refusal: Refusal) -> HttpResponse:
    title = "Single sign-on didn't work"
    return errors.explain(request, refusal.status, refusal.message, title)


@require_GET
def start(request: PageRequest) -> HttpResponse:
    way_back = request.GET.get("next", "")
    if not url_has_allowed_host_and_scheme(way_back, request.get_host()):
        way_back = ""
    try:
        return redirect(_begin(request, next=way_back))
    except Unavailable as refusal:
        return _explain(request, refusal)


def _connect(request: PageRequest, claims: Claims, staff_pk: int) -> HttpResponse:
    if request.user.pk != staff_pk:
        raise Forbidden("You were signed out meanwhile, so nothing was connected.")
    identities.connect(request.user, claims)
    sign_in.audit(request, request.user, "staff.connect", email=claims.email)
    notify(request, f"You can now use single sign-on as {claims.email}.")
    return redirect("home")


def _admit(
    request: PageRequest, claims: Claims, intent: dict[str, Any]
) -> HttpResponse:
    opened = None
    if "link" in intent:
        opened = staff.link_with(pk=intent["link"])
    person = identities.admit(claims, opened)
    sign_in.start_session(request, person, sign_in.PROVIDER)
    if opened and opened.project:
        return redirect("overview", opened.project.name)
    return HttpResponseRedirect(intent.get("next") or reverse("home"))


@require_GET
def callback(request: PageRequest) -> HttpResponse:
    try:
        intent = _oidc().intent_of(request)
    except Invalid as stale:
        # As after the back button or a reload, so it is no failure to audit.
        return _explain(request, stale)
    claims = None
    try:
        claims = _oidc().finish(request)
        if "connect" in intent:
            return _connect(request, claims, intent["connect"])
        return _admit(request, claims, intent)
    except Refusal as refusal:
        sign_in.audit(
            request,
            identities.account_of(claims) if claims else None,
            "staff.sign_in_failed",
            name=claims.email if claims else "",
            by=sign_in.PROVIDER,
            reason=refusal.code.replace("_", " "),
        )
        return _explain(request, refusal)


class Confirmation(forms.Form):
    password = forms.CharField(
        strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )


@login_required
def connect(request: PageRequest) -> HttpResponse:
    """Adds single sign-on to an account that exists."""
    _oidc()
    person = request.user
    # As for a new password: an unattended browser must not be enough.
    needs_password = (
        settings.MEMORYHUB_PASSWORDS
        and person.has_usable_password()
        and not request.session.get("may_reset_password")
    )
    form = bound(request, Confirmation if needs_password else forms.Form)
    if form.is_valid():
        if not needs_password or person.check_password(form.cleaned_data["password"]):
            return leave_for_provider(request, connect=person.pk)
        form.add_error("password", "That is not your password.")
    return render(request, "shared/accounts/connect.html", {"form": form})
