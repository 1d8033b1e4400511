"""Loads and calls the classes named in settings."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

_instances: dict[str, Any] = {}
_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
ASYNC_TIMEOUT = 30


def adopt(name: str, ready_made: Any) -> str:
    """Returns what stands for a dotted path to this object."""
    with _lock:
        _instances[f"<{name}>"] = ready_made
    return f"<{name}>"


def loaded() -> list[Any]:
    return list(_instances.copy().values())


def load_class(path: str, *, setting: str, methods: Iterable[str]) -> Any:
    try:
        found = _instances[path] if path in _instances else import_string(path)
    except ImportError as error:
        raise ImproperlyConfigured(
            f"{setting} names {path}, which can't be imported: {error}"
        ) from error
    check_methods(found, f"{setting} names {path}", methods)
    return found


def check_methods(found: Any, origin: str, methods: Iterable[str]) -> None:
    missing = [name for name in methods if not callable(getattr(found, name, None))]
    if missing:
        raise ImproperlyConfigured(
            f"{origin}, which lacks the methods {', '.join(missing)}."
        )


def instance(path: str) -> Any:
    with _lock:
        if path not in _instances:
            _instances[path] = import_string(path)()
        return _instances[path]


def _event_loop() -> asyncio.AbstractEventLoop:
    # One lasting loop: an async client's connections belong to the loop that made them.
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(
                target=_loop.run_forever, name="async-stores", daemon=True
            ).start()
        return _loop


async def _bounded(result: Awaitable[Any]) -> Any:
    return await asyncio.wait_for(result, ASYNC_TIMEOUT)


def call(method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    result = method(*args, **kwargs)
    if inspect.isawaitable(result):
        return asyncio.run_coroutine_threadsafe(
            _bounded(result), _event_loop()
        ).result()
    return result
