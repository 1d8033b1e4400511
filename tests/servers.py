"""Real MemoryHub processes for tests, on the database that this run is for."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import dj_database_url
from django.db import connections, transaction
from django.db.utils import ConnectionHandler

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.keys import create_key
from memoryhub.accounts.projects import ensure_project
from scripts import services
from tests import databases

POSTGRES_URL = os.environ.get("TEST_POSTGRES_URL")


class Hub(services.Hub):
    """Makes keys in the test's own process while it runs, which saves a start-up."""

    def new_key(self, scope="admin"):
        if self.process is None:
            return super().new_key(scope)
        # Connections belong to a thread, so the test's own one is left alone.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(self._store_key, scope).result()

    def _store_key(self, scope):
        database = dj_database_url.parse(self.database_url)
        if self.database_url.startswith("sqlite"):
            database["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 60}
        connection = ConnectionHandler({"default": database})["default"]
        connections["default"] = connection
        try:
            with transaction.atomic():
                actor = system_actor(ensure_project(), "create_key command")
                return create_key(actor, name=f"{scope} key", scope=scope)
        finally:
            connection.close()


class Hubs(ExitStack):
    """Makes hubs under one folder. On leaving, stops them and drops their data."""

    def __init__(self, folder, *, first_start=False):
        super().__init__()
        self.folder = folder
        self.first_start = first_start

    def make(
        self, *arguments, name="hub", start=True, migrated=None, kind=Hub, **settings
    ):
        """A hub with a new database, unless `settings` name one.

        The database is a migrated copy if the hub is started here, and otherwise
        empty. Pass `migrated` to choose.
        """
        if migrated is None:
            migrated = start and not self.first_start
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
