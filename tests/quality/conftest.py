import pytest

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.projects import ensure_project
from memoryhub.transfer.imports.importing import import_file
from memoryhub.transfer.records import Options


@pytest.fixture
def load(project, tmp_path):
    """Imports a text as a file."""

    def load(text, project="default"):
        actor = system_actor(ensure_project(project), "test")
        path = tmp_path / "file"
        path.write_text(text)
        return import_file(actor, path, Options(), dry_run=False, watch=lambda *_: None)

    return load
