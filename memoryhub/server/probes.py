"""What load balancers and monitoring ask."""

from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Gauge,
    generate_latest,
)

from memoryhub.accounts.actors import Permission
from memoryhub.accounts.models import Installation
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.core import health
from memoryhub.privacy.backlog import backlog
from memoryhub.providers.embeddings import embedder


def alive(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def ready(request: HttpRequest) -> JsonResponse:
    try:
        database = "ready" if Installation.objects.exists() else "not set up"
    except DatabaseError:
        database = "failed"
    model = "loading" if embedder().state == "waiting" else embedder().state
    parts = {failure.part: "failed" for failure in health.failures()} | {
        "database": database,
        "embedding model": model,
    }
    is_ready = database == "ready" and model != "loading"
    status = (
        "not ready"
        if not is_ready
        else "degraded"
        if "failed" in parts.values()
        else "ready"
    )
    named = {part.replace(" ", "_"): state for part, state in parts.items()}
    return JsonResponse(
        {"status": status, "parts": named}, status=200 if is_ready else 503
    )


class Metrics(Endpoint):
    @operation("Metrics", needs=Permission.READ)
    def get(self, call: Call) -> HttpResponse:
        now = CollectorRegistry()
        waiting = Gauge(
            "memoryhub_waiting",
            "Rows that await background work",
            ["work"],
            registry=now,
        )
        for work, count in backlog().items():
            waiting.labels(work).set(count)
        Gauge(
            "memoryhub_failing_parts", "Parts failing in this process", registry=now
        ).set(len(health.failures()))
        return HttpResponse(
            generate_latest() + generate_latest(now), content_type=CONTENT_TYPE_LATEST
        )
