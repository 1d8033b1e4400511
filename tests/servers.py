"""Real MemoryHub processes for tests, on the database that this run is for."""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import dj_database_url
from django.db import connections, transaction
from django.db.utils import ConnectionHandler

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.keys import create_key
from memoryhub.accounts.projects import ensure_project
from scripts import services
from tests import databases
from tests.forking import Fork

POSTGRES_URL = os.environ.get("TEST_POSTGRES_URL")

# A command that hangs then fails its test, and doesn't stall the whole run.
COMMAND_SECONDS = 300


class Hub(services.Hub):
    """A hub whose processes are forked, which halves the cost of starting them.

    A test of the program itself, or of a variable that a library reads when it is
    imported, needs the plain `services.Hub`.
    """

    def spawn(self, *arguments):
        self.process = self._fork(arguments, self.log, self.log)

    def execute(self, arguments):
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "output")
            errors = Path(folder, "errors")
            status = self._fork(arguments, output, errors).wait(COMMAND_SECONDS)
            return subprocess.CompletedProcess(
                arguments, status, output.read_text(), errors.read_text()
            )

    def _fork(self, arguments, output, errors):
        self.log.touch()
        return Fork(
            arguments,
            environment=self.environment,
            folder=self.log.parent,
            output=output,
            errors=errors,
        )

    def new_key(self, scope="admin", project="default"):
        """Stores the key directly, once the server has prepared the database."""
        if self.process is None:
            return super().new_key(scope)

        def store_key():
            actor = system_actor(ensure_project(project), "create_key command")
            return create_key(actor, name=f"{scope} key", scope=scope)

        return self.in_database(store_key)

    def in_database(self, work):
        """Calls `work` in this process, in a transaction on the hub's database."""
        # Connections belong to a thread, so the test's own one is left alone.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(self._connect_and_call, work).result()

    def _connect_and_call(self, work):
        database = dj_database_url.parse(self.database_url)
        if self.database_url.startswith("sqlite"):
            database["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 60}
        connection = ConnectionHandler({"default": database})["default"]
        connections["default"] = connection
        try:
            with transaction.atomic():
                return work()
        finally:
            connection.close()


class Worker(services.Worker, Hub):
    """A forked `worker` process."""


class Hubs(ExitStack):
    """Makes hubs under one folder. On leaving, stops them and drops their data."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def make(
        self, *arguments, name="hub", start=True, migrated=None, kind=Hub, **settings
    ):
        """Returns a hub with a new database, unless `settings` name one.

        The database is a migrated copy if the hub is started here, and otherwise
        empty. Pass `migrated` to choose.
        """
        if migrated is None:
            migrated = start
        hub = kind(self.folder / name, *arguments, **settings)
        if "DATABASE_URL" not in settings:
            self._give_database(hub, migrated)
        self.callback(hub.close)
        if start:
            hub.start()
        return hub

    def _give_database(self, hub, migrated):
        if POSTGRES_URL:
            if migrated:
                url = databases.copy_postgres_template(POSTGRES_URL)
            else:
                url = services.new_database(POSTGRES_URL)
            hub.environment["DATABASE_URL"] = url
            self.callback(services.drop_database, POSTGRES_URL, url)
        elif migrated and not (hub.home / "memoryhub.sqlite3").exists():
            databases.copy_sqlite_template(hub.home)
