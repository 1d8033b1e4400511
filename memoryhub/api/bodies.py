"""Reads a JSON body however it was sent: chunked, with no content type, or with a byte-order mark."""

import json
import math
from typing import Any, NoReturn

from django.http import HttpRequest

from memoryhub.core import limits
from memoryhub.core.errors import Invalid, TooLarge
from memoryhub.core.health import warn
from memoryhub.text.repair import REPAIR_WARNING, repair

TOO_DEEP = f"The body is nested too deeply. The limit for metadata is {limits.METADATA_DEPTH} levels."


def _read(request: HttpRequest) -> bytes:
    too_large = TooLarge(
        f"The request is over the limit of {limits.describe(limits.REQUEST_BYTES)}."
    )
    if (length := request.META.get("CONTENT_LENGTH") or "").isdecimal():
        if int(length) > limits.REQUEST_BYTES:
            _discard(request, int(length))
            raise too_large
        return request.read()
    body = bytearray()
    # Django takes a missing length for an empty body.
    if "chunked" in request.META.get("HTTP_TRANSFER_ENCODING", "").lower():
        while piece := request.META["wsgi.input"].read(64 * limits.KB):
            body += piece
            if len(body) > limits.REQUEST_BYTES:
                raise too_large
    return bytes(body)


def _discard(request: HttpRequest, length: int) -> None:
    """Most clients read no answer until they have sent it all, and would see a broken pipe instead of 413."""
    if length <= 4 * limits.REQUEST_BYTES and "HTTP_EXPECT" not in request.META:
        while request.read(limits.MB):
            pass


def _not_a_number(text: str) -> NoReturn:
    raise Invalid(
        f"The body holds {text[:20]}, which is not a number that JSON can carry."
    )


def _finite(text: str) -> float:
    return value if math.isfinite(value := float(text)) else _not_a_number(text)


def read_json(request: HttpRequest, warnings: list[str]) -> dict[str, Any]:
    body = _read(request)
    try:
        data = (
            json.loads(body, parse_constant=_not_a_number, parse_float=_finite)
            if body.strip()
            else {}
        )
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise Invalid(
            f"The body is not valid JSON: {error.msg} at {place}.", code="invalid_json"
        ) from error
    except RecursionError as error:
        raise Invalid(TOO_DEEP) from error
    except ValueError as error:
        raise Invalid(
            "The body must be JSON, encoded as UTF-8.", code="invalid_json"
        ) from error
    if not isinstance(data, dict):
        raise Invalid("The body must be a JSON object.", code="invalid_json")
    if limits.is_deeper_than(data, limits.JSON_DEPTH):
        raise Invalid(TOO_DEEP)
    if (repaired := repair(data)) != data:
        warn(warnings, REPAIR_WARNING)
    return repaired
