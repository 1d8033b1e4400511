"""Gives each request an id and a collector of warnings, logs it, and shows outages."""

import logging
import secrets
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from django.core.exceptions import DisallowedHost
from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, HttpResponseBase, UnreadablePostError
from prometheus_client import Histogram

from memoryhub.core import outages, streams
from memoryhub.core.database import release_connection
from memoryhub.core.logs import request_id
from memoryhub.core.warnings import collecting
from memoryhub.dashboard.shared import errors as error_pages

logger = logging.getLogger(__name__)

PROBES = ("healthz", "readyz", "metrics")
METHODS = ("GET", "HEAD", "POST", "PATCH", "PUT", "DELETE", "OPTIONS")
WRONG_HOST = (
    "MemoryHub doesn't answer to this host name. "
    "Add it to MEMORYHUB_ALLOWED_HOSTS, or set MEMORYHUB_URL.\n"
)
DURATION = Histogram(
    "memoryhub_request_seconds",
    "Time until the response begins",
    ["method", "route", "status"],
)
GetResponse = Callable[[HttpRequest], HttpResponseBase]


def _log_error(error: BaseException | None) -> None:
    if isinstance(error, UnreadablePostError):
        return  # The client's doing, and the gateway answers it.
    if error is None or outages.refusal_for(error) is None:
        logger.error("A request failed.", exc_info=error)


@receiver(got_request_exception)
def log_failure(**_: Any) -> None:
    _log_error(sys.exception())


def _record(request: HttpRequest, seconds: float, status: int) -> None:
    """Logs and counts a request by its route's pattern: paths hold clients' ids."""
    assert request.resolver_match is not None
    route = "/" + request.resolver_match.route.rstrip("/")
    method = request.method if request.method in METHODS else "OTHER"
    DURATION.labels(method, route, status).observe(seconds)
    fields = {
        "method": method,
        "route": route,
        "status": status,
        "ms": round(1000 * seconds, 1),
    }
    line = "%(method)s %(route)s %(status)d %(ms).0f ms"
    logger.info(line, fields, extra={"fields": fields})


def _followed(
    pieces: Iterator[bytes], status: int, record: Callable[[int], None]
) -> Iterator[bytes]:
    """Passes a stream on, and records its request once the outcome is known."""
    streams.failure_status.set(None)
    try:
        for piece in pieces:
            # The client may take long to read it.
            release_connection()
            yield piece
    except Exception as error:
        _log_error(error)
        streams.report_stream_failure(error)
        raise
    finally:
        record(streams.failure_status.get() or status)


class RequestMiddleware:
    def __init__(self, get_response: GetResponse) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        request_id.set(secrets.token_hex(8))
        started = time.perf_counter()
        is_probe = request.path.strip("/") in PROBES
        try:
            # A load balancer probes by address.
            if not is_probe:
                request.get_host()
        except DisallowedHost:
            return HttpResponse(WRONG_HOST, status=400, content_type="text/plain")
        with collecting():
            response: Any = self.get_response(request)
        response["X-Request-Id"] = request_id.get()
        if is_probe or request.resolver_match is None:
            return response
        record = partial(_record, request, time.perf_counter() - started)
        if response.streaming:
            release_connection()
            response.streaming_content = _followed(
                response.streaming_content, response.status_code, record
            )
        else:
            record(response.status_code)
        return response


class OutageMiddleware:
    """Shows a page that names the cause when the database or a disk fails."""

    def __init__(self, get_response: GetResponse) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        return self.get_response(request)

    def process_exception(
        self, request: HttpRequest, error: Exception
    ) -> HttpResponse | None:
        refusal = outages.refusal_for(error)
        if refusal is None:
            return None
        return error_pages.bare(request, refusal.status, refusal.message)
