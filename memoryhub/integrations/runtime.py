"""Sets Django up inside someone else's program, without changing that program."""

import asyncio
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar
from urllib.parse import quote

from memoryhub.core.errors import Conflict

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_lock = threading.RLock()
_is_started = False


@contextmanager
def _restoring_variables(*names: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in names}
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        time.tzset()


def _set_up_django(database: Path | None) -> None:
    import django
    from django.conf import settings

    # Django sets TZ to UTC.
    with _restoring_variables("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "TZ"):
        os.environ["DJANGO_SETTINGS_MODULE"] = "memoryhub.settings"
        if database:
            database.parent.mkdir(parents=True, exist_ok=True)
            os.environ["DATABASE_URL"] = f"sqlite:///{quote(str(database))}"
        # Reading a setting loads them all, while the variables above are set.
        _ = settings.INSTALLED_APPS
        # Otherwise Django takes over the program's logging.
        settings.LOGGING_CONFIG = None
        django.setup()


def _start(database: Path | None) -> None:
    global _is_started
    from django.conf import settings

    with _lock:
        if not settings.configured:
            _set_up_django(database)
        if not hasattr(settings, "MEMORYHUB_HOME"):
            raise Conflict(
                "This process runs another Django project. "
                "Use memoryhub.Client, or MemoryHub's HTTP API, from it."
            )
        current = str(settings.DATABASES["default"]["NAME"])
        if database and current != str(database):
            raise Conflict(
                f"A process has one database, and this one already uses {current}. "
                f"Open {database} before anything else, or tell conversations apart "
                "with session_id."
            )
        if not _is_started:
            from memoryhub.server.startup import prepare

            prepare()
            _is_started = True


def _start_and_do(work: Callable[[], Result], database: Path | None) -> Result:
    _start(database)
    from memoryhub.core.database import release_connection
    from memoryhub.learning.labels import clause_classifier

    try:
        result = work()
        clause_classifier().fit_later()
        return result
    finally:
        release_connection()


def _is_in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _run(work: Callable[[], Result], database: Path | None = None) -> Result:
    if not _is_in_event_loop():
        return _start_and_do(work, database)
    # Django refuses to block an event loop, and a notebook always has one running.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(_start_and_do, work, database).result()


def open_database(path: Path) -> None:
    """Sets Django up on this SQLite file. Refuses if another database is in use."""
    _run(lambda: None, path)


def with_django(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Sets Django up before the function runs, so that it may import `operations`."""

    @wraps(function)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return _run(partial(function, *args, **kwargs))

    return wrapper
