"""Brings the database up to date, and stops a start whose settings can't work."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor

from memoryhub.accounts.projects import check_secret, ensure_project
from memoryhub.agents.versions import ensure_default_agent
from memoryhub.core.environment import private_file
from memoryhub.stores import plugins, presence
from memoryhub.stores.backends import NamedBackend, backend_names, choose_backend

MIGRATION_LOCK = 0x6D656D6F


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """Several processes may start together, on one machine or on many."""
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


def _check_reachable() -> None:
    """Past the pool, which would hide the cause behind a time-out."""
    if connection.vendor == "postgresql":
        import psycopg

        try:
            psycopg.connect(**connection.get_connection_params()).close()
        except psycopg.Error as error:
            cause = str(error).splitlines()[0]
            raise ImproperlyConfigured(
                f"The database in DATABASE_URL can't be reached: {cause}"
            ) from error


def _check_classes() -> None:
    for name in backend_names():
        NamedBackend(name)
    if path := settings.MEMORYHUB_STORES[settings.MEMORYHUB_STORE]:
        plugins.load_class(
            path, setting="MEMORYHUB_STORE", methods=("save", "search", "delete")
        )


def prepare() -> None:
    _check_classes()
    _check_reachable()
    try:
        with _one_at_a_time():
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command(
                    "migrate", verbosity=0, interactive=False, skip_checks=True
                )
            check_secret()
            ensure_default_agent(ensure_project())
    except OperationalError as error:
        raise ImproperlyConfigured(
            f"The database can't be prepared: {error}"
        ) from error


def check_single_web_process() -> None:
    if not choose_backend().volatile:
        return
    # A server that was just stopped takes a moment to go.
    for _ in range(30):
        if not presence.other_processes("web"):
            return
        time.sleep(0.1)
    raise ImproperlyConfigured(
        "AGENT_MEMORY_BACKEND=memory keeps history inside one web process, and another is using this "
        "database. Stop that one, or use the database or redis backend."
    )
