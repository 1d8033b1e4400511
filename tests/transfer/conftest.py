import json

import pytest

from memoryhub.transfer.imports.importing import import_file
from memoryhub.transfer.records import Options


@pytest.fixture
def load(actor, tmp_path):
    """Imports bytes, text, or a value as JSON, and returns the report."""

    def load(content, *, dry_run=False, watch=lambda *_: None, **options):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        if isinstance(content, str):
            content = content.encode()
        path = tmp_path / "file"
        path.write_bytes(content)
        return import_file(
            actor, path, Options(**options), dry_run=dry_run, watch=watch
        )

    return load
