"""Speaks OpenID Connect through Authlib, which checks state, nonce, PKCE and tokens.

Nothing is cached, so a provider's new keys apply at once, and one that is down is
noticed before anyone is sent to it.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import OAuth
from django.conf import settings
from django.http import HttpRequest
from joserfc.errors import InvalidClaimError, JoseError
from requests import RequestException

from memoryhub.accounts.identities import Claims
from memoryhub.core.database import release_connection
from memoryhub.core.errors import Forbidden, Invalid, Unavailable

logger = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
LONGEST_CLAIM = 254
DOWN = (
    "The sign-in provider can't be reached. Try again in a moment. If it lasts, "
    "whoever runs the server can make you a link with login_link."
)
MISCONFIGURED = (
    "The sign-in provider's answer was not accepted. Try again. If it lasts, whoever "
    "runs the server should check its log, and the MEMORYHUB_OIDC settings."
)
STALE = (
    "This sign-in was already used or has expired, or it began in another browser or "
    "at another address. Start again."
)


def _client() -> Any:
    issuer = settings.MEMORYHUB_OIDC_ISSUER.rstrip("/")
    return OAuth().register(
        "provider",
        client_id=settings.MEMORYHUB_OIDC_CLIENT_ID,
        client_secret=settings.MEMORYHUB_OIDC_CLIENT_SECRET,
        server_metadata_url=f"{issuer}/.well-known/openid-configuration",
        client_kwargs={
            "scope": "openid email",
            "code_challenge_method": "S256",
            "default_timeout": TIMEOUT_SECONDS,
        },
    )


@contextmanager
def _asking_provider() -> Iterator[None]:
    release_connection()
    try:
        yield
    except RequestException as error:
        status = getattr(error.response, "status_code", None)
        cause = status or type(error).__name__
        logger.warning("MEMORYHUB_OIDC_ISSUER can't be used (%s).", cause)
        raise Unavailable(DOWN, code="provider_down") from error
    # Authlib raises the last three for documents that lack what it needs.
    except (AuthlibBaseError, JoseError, KeyError, RuntimeError, ValueError) as error:
        cause = type(error).__name__
        if isinstance(error, JoseError):
            cause = str(error)
        elif isinstance(error, AuthlibBaseError):
            # Its description can come from the browser.
            cause = error.error
        logger.warning("The sign-in provider's answer was refused (%.100r).", cause)
        raise Unavailable(MISCONFIGURED, code="provider_error") from error


def begin(request: HttpRequest, callback: str, intent: dict[str, Any]) -> str:
    """The address to send the browser to. `intent` waits in the session meanwhile."""
    client = _client()
    with _asking_provider():
        started = client.create_authorization_url(callback)
    client.save_authorize_data(request, redirect_uri=callback, intent=intent, **started)
    return started["url"]


def _is_denied(request: HttpRequest) -> bool:
    return request.GET.get("error") == "access_denied"


def intent_of(request: HttpRequest) -> dict[str, Any]:
    """What `begin` was given. Refuses a return from a visit that it didn't start."""
    state = request.GET.get("state", "")
    started = _client().framework.get_state_data(request.session, state)
    if started:
        return started["intent"]
    # Some providers leave the state out of a refusal, which `finish` then reports.
    if not state and _is_denied(request):
        return {}
    raise Invalid(STALE)


def _expected_claims() -> dict[str, Any]:
    """Authlib alone would take whichever issuer the provider's document names."""
    issuer = settings.MEMORYHUB_OIDC_ISSUER.rstrip("/")
    return {
        "iss": {"essential": True, "values": [issuer, f"{issuer}/"]},
        "aud": {"essential": True, "values": [settings.MEMORYHUB_OIDC_CLIENT_ID]},
        "sub": {"essential": True},
    }


def finish(request: HttpRequest) -> Claims:
    """Exchanges the code that the browser has brought back."""
    client = _client()
    if request.GET.get("error") and request.GET.get("state"):
        client.framework.clear_state_data(request.session, request.GET["state"])
    if _is_denied(request):
        raise Forbidden(
            "The sign-in was cancelled, or your provider doesn't let you use "
            "MemoryHub.",
            code="denied",
        )
    with _asking_provider():
        token = client.authorize_access_token(
            request, claims_options=_expected_claims()
        )
        # The checked claims of the ID token.
        identity = profile = token["userinfo"]
        has_address = "email" in identity and "email_verified" in identity
        if not has_address and "userinfo_endpoint" in client.server_metadata:
            profile = client.userinfo(token=token)
        if profile["sub"] != identity["sub"]:
            raise InvalidClaimError("sub")
    email = profile.get("email")
    if not isinstance(email, str) or len(email) > LONGEST_CLAIM:
        email = ""
    # Some providers send it as text.
    is_verified = profile.get("email_verified") in (True, "true")
    return Claims(identity["iss"], str(identity["sub"]), email, is_verified)
