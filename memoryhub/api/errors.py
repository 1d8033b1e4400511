"""One shape for every error."""

import logging
from typing import Any, TypedDict

from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import APIException
from rest_framework.response import Response

from memoryhub.core import outages
from memoryhub.core.errors import NotFound, Refusal

logger = logging.getLogger(__name__)


class ErrorDetail(TypedDict):
    code: str
    message: str
    field: str | None


class Error(TypedDict):
    error: ErrorDetail


def as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    unavailable = outages.refusal_for(error)
    if unavailable:
        return unavailable
    if isinstance(error, APIException):
        refusal = Refusal(str(error.detail), code=error.default_code)
        refusal.status = error.status_code
        return refusal
    logger.error("A request failed.", exc_info=error)
    fault = Refusal(
        "MemoryHub failed. Its log has the details, under this X-Request-Id.",
        code="internal",
    )
    fault.status = 500
    return fault


def describe(refusal: Refusal) -> Error:
    return {
        "error": {
            "code": refusal.code,
            "message": refusal.message,
            "field": refusal.field,
        }
    }


def handle_exception(error: Exception, context: dict[str, Any]) -> Response:
    refusal = as_refusal(error)
    headers = dict(refusal.headers)
    if refusal.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return Response(describe(refusal), status=refusal.status, headers=headers)


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    message = (
        "There is no such route; /api/docs lists them. "
        "An id in a path may not contain '/'."
    )
    return JsonResponse(describe(NotFound(message)), status=404)
