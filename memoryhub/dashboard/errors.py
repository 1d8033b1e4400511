"""Error pages. A request made by a script gets the sentence alone, to show in a notice."""

from http import HTTPStatus
from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string

from memoryhub.core.logs import request_id


def bare(request: HttpRequest, status: int, message: str) -> HttpResponse:
    """Without the navigation, which needs the database."""
    if request.headers.get("HX-Request"):
        return HttpResponse(
            message, status=status, content_type="text/plain; charset=utf-8"
        )
    shown = {
        "title": HTTPStatus(status).phrase,
        "message": message,
        "frame": "accounts/frame.html",
    }
    return HttpResponse(render_to_string("error.html", shown), status=status)


def explain(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if request.headers.get("HX-Request") or not hasattr(request, "actor"):
        return bare(request, status, message)
    shown = {
        "title": HTTPStatus(status).phrase,
        "message": message,
        "frame": "base.html",
    }
    return render(request, "error.html", shown, status=status)


def bad_request(request: HttpRequest, exception: Any = None) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        return bare(request, 413, "The request is over the limit of 10 MB.")
    return bare(request, 400, "The request could not be read.")


def forbidden(request: HttpRequest, exception: Any = None) -> HttpResponse:
    return bare(request, 403, "Your role doesn't allow this. Ask an admin.")


def not_found(request: HttpRequest, exception: Any = None) -> HttpResponse:
    return bare(request, 404, "There is no page at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    return bare(
        request,
        500,
        f"MemoryHub failed. Its log has the details, under request {request_id.get()}.",
    )


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = (
        " Behind a proxy, set MEMORYHUB_URL to the address in the browser."
        * reason.startswith("Origin")
    )
    return bare(
        request,
        403,
        f"This form is out of date, or cookies are blocked. Reload the page and try again.{advice}",
    )
