"""What every way of signing in shares: the session's start, and the audit."""

from datetime import timedelta
from typing import Any

from axes.helpers import get_client_ip_address
from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import User
from django.http import HttpRequest

from memoryhub.accounts import sign_ins

# The ways in, as the audit log names them.
PASSWORD = "password"
LINK = "link"
PROVIDER = "single sign-on"


def ways_in(request: HttpRequest) -> dict[str, bool]:
    """Tells every template how people can sign in."""
    return {
        "passwords_on": settings.MEMORYHUB_PASSWORDS,
        "has_provider": bool(settings.MEMORYHUB_OIDC_ISSUER),
    }


def audit(
    request: HttpRequest, person: User | None, action: str, **details: Any
) -> None:
    sign_ins.record(person, action, address=get_client_ip_address(request), **details)


def start_session(request: HttpRequest, person: User, way: str) -> None:
    backend = settings.BACKEND_WITHOUT_PASSWORD
    if way == PASSWORD:
        backend = settings.BACKEND_WITH_PASSWORD
    auth.login(request, person, backend)
    # A fixed end. Django's own would move with every change to the session.
    request.session.set_expiry(timedelta(seconds=settings.SESSION_COOKIE_AGE))
    request.session["may_reset_password"] = way == LINK
    audit(request, person, "staff.sign_in", by=way)
