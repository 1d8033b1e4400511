"""Released migrations stay as they were, and the models need no new one."""

import hashlib
import json

import pytest
from django.core.management import call_command

from scripts.services import ROOT
from tests.upgrade.release import FIXTURES

RELEASED = json.loads((FIXTURES / "migrations.json").read_text())


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_migration_is_unchanged(name):
    assert hashlib.sha256((ROOT / name).read_bytes()).hexdigest() == RELEASED[name]


@pytest.mark.usefixtures("project")
def test_no_change_to_a_model_lacks_a_migration(capsys):
    call_command("makemigrations", "--dry-run", "--no-input")
    assert capsys.readouterr().out.strip() == "No changes detected"
