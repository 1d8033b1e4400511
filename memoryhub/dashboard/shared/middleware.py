"""What every page gets: safe forms, security headers, a time zone, readable errors."""

from collections.abc import Callable
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.utils import timezone

from memoryhub.core import outages
from memoryhub.core.errors import Refusal
from memoryhub.dashboard.shared import errors, form_tokens, repeats, unsent
from memoryhub.dashboard.shared.screen import PageRequest, to_sign_in
from memoryhub.text.repair import repair

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
NOT_PAGES = ("/api/", "/v1/", "/mcp")
# These change who is signed in, so their forms can't belong to one sign-in.
ACCOUNT_PAGES = ("/sign-in", "/sign-out", "/welcome/", "/password", "/admin/logout/")


def _tidied(values: QueryDict) -> QueryDict:
    """Repairs text, and undoes browsers' CRLF, which would make it look edited."""
    tidy = QueryDict(mutable=True)
    for name, given in values.lists():
        texts = [repair(str(value)).replace("\r\n", "\n") for value in given]
        tidy.setlist(repair(name), texts)
    return tidy


def _zone(request: HttpRequest) -> ZoneInfo | None:
    try:
        return ZoneInfo(unquote(request.COOKIES["memoryhub-zone"]))
    except (KeyError, ValueError, OSError):
        return None


def _failed_csrf_check(request: HttpRequest, response: HttpResponseBase) -> bool:
    has_passed = getattr(request, "csrf_processing_done", False)
    return response.status_code == 403 and not has_passed


class PageMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: PageRequest) -> HttpResponseBase:
        if request.path.startswith(NOT_PAGES):
            return self.get_response(request)
        request.GET = _tidied(request.GET)  # type: ignore[assignment]
        with timezone.override(_zone(request)):
            try:
                response = self._answer(request)
            except DatabaseError as error:
                refusal = outages.refusal_for(error)
                if refusal is None:
                    raise
                response = errors.bare(request, refusal.status, refusal.message)
        response.setdefault("Content-Security-Policy", POLICY)
        # After an erasure, the back button must not show the user again.
        response.setdefault("Cache-Control", "no-store")
        return response

    def _answer(self, request: PageRequest) -> HttpResponseBase:
        """Runs a form only once, and only for the person who was shown it."""
        if request.method != "POST":
            return self.get_response(request)
        if request.content_type == "application/x-www-form-urlencoded":
            request.POST = _tidied(request.POST)  # type: ignore[assignment]
        if request.path.startswith(ACCOUNT_PAGES):
            return unsent.after_sign_in(request, self.get_response(request))
        staff_pk = form_tokens.shown_to(request.POST)
        if staff_pk is None:
            return self._answer_without_token(request)
        if staff_pk != request.user.pk:
            return unsent.hand_back(request)
        try:
            response = repeats.once(request, lambda: self.get_response(request))
        except repeats.Unfinished:
            return unsent.hand_back_unfinished(request)
        # Signing in again replaces the CSRF token that open pages hold.
        if _failed_csrf_check(request, response) and not request.htmx:
            return unsent.hand_back(request)
        return response

    def _answer_without_token(self, request: PageRequest) -> HttpResponseBase:
        response = self.get_response(request)
        is_refused_script = request.htmx and _failed_csrf_check(request, response)
        if is_refused_script and not request.user.is_authenticated:
            return to_sign_in(request)
        return response

    def process_exception(
        self, request: HttpRequest, error: Exception
    ) -> HttpResponse | None:
        if isinstance(error, Refusal):
            return errors.explain(request, error.status, error.message)
        return None
