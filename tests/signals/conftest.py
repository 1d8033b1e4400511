import json

import pytest

from memoryhub.signals.models import Signal
from memoryhub.transfer.imports.importing import import_file
from memoryhub.transfer.records import Options


@pytest.fixture
def marks(project):
    """Returns every signal, as its message's seq and its name."""
    return lambda: sorted(Signal.objects.values_list("message__seq", "name"))


@pytest.fixture
def load(actor, tmp_path):
    """Imports one conversation of Ann's."""

    def load(*messages):
        path = tmp_path / "file.jsonl"
        record = {"session_id": "s", "user_id": "ann", "messages": messages}
        path.write_text(json.dumps(record))
        import_file(actor, path, Options())

    return load
