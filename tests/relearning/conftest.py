import io

import pytest
from django.core.management import call_command

from tests.relearning.past import Past


@pytest.fixture
def past(api):
    return Past(api)


@pytest.fixture
def relearn(project, monkeypatch):
    """Runs the command, and returns what it printed."""
    # The database is prepared, and no other writer needs a turn.
    monkeypatch.setattr("memoryhub.server.commands.prepare", lambda: None)
    monkeypatch.setattr("memoryhub.core.pacing.LONGEST_REST", 0)

    def run(*arguments):
        printed = io.StringIO()
        call_command("relearn", *arguments, stdout=printed, stderr=io.StringIO())
        return printed.getvalue()

    return run


@pytest.fixture
def muddled(past):
    """A user for whom relearning adds, restores, supersedes and doubts a fact."""
    past.said("I am allergic to sesame")
    home = past.learned("I live in Leeds")
    past.learned("Thanks, that is all", replacing=home)
    past.learned("I work at Initech")
    past.learned("I've started a new job at Hooli")
