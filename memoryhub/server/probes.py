"""What load balancers and monitoring ask."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Gauge,
    generate_latest,
)

from memoryhub.accounts.actors import Permission
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.core import health
from memoryhub.privacy.backlog import backlog
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.server.readiness import database_problem


def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> JsonResponse:
    cause = database_problem()
    parts = {failure.part.replace(" ", "_"): "failed" for failure in health.failures()}
    parts["database"] = "failed" if cause else "ready"
    parts["embedding_model"] = embedder().state
    if embedder().state == "waiting":
        parts["embedding_model"] = "loading"
        cause = cause or "The embedding model is loading."
    if cause:
        shown = {"status": "not ready", "cause": cause, "parts": parts}
        return JsonResponse(shown, status=503)
    status = "degraded" if "failed" in parts.values() else "ready"
    return JsonResponse({"status": status, "parts": parts})


def _measured_now() -> CollectorRegistry:
    """The gauges that are read afresh for each scrape."""
    registry = CollectorRegistry()
    waiting = Gauge(
        "memoryhub_waiting",
        "Rows that await background work",
        ["work"],
        registry=registry,
    )
    for work, count in backlog().items():
        waiting.labels(work).set(count)
    failing = Gauge(
        "memoryhub_failing_parts", "Parts failing in this process", registry=registry
    )
    failing.set(len(health.failures()))
    return registry


class Metrics(Endpoint):
    @operation("Metrics", needs=Permission.READ)
    def get(self, call: Call) -> HttpResponse:
        content = generate_latest() + generate_latest(_measured_now())
        return HttpResponse(content, content_type=CONTENT_TYPE_LATEST)
