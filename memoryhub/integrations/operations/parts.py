"""Takes in the backends, stores and embedding models that a program hands over."""

from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import QuerySet

from memoryhub.core.crypto import keyed_digest
from memoryhub.core.errors import Conflict
from memoryhub.core.warnings import warn
from memoryhub.memories import indexing
from memoryhub.memories.models import Memory
from memoryhub.server import workers
from memoryhub.stores import objects, plugins, removals
from memoryhub.stores.backends import BACKEND_METHODS, NamedBackend, check_backend_name
from memoryhub.stores.models import PendingRemoval
from memoryhub.stores.redis import RedisHistory

_chosen_model: str | None = None


def _redis_place(url: str) -> tuple[str, int, str]:
    """The host, port and database number, however the URL spells them."""
    parts = urlsplit(url)
    host = (parts.hostname or "").replace("127.0.0.1", "localhost")
    return host, parts.port or 6379, parts.path.strip("/") or "0"


def _redis_name(url: str) -> str:
    place = _redis_place(url)
    if place == _redis_place(settings.REDIS_URL):
        return "redis"
    digest = keyed_digest("redis", str(place))
    name = f"redis-{digest[:6]}"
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


@lru_cache(maxsize=32)
def finish_removals(name: str) -> None:
    """Carries out, once, the deletions that wait for this backend or store.

    A server can't reach one that only this program knows.
    """
    removals.drain(PendingRemoval.objects.filter(store=name))


def adopt_backend(backend: Any) -> str:
    """Makes a history backend usable in this process, and returns its name.

    `backend` is a configured name, a Redis URL or an object with the four methods.
    """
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
    finish_removals(name)
    return name


def adopt_store(store: Any) -> str:
    """Makes a long-term store usable in this process, and returns its name."""
    return _object_name(objects.HandedStore, store, settings.MEMORYHUB_STORES)


def fill_store(name: str, memories: QuerySet[Memory]) -> None:
    """Brings the store in use up to date.

    A server on the same home may have changed the memories without this store.
    """
    finish_removals(name)
    indexing.copy_to_store(memories.exclude(stored_in=indexing.store_label()))


def _without_owner(model_name: str) -> str:
    return model_name.rpartition("/")[2]


def choose_embedding_model(name: str | None) -> None:
    """Sets the process's one embedding model. None leaves it as it is."""
    global _chosen_model
    if name is None:
        return
    if _without_owner(name) == _without_owner(settings.DEFAULT_EMBEDDING_MODEL):
        name = settings.DEFAULT_EMBEDDING_MODEL
    elif name.startswith("text-embedding-") and not settings.MEMORYHUB_EMBEDDING_URL:
        if not settings.OPENAI_API_KEY:
            instead = settings.MEMORYHUB_EMBEDDING_MODEL
            warn(f"{name} needs OPENAI_API_KEY, so {instead} is used instead.")
            return
        settings.MEMORYHUB_EMBEDDING_URL = settings.OPENAI_BASE_URL
        settings.MEMORYHUB_EMBEDDING_API_KEY = settings.OPENAI_API_KEY
    if _chosen_model not in (None, name):
        raise Conflict(
            "A process has one embedding model, and this one already uses "
            f"{_chosen_model}."
        )
    _chosen_model = name
    settings.MEMORYHUB_EMBEDDING_MODEL = name
