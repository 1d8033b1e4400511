import codecs
import os

import pytest
from django.db import connection

from memoryhub.core import environment

LINES = "# Mine\nexport ONE='a $b'\nTWO = ü # why\n"


@pytest.mark.parametrize(
    "saved",
    [
        LINES.encode(),
        codecs.BOM_UTF8 + LINES.replace("\n", "\r\n").encode(),
        LINES.encode("utf-16"),
    ],
)
def test_an_env_file_reads_the_same_however_it_was_saved(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    (tmp_path / ".env").write_bytes(saved)
    environment.load_file(tmp_path / ".env")
    assert os.environ == {"ONE": "a $b", "TWO": "ü"}


@pytest.mark.sqlite
@pytest.mark.usefixtures("project")
def test_no_migration_has_dropped_a_trigger():
    names = (
        connection.cursor()
        .execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        .fetchall()
    )
    assert {name for (name,) in names} == {
        *(
            f"{row}_{change}"
            for row in ("passage", "memory")
            for change in ("added", "removed", "changed")
        ),
        "audit_is_append_only",
    }
