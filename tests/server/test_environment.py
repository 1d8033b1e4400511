"""The `.env` file, and the triggers that a migrated database must have."""

import codecs
import os

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from memoryhub.core import environment
from memoryhub.quality.triggers import TRIGGERS

LINES = "# Mine\nexport ONE='a $b'\nTWO = ü # why\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Saves bytes as a `.env` file, and returns the variables that it sets."""

    def save_and_load(content):
        monkeypatch.setattr(os, "environ", {})
        (tmp_path / ".env").write_bytes(content)
        environment.load_file(tmp_path / ".env")
        return os.environ

    return save_and_load


@pytest.mark.parametrize(
    "saved",
    [
        LINES.encode(),
        codecs.BOM_UTF8 + LINES.replace("\n", "\r\n").encode(),
        LINES.encode("utf-16"),
        codecs.BOM_UTF16_BE + LINES.encode("utf-16-be"),
    ],
)
def test_an_env_file_reads_the_same_however_it_was_saved(load, saved):
    assert load(saved) == {"ONE": "a $b", "TWO": "ü"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_password_that_looks_like_noise_is_read_as_it_is(load, encoding):
    password = "§¶Ã¼~^Ж€北¿±" * 4
    assert load(f"KEY={password}".encode(encoding)) == {"KEY": password}


def test_an_empty_env_file_sets_nothing(load):
    assert load(b"") == {}


def test_another_encoding_is_refused_and_not_guessed(load):
    with pytest.raises(ImproperlyConfigured, match="Save it as UTF-8"):
        load(LINES.encode("latin-1"))


@pytest.mark.sqlite
@pytest.mark.usefixtures("project")
def test_no_migration_has_dropped_a_trigger():
    with connection.cursor() as cursor:
        cursor.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        names = {name for (name,) in cursor.fetchall()}
    # Start-up makes these, if they are missing.
    names -= {trigger.name for trigger in TRIGGERS}
    assert names == {
        "passage_added",
        "passage_removed",
        "passage_changed",
        "memory_added",
        "memory_removed",
        "memory_changed",
        "session_metadata_added",
        "session_metadata_removed",
        "session_metadata_changed",
        "user_trigrams_added",
        "user_trigrams_removed",
        "user_trigrams_changed",
        "user_letter_pairs_added",
        "user_letter_pairs_removed",
        "user_letter_pairs_changed",
        "memory_trigrams_added",
        "memory_trigrams_removed",
        "memory_trigrams_changed",
        "prompt_links_added",
        "prompt_links_removed",
        "prompt_links_changed",
        "audit_shown_added",
        "audit_shown_removed",
        "audit_is_append_only",
    }
