"""MCP over HTTP: checks who is calling, and has the `mcp` package answer."""

from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from memoryhub.api.authentication import Credential, identify
from memoryhub.api.bodies import TOO_LARGE, read_bytes
from memoryhub.api.errors import as_refusal
from memoryhub.core import limits
from memoryhub.core.database import release_connection
from memoryhub.core.errors import Forbidden, Refusal, TooLarge

# JSON-RPC's codes.
INVALID_REQUEST = -32600
INTERNAL_ERROR = -32603


def _error(status: int, message: str, headers: dict[str, str]) -> HttpResponse:
    code = INTERNAL_ERROR if status >= 500 else INVALID_REQUEST
    if status == 401:
        headers = headers | {"WWW-Authenticate": "Bearer"}
    body = {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}
    return JsonResponse(body, status=status, headers=headers)


def _check_origin(request: HttpRequest) -> None:
    origin = request.headers.get("Origin")
    public = urlsplit(settings.MEMORYHUB_URL)
    allowed = [
        f"{request.scheme}://{request.get_host()}",
        f"{public.scheme}://{public.netloc}",
        *settings.CORS_ALLOWED_ORIGINS,
    ]
    if origin is not None and origin not in allowed:
        raise Forbidden(
            "Pages of this origin may not call MemoryHub. "
            "Add it to MEMORYHUB_CORS_ORIGINS."
        )


def _user_id(request: HttpRequest, credential: Credential) -> str | None:
    named = request.headers.get("x-user-id")
    if named is not None:
        named = limits.check_id(unquote(named), field="x-user-id")
    own = credential.actor.only_user
    if own is None:
        return named
    if named not in (None, own.external_id):
        raise Forbidden("This token is for another user.")
    return own.external_id


def _answer(request: HttpRequest) -> HttpResponse:
    _check_origin(request)
    if request.method != "POST":
        message = "This server keeps no session and opens no stream, so use POST."
        return _error(405, message, {"Allow": "POST"})
    credential = identify(request.headers.get("Authorization", ""))
    user_id = _user_id(request, credential)
    body = read_bytes(request)
    if len(body) > limits.REQUEST_BYTES:
        raise TooLarge(TOO_LARGE)
    # The tools run on a thread of the package's, with a connection of their own.
    release_connection()

    # Imported here: the package takes a second to load, and most servers never need it.
    from memoryhub.integrations.mcp_exchange import exchange
    from memoryhub.integrations.mcp_server import server_for

    response = exchange(server_for(lambda: credential, user_id), request, body)
    if response.status_code >= 400 and not response.content.startswith(b"{"):
        message = response.text or "Send JSON, and accept application/json."
        return _error(response.status_code, message, {})
    return response


@csrf_exempt
def answer(request: HttpRequest) -> HttpResponse:
    try:
        return _answer(request)
    except Exception as error:  # noqa: BLE001 - a client reads only JSON-RPC's errors
        refusal: Refusal = as_refusal(error)
        return _error(refusal.status, refusal.message, refusal.headers)
