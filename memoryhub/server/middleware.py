"""Gives each request an id, and logs and counts it by route pattern: paths hold clients' ids."""

import logging
import secrets
import sys
import time
from collections.abc import Callable
from typing import Any

from django.core.exceptions import DisallowedHost
from django.core.signals import got_request_exception
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from prometheus_client import Histogram

from memoryhub.core.logs import request_id

logger = logging.getLogger(__name__)

PROBES = ("healthz", "readyz", "metrics")
METHODS = ("GET", "HEAD", "POST", "PATCH", "PUT", "DELETE", "OPTIONS")
WRONG_HOST = "MemoryHub doesn't answer to this host name. Add it to MEMORYHUB_ALLOWED_HOSTS, or set MEMORYHUB_URL.\n"
DURATION = Histogram(
    "memoryhub_request_seconds",
    "Time until the response begins",
    ["method", "route", "status"],
)


@receiver(got_request_exception)
def log_failure(**_: Any) -> None:
    logger.error("A request failed.", exc_info=sys.exc_info()[1])


class RequestMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        request_id.set(secrets.token_hex(8))
        started = time.perf_counter()
        try:
            # A load balancer probes by address.
            if request.path.strip("/") not in PROBES:
                request.get_host()
        except DisallowedHost:
            return HttpResponse(WRONG_HOST, status=400, content_type="text/plain")
        response = self.get_response(request)
        response["X-Request-Id"] = request_id.get()
        route = (
            request.resolver_match.route.rstrip("/") if request.resolver_match else None
        )
        if route is not None and route not in PROBES:
            seconds, status = time.perf_counter() - started, response.status_code
            method = request.method if request.method in METHODS else "OTHER"
            DURATION.labels(method, f"/{route}", status).observe(seconds)
            fields = {
                "method": method,
                "route": f"/{route}",
                "status": status,
                "ms": round(1000 * seconds, 1),
            }
            logger.info(
                "%(method)s %(route)s %(status)d %(ms).0f ms",
                fields,
                extra={"fields": fields},
            )
        return response
