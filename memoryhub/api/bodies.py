"""Reads a JSON body, also one that is chunked, untyped or has a byte-order mark."""

import json
import math
from typing import Any, NoReturn

from django.http import HttpRequest

from memoryhub.core import limits
from memoryhub.core.database import release_connection
from memoryhub.core.errors import Invalid, TooLarge, TooSlow
from memoryhub.core.warnings import warn
from memoryhub.text.images import images_in
from memoryhub.text.repair import REPAIR_WARNING, repair

# Set in the WSGI environment by a server that has the whole body in hand.
BODY_HAS_ARRIVED = "memoryhub.body_has_arrived"
TOO_LARGE = (
    f"The request is over the limit of {limits.describe(limits.REQUEST_BYTES)} of "
    f"text and {limits.describe(limits.IMAGE_BYTES)} of images."
)
TOO_DEEP = (
    "The body is nested too deeply. "
    f"The limit for metadata is {limits.METADATA_DEPTH} levels."
)


def _read(request: HttpRequest) -> bytes:
    length = request.META.get("CONTENT_LENGTH") or ""
    if length.isdecimal():
        if int(length) > limits.LARGEST_BODY:
            _discard(request, int(length))
            raise TooLarge(TOO_LARGE)
        return request.read()
    body = bytearray()
    # Django takes a missing length for an empty body.
    if "chunked" in request.META.get("HTTP_TRANSFER_ENCODING", "").lower():
        while piece := request.META["wsgi.input"].read(64 * limits.KB):
            body += piece
            if len(body) > limits.LARGEST_BODY:
                raise TooLarge(TOO_LARGE)
    return bytes(body)


def _discard(request: HttpRequest, length: int) -> None:
    """Reads a refused body, or most clients would see a broken pipe and no 413."""
    if length <= 4 * limits.LARGEST_BODY and "HTTP_EXPECT" not in request.META:
        while request.read(limits.MB):
            pass


def _not_a_number(text: str) -> NoReturn:
    raise Invalid(
        f"The body holds {text[:20]}, which is not a number that JSON can carry."
    )


def _finite(text: str) -> float:
    value = float(text)
    if not math.isfinite(value):
        _not_a_number(text)
    return value


def parse_object(encoded: bytes) -> dict[str, Any]:
    try:
        data = json.loads(encoded, parse_constant=_not_a_number, parse_float=_finite)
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
    return data


def _parse_large(body: bytes) -> dict[str, Any]:
    """Parses a body that only its images can excuse for being so large."""
    if b"base64" not in body:
        raise TooLarge(TOO_LARGE)
    data = parse_object(body)
    in_images = sum(len(image.data) for image in images_in(data))
    if len(body) - in_images > limits.REQUEST_BYTES:
        raise TooLarge(TOO_LARGE)
    return data


def read_bytes(request: HttpRequest) -> bytes:
    if not request.META.get(BODY_HAS_ARRIVED):
        # Checking the key took a connection, and the client may be slow.
        release_connection()
    try:
        return _read(request)
    except OSError as error:
        raise TooSlow from error


def read_json(request: HttpRequest) -> dict[str, Any]:
    body = read_bytes(request)
    if len(body) > limits.REQUEST_BYTES:
        data = _parse_large(body)
    elif body.strip():
        data = parse_object(body)
    else:
        return {}
    repaired = repair(data)
    if repaired != data:
        warn(REPAIR_WARNING)
    return repaired
