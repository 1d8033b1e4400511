"""Brings the database up to date, and stops a start whose settings can't work."""

import fcntl
import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from memoryhub.accounts.projects import check_secret, ensure_project
from memoryhub.agents.versions import ensure_default_agent
from memoryhub.core.environment import private_file
from memoryhub.privacy import eraser
from memoryhub.privacy.ledger import entries, mirror, replay
from memoryhub.privacy.models import Erasure
from memoryhub.quality import triggers
from memoryhub.recall.chroma_lock import claim_chroma
from memoryhub.stores import plugins, presence
from memoryhub.stores.backends import NamedBackend, backend_names, choose_backend

logger = logging.getLogger(__name__)

MIGRATION_LOCK = 0x6D656D6F
# The first with INSERT … RETURNING.
OLDEST_SQLITE = (3, 35)


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Makes processes that start together take turns, on one machine or on many."""
    if connection.vendor == "postgresql":
        connection.cursor().execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        try:
            yield
        finally:
            connection.cursor().execute(
                "SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK]
            )
    else:
        with private_file(settings.MEMORYHUB_HOME / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def check_reachable() -> None:
    """Connects without the pool, which would hide the cause behind a time-out."""
    if connection.vendor == "postgresql":
        import psycopg

        try:
            psycopg.connect(**connection.get_connection_params()).close()
        except psycopg.Error as error:
            cause = str(error).splitlines()[0]
            raise ImproperlyConfigured(
                f"The database in DATABASE_URL can't be reached: {cause}"
            ) from error


def _check_sqlite_version() -> None:
    if connection.vendor == "sqlite" and sqlite3.sqlite_version_info < OLDEST_SQLITE:
        found = ".".join(map(str, sqlite3.sqlite_version_info))
        needed = ".".join(map(str, OLDEST_SQLITE))
        raise ImproperlyConfigured(
            f"This Python has SQLite {found}, and {needed} or later is needed. Use a "
            "newer Python or SQLite, or name a PostgreSQL database in DATABASE_URL."
        )


def _check_not_newer(loader: MigrationLoader) -> None:
    """Refuses a newer release's database: an erasure would miss what that stores."""
    libraries = {
        app.label
        for app in apps.get_app_configs()
        if not app.name.startswith("memoryhub.")
    }
    unknown = sorted(
        f"{app}.{name}"
        for app, name in loader.applied_migrations
        if app not in libraries and (app, name) not in loader.disk_migrations
    )
    if unknown:
        raise ImproperlyConfigured(
            "The database is from a newer release of MemoryHub than this one "
            f"({settings.MEMORYHUB_VERSION}): it has the migration {unknown[-1]}. "
            "Upgrade MemoryHub, or restore a backup from before the upgrade."
        )


class _Upgrade(migrate.Command):
    """Logs each step, since one that rewrites a large table can take minutes."""

    def __init__(self, steps: int) -> None:
        super().__init__()
        self.steps = steps
        self.begun = 0

    def migration_progress_callback(
        self, action: str, migration: Any = None, fake: bool = False
    ) -> None:
        if action == "apply_start":
            self.begun += 1
            logger.info(
                "Upgrading the database, step %d of %d: %s.",
                self.begun,
                self.steps,
                migration,
            )


def _migrate() -> None:
    executor = MigrationExecutor(connection)
    _check_not_newer(executor.loader)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    if not plan:
        return
    command = migrate.Command()
    if executor.loader.applied_migrations:
        command = _Upgrade(len(plan))
    call_command(command, verbosity=0, interactive=False, skip_checks=True)


def _check_classes() -> None:
    for name in backend_names():
        NamedBackend(name)
    path = settings.MEMORYHUB_STORES[settings.MEMORYHUB_STORE]
    if path:
        plugins.load_class(path, setting="MEMORYHUB_STORE", methods=("save", "search"))


def prepare_database() -> list[Erasure]:
    """Checks the settings, migrates, and makes the default project and agent.

    Returns the erasures that it had to start again, since the home's ledger has them
    and the database was put back to before them.
    """
    _check_sqlite_version()
    _check_classes()
    check_reachable()
    try:
        with _one_at_a_time():
            _migrate()
            triggers.install()
            check_secret()
            ensure_default_agent(ensure_project())
            entries.add_older_erasures()
            repeated = replay.start_missing(mirror.readable_entries())
    except OperationalError as error:
        raise ImproperlyConfigured(
            f"The database can't be prepared: {error}"
        ) from error
    mirror.update()
    return repeated


def unfinished_restore() -> Path:
    """The folder that `restore` works in, and removes when it is done."""
    return settings.MEMORYHUB_HOME / "restoring"


def check_not_restoring() -> None:
    if unfinished_restore().exists():
        raise ImproperlyConfigured(
            "A restore is under way, or was stopped. Run the same restore command "
            f"again to finish it, or delete {unfinished_restore()} to give it up."
        )


def prepare() -> None:
    """What every process does first."""
    check_not_restoring()
    repeated = prepare_database()
    if repeated:
        logger.warning(
            "The database is older than %s. Erasures to repeat: %d.",
            mirror.path(),
            len(repeated),
        )
        eraser.advance_all([erasure.pk for erasure in repeated])


def _comes_true(condition: Callable[[], bool]) -> bool:
    """Waits a little, since a process that was just stopped takes a moment to go."""
    for _ in range(30):
        if condition():
            return True
        time.sleep(0.1)
    return False


def check_single_web_process() -> None:
    if not choose_backend().volatile:
        return
    if not _comes_true(lambda: not presence.other_processes("web")):
        raise ImproperlyConfigured(
            "AGENT_MEMORY_BACKEND=memory keeps history inside one web process, and "
            "another is using this database. Stop that one, or use the database or "
            "redis backend."
        )


def _has_chroma_to_itself() -> bool:
    # One with another home would keep a second Chroma, which erasures here would miss.
    if presence.other_processes("web") or presence.other_processes("worker"):
        return False
    return claim_chroma()


def check_single_chroma_process() -> None:
    stores = settings.MEMORYHUB_STORES
    if stores[settings.MEMORYHUB_STORE] != stores["chroma"]:
        return
    if not _comes_true(_has_chroma_to_itself):
        raise ImproperlyConfigured(
            "MEMORYHUB_STORE=chroma allows one process, and another is running. Stop "
            "that one, or use the database store: Chroma's files can't be shared."
        )
