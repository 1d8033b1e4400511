"""Sets Django up inside someone else's program, on first use, and without changing that program."""

import asyncio
import os
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import quote

from memoryhub.core.errors import Conflict

_lock = threading.RLock()
_is_started = False


def _set_up_django(database: Path | None) -> None:
    import django
    from django.conf import settings

    before = {
        name: os.environ.get(name)
        for name in ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "TZ")
    }
    os.environ["DJANGO_SETTINGS_MODULE"] = "memoryhub.settings"
    if database:
        database.parent.mkdir(parents=True, exist_ok=True)
        os.environ["DATABASE_URL"] = f"sqlite:///{quote(str(database))}"
    try:
        _ = settings.INSTALLED_APPS
        # Django would take over the program's logging, and set its time zone to UTC.
        settings.LOGGING_CONFIG = None
        django.setup()
    finally:
        for name, value in before.items():
            _ = (
                os.environ.pop(name, None)
                if value is None
                else os.environ.update({name: value})
            )
        time.tzset()


def start(database: Path | None = None) -> None:
    global _is_started
    from django.conf import settings

    with _lock:
        if not settings.configured:
            _set_up_django(database)
        if not hasattr(settings, "MEMORYHUB_HOME"):
            raise Conflict(
                "This process runs another Django project. Use MemoryHub's HTTP API from it."
            )
        current = str(settings.DATABASES["default"]["NAME"])
        if database and current != str(database):
            raise Conflict(
                f"A process has one database, and this one already uses {current}. Open {database} before "
                "anything else, or tell conversations apart with session_id."
            )
        if not _is_started:
            from memoryhub.server.startup import prepare

            prepare()
            _is_started = True


def _call(
    name: str, database: Path | None, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    start(database)
    from memoryhub.core.database import release_connection
    from memoryhub.integrations import operations

    try:
        return getattr(operations, name)(*args, **kwargs)
    finally:
        release_connection()


def call(name: str, /, *args: Any, database: Path | None = None, **kwargs: Any) -> Any:
    """Runs a function of `operations`, which can't be imported before Django is set up."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return _call(name, database, args, kwargs)
    # Django refuses to block an event loop, and a notebook always has one running.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_call, name, database, args, kwargs).result()


def report(problems: list[str]) -> None:
    for problem in problems:
        warnings.warn(f"MemoryHub: {problem}", RuntimeWarning, stacklevel=3)
