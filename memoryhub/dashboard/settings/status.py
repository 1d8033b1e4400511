"""The state of the installation: its parts, failures, backlog and processes."""

from django.conf import settings
from django.db import connection
from django.http import HttpResponse
from django.shortcuts import render

from memoryhub.accounts.actors import Permission
from memoryhub.core import health
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    screen,
)
from memoryhub.pipeline.embedding import progress
from memoryhub.privacy.backlog import backlog
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.stores.models import LiveProcess
from memoryhub.stores.presence import other_processes

MOST_PROCESSES = 100


@screen(Permission.READ)
def status(request: PageRequest) -> HttpResponse:
    # Called for its side effect: it forgets the processes that have died.
    other_processes()
    parts = {
        "Version": settings.MEMORYHUB_VERSION,
        "Database": connection.display_name,
        "History backend": settings.AGENT_MEMORY_BACKEND,
        "Long-term store": settings.MEMORYHUB_STORE,
        "Job queue": settings.MEMORYHUB_QUEUE,
        "Embedding model": f"{embedder().name} ({embedder().state})",
    }
    shown = {
        "parts": parts,
        "failures": health.failures(),
        "backlog": backlog(),
        "embedding": progress(),
        "processes": LiveProcess.objects.order_by("pk")[:MOST_PROCESSES],
    }
    return render(request, "settings/status.html", shown)
