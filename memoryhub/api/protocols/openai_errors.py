"""Reports refusals in the shape, and with the statuses, that OpenAI's clients know."""

from typing import TypedDict

from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework.response import Response

from memoryhub.api import errors
from memoryhub.api.endpoint import Endpoint
from memoryhub.api.resources.records import Json
from memoryhub.core.errors import ModelFailure, NotFound, Refusal

ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    429: "rate_limit_error",
}
# What the model's server refused, the client must see as its own to fix or to retry.
MODEL_STATUSES = {
    "model_context_too_long": 400,
    "model_refused": 400,
    "model_not_found": 404,
    "model_rate_limited": 429,
}
OPENAI_CODES = {
    "model_context_too_long": "context_length_exceeded",
    "unauthenticated": "invalid_api_key",
}


class OpenAiErrorDetail(TypedDict):
    message: str
    type: str
    param: str | None
    code: str


class OpenAiError(TypedDict):
    error: OpenAiErrorDetail


def _status_of(refusal: Refusal) -> int:
    if isinstance(refusal, ModelFailure) and refusal.retry_after is not None:
        return refusal.provider_status or refusal.status
    return MODEL_STATUSES.get(refusal.code, refusal.status)


def _error_type(status: int) -> str:
    if status >= 500:
        return "server_error"
    return ERROR_TYPES.get(status, "invalid_request_error")


def asked_wait(refusal: Refusal) -> Json:
    """A model server's wait, for the error's body: a stream's headers have gone."""
    if isinstance(refusal, ModelFailure) and refusal.retry_after is not None:
        return {"retry_after": refusal.retry_after}
    return {}


def error_out(refusal: Refusal) -> Json:
    error = {
        "message": refusal.message,
        "type": _error_type(_status_of(refusal)),
        "param": refusal.field,
        "code": OPENAI_CODES.get(refusal.code, refusal.code),
    }
    return {"error": error | asked_wait(refusal)}


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    message = (
        "MemoryHub's /v1 has only POST chat/completions, POST responses and GET "
        "models. Its own routes are under /api/v1, and /api/docs lists them."
    )
    return JsonResponse(error_out(NotFound(message)), status=404)


class OpenAiEndpoint(Endpoint):
    def handle_exception(self, exc: Exception) -> Response:
        refusal = errors.as_refusal(exc)
        headers = dict(refusal.headers)
        # The client retries a 409, which helps only while the first request is running.
        if refusal.status == 409 and refusal.code != "in_progress":
            headers["X-Should-Retry"] = "false"
        return Response(error_out(refusal), _status_of(refusal), headers=headers)
