"""Loads and calls the classes named in settings."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

# By dotted path, or by the made-up path that `adopt` gives.
_instances: dict[str, Any] = {}
_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
ASYNC_TIMEOUT = 30


def adopt(name: str, ready_made: Any) -> str:
    """Registers an existing object, and returns a made-up path to it for `instance`."""
    path = f"<{name}>"
    with _lock:
        _instances[path] = ready_made
    return path


def loaded() -> list[Any]:
    return list(_instances.copy().values())


def load_class(path: str, *, setting: str, methods: Iterable[str]) -> Any:
    """The class at this path, or its instance if it has one, checked for `methods`."""
    try:
        if path in _instances:
            found = _instances[path]
        else:
            found = import_string(path)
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
    """This process's one instance of the class at this path."""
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
            thread = threading.Thread(
                target=_loop.run_forever, name="async-stores", daemon=True
            )
            thread.start()
        return _loop


async def _with_timeout(result: Awaitable[Any]) -> Any:
    return await asyncio.wait_for(result, ASYNC_TIMEOUT)


def call(method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls a method, and waits for its result if it is `async`."""
    result = method(*args, **kwargs)
    if not inspect.isawaitable(result):
        return result
    future = asyncio.run_coroutine_threadsafe(_with_timeout(result), _event_loop())
    return future.result()
