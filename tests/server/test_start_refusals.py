"""What stops MemoryHub from starting, and what it then says."""

import sqlite3

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from memoryhub import __version__, cli
from memoryhub.server.startup import prepare
from scripts.services import free_port
from tests.clients import Api

# Nothing listens there.
CLOSED_DATABASE = f"postgres://me:hunter2@127.0.0.1:{free_port()}/db"
BAD_SETTINGS = {
    "misspelt": ("AGENT_MEMORY_BACKEND", "reddis", "database, redis, memory"),
    "wrong class": ("AGENT_MEMORY_BACKEND", "json.JSONDecoder", "lacks the methods"),
    "too small": ("AGENT_MEMORY_WINDOW", "0", "1 or more"),
    "MySQL": ("DATABASE_URL", "mysql://root:hunter2@localhost/db", "postgres://"),
    "unreachable": ("DATABASE_URL", CLOSED_DATABASE, "can't be reached"),
}


@pytest.mark.sqlite
@pytest.mark.parametrize("mistake", BAD_SETTINGS)
def test_a_bad_setting_stops_start_up_and_says_what_is_allowed(new_hub, mistake):
    name, value, allowed = BAD_SETTINGS[mistake]
    done = new_hub(start=False, **{name: value}).run("create_key", "x", check=False)
    assert done.returncode == 1
    assert done.stdout == ""
    assert name in done.stderr
    assert allowed in done.stderr
    assert "Traceback" not in done.stderr
    assert "hunter2" not in done.stderr


def test_another_secret_is_refused(new_hub):
    hub = new_hub(start=False, migrated=True)
    hub.new_key()
    hub.environment["MEMORYHUB_SECRET_KEY"] = "another"
    assert "doesn't match" in hub.run("create_key", "x", check=False).stderr


def test_tls_settings_pass_the_deploy_check(new_hub):
    hub = new_hub(start=False, MEMORYHUB_URL="https://memory.example.com")
    assert "no issues" in hub.run("check", "--deploy", "--fail-level", "WARNING").stdout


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


@pytest.mark.sqlite
def test_the_help_explains_memoryhubs_commands_and_leaves_out_djangos(new_hub):
    printed = new_hub(start=False).run("--help").stdout
    assert "login_link     Prints a one-time sign-in link" in printed
    assert "makemigrations" not in printed
