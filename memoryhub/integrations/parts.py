"""Makes the backends, stores and embedding models that a program hands over known to this process."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from memoryhub.core.crypto import keyed_digest
from memoryhub.core.errors import Conflict
from memoryhub.core.health import warn
from memoryhub.server import workers
from memoryhub.stores import plugins
from memoryhub.stores.backends import NamedBackend, check_backend_name
from memoryhub.stores.redis import RedisHistory

_chosen_model: list[str] = []


def _where(url: str) -> tuple[Any, ...]:
    parts = urlsplit(url)
    return (
        (parts.hostname or "").replace("127.0.0.1", "localhost"),
        parts.port or 6379,
        parts.path.strip("/") or "0",
    )


def backend_name(backend: Any) -> str:
    """From a configured name, a Redis URL or an object with the four methods."""
    name = backend or ""
    if isinstance(backend, str) and "://" in backend:
        name = (
            "redis"
            if _where(backend) == _where(settings.REDIS_URL)
            else f"redis-{keyed_digest('redis', str(_where(backend)))[:6]}"
        )
        if name not in settings.AGENT_MEMORY_BACKENDS:
            settings.AGENT_MEMORY_BACKENDS[name] = plugins.adopt(
                name, RedisHistory(backend)
            )
    elif not isinstance(name, str):
        name = f"python-{type(backend).__name__}"[:40]
        settings.AGENT_MEMORY_BACKENDS[name] = plugins.adopt(name, backend)
    if NamedBackend(check_backend_name(name) or settings.AGENT_MEMORY_BACKEND).volatile:
        # An erasure must be able to find this process, and have it drop what it holds.
        workers.stay_present("script")
    return name


def store_name(store: Any) -> str:
    name = f"python-{type(store).__name__}"[:40]
    settings.MEMORYHUB_STORES[name] = plugins.adopt(name, store)
    return name


def choose_embedding_model(name: str | None, warnings: list[str]) -> None:
    if name is None:
        return
    if name.rpartition("/")[2] == settings.DEFAULT_EMBEDDING_MODEL.rpartition("/")[2]:
        name = settings.DEFAULT_EMBEDDING_MODEL
    elif name.startswith("text-embedding-") and not settings.MEMORYHUB_EMBEDDING_URL:
        if not settings.OPENAI_API_KEY:
            warn(
                warnings,
                f"{name} needs OPENAI_API_KEY, so {settings.MEMORYHUB_EMBEDDING_MODEL} is used instead.",
            )
            return
        settings.MEMORYHUB_EMBEDDING_URL = settings.OPENAI_BASE_URL
        settings.MEMORYHUB_EMBEDDING_API_KEY = settings.OPENAI_API_KEY
    if _chosen_model not in ([], [name]):
        raise Conflict(
            f"A process has one embedding model, and this one already uses {_chosen_model[0]}."
        )
    _chosen_model[:] = [name]
    settings.MEMORYHUB_EMBEDDING_MODEL = name
