"""Set-up for programs that run beside the test."""

import os

import pytest

from tests.model_server import ModelServer


@pytest.fixture
def beside(project, new_hub, settings):
    """A hub that isn't started, whose commands use the test's own home and database."""
    return new_hub(
        start=False,
        MEMORYHUB_HOME=str(settings.MEMORYHUB_HOME),
        DATABASE_URL=os.environ.get("DATABASE_URL", ""),
    )


@pytest.fixture(scope="module")
def scripted():
    with ModelServer() as server:
        yield server
