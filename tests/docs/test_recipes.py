"""Follows the recipes, using only the code that they print."""

import shutil
import subprocess
import sys
from types import ModuleType

import pytest
from django.core.management import call_command

from memoryhub.transfer.formats import json_records
from scripts.services import ROOT
from tests.databases import TEMPLATE_FOLDER, sqlite_template
from tests.docs.manual import DOCS, blocks_in

pytestmark = [pytest.mark.docs, pytest.mark.sqlite]

NEEDED_FOR_TESTS = ("memoryhub", "scripts", "static", "templates", "tests")
# In one process, so that only the new migration runs on the tests' database.
MIGRATE_AND_TEST = """
import sys, django, pytest
from django.core.management import call_command

django.setup()
call_command("makemigrations", "memories")
call_command("migrate")
sys.exit(pytest.main(sys.argv[1:]))
"""


def code_for(path):
    """The block whose first line names this file."""
    blocks = blocks_in(DOCS / "recipes.md")
    return next(one.code for one in blocks if one.code.startswith(f"# {path}\n"))


@pytest.fixture
def clone(tmp_path):
    for folder in NEEDED_FOR_TESTS:
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for file in ("manage.py", "pyproject.toml"):
        shutil.copy(ROOT / file, tmp_path)
    (tmp_path / TEMPLATE_FOLDER.name).mkdir()
    shutil.copy(sqlite_template(), tmp_path / TEMPLATE_FOLDER.name)
    return tmp_path


@pytest.mark.slow
def test_a_new_record_needs_only_its_model_and_migration(clone):
    its_tests = "tests/memories/test_bookmarks.py"
    for path in ("memoryhub/memories/models.py", its_tests):
        with (clone / path).open("a") as file:
            file.write(code_for(path))

    command = [sys.executable, "-c", MIGRATE_AND_TEST, its_tests]
    done = subprocess.run(command, cwd=clone, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr


def test_a_new_import_format_needs_only_its_module(api, tmp_path, monkeypatch):
    askdesk = ModuleType("askdesk")
    exec(code_for("memoryhub/transfer/formats/products/askdesk.py"), vars(askdesk))
    monkeypatch.setattr(json_records, "FORMATS", (*json_records.FORMATS, askdesk))
    file = tmp_path / "tickets.json"
    file.write_text(
        '{"ref": "7", "customer_id": "ann", "exchanges": [{"q": "Hi", "a": "Hello"}]}'
    )

    call_command("import_data", file)

    (session,) = api.all("sessions?user_id=ann")
    assert api.said(session["session_id"]) == ["Hi", "Hello"]
