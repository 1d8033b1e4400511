"""The Python classes, in a program of their own."""

import subprocess
import sys

import pytest

from memoryhub import Agent
from scripts.services import ROOT
from tests.clients import user

INTRODUCTION = """
import logging, sys, time
print("django" in sys.modules)
Agent("helper").run("My name is Alice")
print(time.tzname[0], logging.getLogger().handlers)
"""
REOPENING = """
print(SQLiteSession("my chats/a.db").messages)
try:
    SQLiteSession("b.db")
except MemoryHubError as error:
    print(error)
"""


def run_script(hub, code):
    """Returns the lines that the code printed."""
    done = subprocess.run(
        [sys.executable, "-c", f"from memoryhub import *\n{code}"],
        env=hub.environment | {"PYTHONPATH": str(ROOT), "TZ": "Asia/Tokyo"},
        cwd=hub.log.parent,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_script_is_left_as_it_was_and_other_processes_see_its_facts(api, beside):
    imports_django, zone_and_log_handlers = run_script(beside, INTRODUCTION)
    assert imports_django == "False"
    assert zone_and_log_handlers == "JST []"
    assert "Alice" in Agent("helper").run("What is my name?")
    assert api.facts("default") == ["My name is Alice"]


@pytest.mark.sqlite
def test_a_sqlite_session_persists_and_a_second_path_is_an_error(new_hub):
    hub = new_hub(start=False)
    run_script(hub, "SQLiteSession('my chats/a.db').add('user', 'Hello')")
    messages, error = run_script(hub, REOPENING)
    assert messages == str([user("Hello")])
    assert "A process has one database" in error
