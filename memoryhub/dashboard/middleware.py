"""Security headers, the viewer's time zone and readable failures, for pages."""

from collections.abc import Callable
from urllib.parse import unquote
from zoneinfo import ZoneInfo

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.utils import timezone

from memoryhub.core.errors import Refusal
from memoryhub.dashboard import errors
from memoryhub.text.repair import repair

POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
NOT_PAGES = ("/api/", "/v1/")


def _tidied(values: QueryDict) -> QueryDict:
    """Browsers send a line break as CRLF, which would make untouched text look edited."""
    tidy = QueryDict(mutable=True)
    for name, given in values.lists():
        tidy.setlist(
            repair(name), [repair(str(value)).replace("\r\n", "\n") for value in given]
        )
    return tidy


def _zone(request: HttpRequest) -> ZoneInfo | None:
    try:
        return ZoneInfo(unquote(request.COOKIES["memoryhub-zone"]))
    except (KeyError, ValueError, OSError):
        return None


class PageMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.path.startswith(NOT_PAGES):
            return self.get_response(request)
        request.GET = _tidied(request.GET)  # type: ignore[assignment]
        if (
            request.method == "POST"
            and request.content_type == "application/x-www-form-urlencoded"
        ):
            request.POST = _tidied(request.POST)  # type: ignore[assignment]
        with timezone.override(_zone(request)):
            response = self.get_response(request)
        response.setdefault("Content-Security-Policy", POLICY)
        # After an erasure, the back button and the browser's cache must not show the user again.
        response.setdefault("Cache-Control", "no-store")
        return response

    def process_exception(
        self, request: HttpRequest, error: Exception
    ) -> HttpResponse | None:
        if isinstance(error, Refusal):
            return errors.explain(request, error.status, error.message)
        if isinstance(error, OperationalError | InterfaceError):
            return errors.bare(
                request, 503, "The database is not available. Try again shortly."
            )
        return None
