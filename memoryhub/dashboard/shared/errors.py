"""Error pages. A script's request gets the sentence alone, to show in a notice."""

from http import HTTPStatus
from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from memoryhub.core.logs import request_id


def _page_values(status: int, message: str, frame: str) -> dict[str, Any]:
    return {"title": HTTPStatus(status).phrase, "message": message, "frame": frame}


def bare(request: HttpRequest, status: int, message: str) -> HttpResponse:
    """An error page that needs no database, and so can't tell who is signed in."""
    if request.headers.get("HX-Request"):
        return HttpResponse(
            message, status=status, content_type="text/plain; charset=utf-8"
        )
    shown = _page_values(status, message, "shared/accounts/frame.html")
    return HttpResponse(render_to_string("shared/error.html", shown), status=status)


def explain(
    request: HttpRequest, status: int, message: str, title: str = ""
) -> HttpResponse:
    """An error page with a project's navigation, or else with a way to sign out."""
    if request.headers.get("HX-Request") or not hasattr(request, "user"):
        return bare(request, status, message)
    if hasattr(request, "actor"):
        shown = _page_values(status, message, "shared/base.html")
    else:
        shown = _page_values(status, message, "shared/accounts/frame.html")
        shown["offers_sign_out"] = request.user.is_authenticated
    if title:
        shown["title"] = title
    return render(request, "shared/error.html", shown, status=status)


def bad_request(request: HttpRequest, exception: Any = None) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return bare(request, 413, "The request is over the limit of 10 MB.")
    return bare(request, 400, "The request could not be read.")


def forbidden(request: HttpRequest, exception: Any = None) -> HttpResponse:
    return explain(request, 403, "Your role doesn't allow this. Ask an admin.")


def not_found(request: HttpRequest, exception: Any = None) -> HttpResponse:
    return bare(request, 404, "There is no page at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    return bare(
        request,
        500,
        f"MemoryHub failed. Its log has the details, under request {request_id.get()}.",
    )


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = (
        "This form is out of date, or cookies are blocked. Reload the page and try "
        "again."
    )
    if reason.startswith("Origin"):
        message += " Behind a proxy, set MEMORYHUB_URL to the address in the browser."
    return bare(request, 403, message)
