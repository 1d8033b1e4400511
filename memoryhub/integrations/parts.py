"""Takes in the backends, stores and embedding models that a program hands over."""

from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from memoryhub.core.crypto import keyed_digest
from memoryhub.core.errors import Conflict
from memoryhub.core.warnings import warn
from memoryhub.server import workers
from memoryhub.stores import objects, plugins, removals
from memoryhub.stores.backends import BACKEND_METHODS, NamedBackend, check_backend_name
from memoryhub.stores.models import PendingRemoval
from memoryhub.stores.redis import RedisHistory

_chosen_model: list[str] = []


def _where(url: str) -> tuple[Any, ...]:
    parts = urlsplit(url)
    return (
        (parts.hostname or "").replace("127.0.0.1", "localhost"),
        parts.port or 6379,
        parts.path.strip("/") or "0",
    )


def _redis_name(url: str) -> str:
    if _where(url) == _where(settings.REDIS_URL):
        return "redis"
    name = f"redis-{keyed_digest('redis', str(_where(url)))[:6]}"
    if name not in settings.AGENT_MEMORY_BACKENDS:
        settings.AGENT_MEMORY_BACKENDS[name] = plugins.adopt(name, RedisHistory(url))
    return name


def _object_name(
    wrapper: type[objects.Handed], given: Any, configured: dict[str, str]
) -> str:
    handed, is_new = objects.hand_over(wrapper, given)
    configured[handed.name] = handed.path
    if is_new:
        # No server can reach the object, so deletions have been waiting for it.
        removals.drain(PendingRemoval.objects.filter(store__startswith=handed.family))
    return handed.name


def backend_name(backend: Any) -> str:
    """From a configured name, a Redis URL or an object with the four methods."""
    if backend in (None, False):
        name = ""
    elif not isinstance(backend, str):
        plugins.check_methods(backend, "backend is an object", BACKEND_METHODS)
        configured = settings.AGENT_MEMORY_BACKENDS
        name = _object_name(objects.HandedBackend, backend, configured)
    elif "://" in backend:
        name = _redis_name(backend)
    else:
        name = check_backend_name(backend)
    if NamedBackend(name or settings.AGENT_MEMORY_BACKEND).volatile:
        # An erasure must be able to find this process, and have it drop what it holds.
        workers.stay_present("script")
    return name


def store_name(store: Any) -> str:
    return _object_name(objects.HandedStore, store, settings.MEMORYHUB_STORES)


def choose_embedding_model(name: str | None) -> None:
    if name is None:
        return
    if name.rpartition("/")[2] == settings.DEFAULT_EMBEDDING_MODEL.rpartition("/")[2]:
        name = settings.DEFAULT_EMBEDDING_MODEL
    elif name.startswith("text-embedding-") and not settings.MEMORYHUB_EMBEDDING_URL:
        if not settings.OPENAI_API_KEY:
            instead = settings.MEMORYHUB_EMBEDDING_MODEL
            warn(f"{name} needs OPENAI_API_KEY, so {instead} is used instead.")
            return
        settings.MEMORYHUB_EMBEDDING_URL = settings.OPENAI_BASE_URL
        settings.MEMORYHUB_EMBEDDING_API_KEY = settings.OPENAI_API_KEY
    if _chosen_model not in ([], [name]):
        raise Conflict(
            "A process has one embedding model, and this one already uses "
            f"{_chosen_model[0]}."
        )
    _chosen_model[:] = [name]
    settings.MEMORYHUB_EMBEDDING_MODEL = name
