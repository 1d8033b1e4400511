"""Stored data as the first release left it, and people acting at the same time."""

import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from django.db import connection
from django.db.migrations.loader import MigrationLoader

from memoryhub.core.errors import Refusal


def run_data_migration(name):
    """Runs it again, over rows that a test has put into their earlier form."""
    migration = import_module(f"memoryhub.accounts.migrations.{name}").Migration
    apps = MigrationLoader(connection).project_state().apps
    with connection.schema_editor() as editor:
        migration.operations[0].code(apps, editor)


def at_once(*actions):
    """Runs each action in a thread of its own, and returns the refusals."""
    start = threading.Barrier(len(actions))

    def attempt(action):
        start.wait()
        try:
            action()
        except Refusal as refusal:
            return refusal
        finally:
            connection.close()
        return None

    with ThreadPoolExecutor(len(actions)) as pool:
        return [refusal for refusal in pool.map(attempt, actions) if refusal]
