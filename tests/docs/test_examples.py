"""Runs the manual's shell and Python examples against one real server.

An `output` block holds text that the example before it must print.
"""

import shlex
import shutil
import subprocess
import sys
from itertools import groupby

import pytest

from scripts.services import ROOT
from tests.databases import sqlite_template
from tests.docs.manual import DOCS, PAGES, Block, blocks_in, name_of

pytestmark = [pytest.mark.docs, pytest.mark.sqlite]

# Its blocks are pieces of source files, which test_recipes.py tries.
RECIPES = DOCS / "recipes.md"


def has_examples(page):
    languages = {block.language for block in blocks_in(page)}
    return page != RECIPES and bool(languages & {"sh", "python"})


def may_share_a_process(block):
    # A process has one database, and a SQLiteSession opens its own.
    return block.language == "python" and "SQLiteSession(" not in block.code


def examples_in(page):
    """The page's blocks, with Python ones in a row joined, since starting is slow."""
    examples = []
    # integrations/test_responses_clients.py runs the JavaScript.
    runnable = [block for block in blocks_in(page) if block.language != "js"]
    for is_shared, blocks in groupby(runnable, may_share_a_process):
        if is_shared:
            # Each has its own names, so it must still import all that it uses.
            script = "\n".join(f"exec({block.code!r}, {{}})" for block in blocks)
            examples.append(Block("python", script))
        else:
            examples.extend(blocks)
    return examples


@pytest.fixture(scope="module")
def run(new_module_hub):
    """Runs an example as a reader would, and returns what it printed."""
    hub = new_module_hub()
    # Saves the SQLiteSession example from migrating a new database.
    shutil.copy(sqlite_template(), hub.log.parent / "chats.db")
    environment = hub.environment | {
        "MEMORYHUB_URL": hub.url,
        "MEMORYHUB_API_KEY": hub.new_key(),
        "PYTHONPATH": str(ROOT),
    }
    installed = f'memoryhub() {{ {shlex.join(hub.program)} "$@"; }}\n'

    def run_example(block):
        commands = {
            "python": [sys.executable, "-c", block.code],
            "sh": ["bash", "-ec", installed + block.code],
        }
        done = subprocess.run(
            commands[block.language],
            env=environment,
            cwd=hub.log.parent,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, block.code + done.stdout + done.stderr
        return done.stdout

    return run_example


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=name_of)
def test_the_examples_run(page, run):
    printed = ""
    for block in examples_in(page):
        if block.language == "output":
            assert block.code.strip() in printed
        else:
            printed = run(block)
