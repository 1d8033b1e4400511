"""Calls a MemoryHub server's API, and repeats what may succeed on another try."""

import json
import os
import secrets
from datetime import date
from email.message import Message as Headers
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPException
from time import monotonic, sleep, time
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener
from uuid import UUID

from memoryhub import errors
from memoryhub.core.errors import Invalid, Refusal, Unavailable
from memoryhub.integrations.values import Json

DEFAULT_URL = "http://127.0.0.1:8000"
TIMEOUT = 120
RETRIES = 3
FIRST_WAIT = 0.5
# The server's rate limits never ask for more.
LONGEST_WAIT = 60
RETRIED_STATUSES = (408, 429, 500, 502, 503, 504)
ERRORS: dict[int, type[Refusal]] = {
    400: errors.Invalid,
    401: errors.Unauthenticated,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    410: errors.Gone,
    413: errors.TooLarge,
    422: errors.Mismatch,
    429: errors.TooFrequent,
}


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would lose the body, and take the key to another address."""

    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        return None


def session_path(session_id: str) -> str:
    return f"sessions/{quote(str(session_id), safe='')}"


def _plain(value: Any) -> Any:
    """Dates, UUIDs and pydantic's objects such as LangChain's messages, as JSON."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    raise TypeError(f"{type(value).__name__} is not JSON")


def encoded(body: Any) -> bytes:
    try:
        return json.dumps(body, default=_plain, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise Invalid(f"Only JSON values can be sent: {error}.") from error


def _asked_wait(headers: Headers) -> float | None:
    """`Retry-After`, which holds seconds or a date."""
    asked = headers.get("Retry-After", "").strip()
    if asked.replace(".", "", 1).isdecimal():
        return float(asked)
    if moment := parsedate_tz(asked):
        return max(mktime_tz(moment) - time(), 0)
    return None


def _json_object(content: bytes) -> Json:
    """Empty for what is none, such as a proxy's page."""
    try:
        body = json.loads(content)
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _refusal(error: HTTPError, api: str) -> Refusal:
    body = _json_object(error.read())
    detail = body.get("error")
    if not isinstance(detail, dict):
        detail = {}
    kind = ERRORS.get(error.code, Refusal)
    if str(detail.get("code")).startswith("model_") and error.code >= 429:
        kind = errors.ModelFailure
    elif error.code >= 500:
        kind = Unavailable
    refusal = kind(
        detail.get("message", f"{api} answered {error.code}."),
        field=detail.get("field"),
        code=detail.get("code"),
    )
    refusal.status = error.code
    refusal.retry_after = _asked_wait(error.headers)
    refusal.session_id = body.get("session_id")
    return refusal


def _is_worth_retrying(refusal: Refusal) -> bool:
    if refusal.retry_after is not None and refusal.retry_after > LONGEST_WAIT:
        return False
    if isinstance(refusal, errors.ModelFailure):
        return refusal.retry_after is not None
    return refusal.status in RETRIED_STATUSES


class Transport:
    """The address and the key default to MEMORYHUB_URL and MEMORYHUB_API_KEY."""

    def __init__(
        self,
        url: str | None,
        key: str | None,
        *,
        timeout: float = TIMEOUT,
        retries: int = RETRIES,
    ) -> None:
        url = url or os.environ.get("MEMORYHUB_URL") or DEFAULT_URL
        if urlsplit(url).scheme not in ("http", "https"):
            raise Invalid(
                f"The address must be one such as {DEFAULT_URL}.", field="url"
            )
        self._api = url.rstrip("/").removesuffix("/api/v1") + "/api/v1"
        self._key = (key or os.environ.get("MEMORYHUB_API_KEY", "")).strip()
        self._timeout = timeout
        self._retries = retries

    def send(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        *,
        idempotency_key: str | None = None,
    ) -> Json:
        """Returns the answer. All tries share a key, so the work is done once."""
        request = Request(f"{self._api}/{path}", method=method)
        request.add_header("Authorization", f"Bearer {self._key}")
        if body is not None:
            request.data = encoded(body)
            request.add_header("Content-Type", "application/json")
            key = idempotency_key or secrets.token_hex(16)
            request.add_header("Idempotency-Key", key)

        failures = 0
        patient_until = monotonic() + self._timeout
        while True:
            try:
                return self._try(request)
            except Refusal as refusal:
                wait = refusal.retry_after or FIRST_WAIT * 2**failures
                if refusal.code == "in_progress" and monotonic() < patient_until:
                    # An earlier try is still being answered, which is no failure.
                    sleep(min(wait, LONGEST_WAIT))
                    continue
                if failures >= self._retries or not _is_worth_retrying(refusal):
                    raise
                failures += 1
                patient_until = monotonic() + self._timeout
                sleep(min(wait, LONGEST_WAIT))

    def _try(self, request: Request) -> Json:
        opener = build_opener(_NoRedirects)
        try:
            try:
                with opener.open(request, timeout=self._timeout) as response:
                    return json.loads(response.read() or "{}")
            except HTTPError as error:
                with error:
                    raise _refusal(error, self._api) from None
        except (OSError, HTTPException) as error:
            raise Unavailable(
                f"MemoryHub at {self._api} can't be reached: {error}"
            ) from error
        except json.JSONDecodeError as error:
            raise Unavailable(f"{self._api} did not answer with JSON.") from error
