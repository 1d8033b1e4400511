import sqlite3

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from memoryhub import __version__, cli
from memoryhub.server.startup import prepare
from scripts.services import free_port
from tests.clients import Api


@pytest.mark.sqlite
def test_an_old_sqlite_is_refused(project, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(ImproperlyConfigured, match=r"SQLite 3\.34\.1, and 3\.35"):
        prepare()


@pytest.mark.parametrize("app", ["memories", "a_new_app"])
def test_a_database_from_a_newer_release_is_refused(project, app):
    recorder = MigrationRecorder(connection)
    recorder.record_applied(app, "9999_later")
    try:
        with pytest.raises(ImproperlyConfigured, match=f"newer release.*{app}.9999"):
            prepare()
    finally:
        recorder.record_unapplied(app, "9999_later")


def test_chroma_refuses_a_second_process_and_allows_a_restart(new_hub):
    hub = new_hub(MEMORYHUB_STORE="chroma")
    for command in (["serve", "--port", free_port()], ["worker"]):
        assert "chroma allows one process" in hub.run(*command, check=False).stderr
    hub.kill()
    hub.start()
    assert Api(hub.new_key(), hub.url).remember("I keep bees")["warnings"] == []


@pytest.mark.parametrize("argument", ["--version", "version"])
def test_the_version_is_memoryhubs(monkeypatch, capsys, argument):
    monkeypatch.setattr("sys.argv", ["memoryhub", argument])
    cli.main()
    assert capsys.readouterr().out == f"MemoryHub {__version__}\n"
