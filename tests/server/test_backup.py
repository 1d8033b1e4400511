"""`backup` changes nothing, and never costs an earlier backup."""

import errno
import fcntl
import os
import shutil
import stat
import tarfile

import psycopg
import pytest

from memoryhub.core.errors import Conflict, Invalid
from memoryhub.server import backups
from memoryhub.server.whole_files import draft_of
from scripts.services import free_port, postgres_folder
from tests.upgrade.release import Release

PATH = f"{postgres_folder()}{os.pathsep}{os.environ['PATH']}"


@pytest.fixture
def home(settings, tmp_path, monkeypatch, project):
    monkeypatch.setenv("PATH", PATH)
    settings.MEMORYHUB_HOME = tmp_path / "home"
    settings.MEMORYHUB_HOME.mkdir()
    return settings.MEMORYHUB_HOME


@pytest.fixture
def earlier(home, tmp_path):
    path = tmp_path / "backup.tar"
    backups.back_up(path)
    return path


def test_a_full_disk_leaves_the_earlier_backup_whole(earlier, home, monkeypatch):
    def fill_disk(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = earlier.read_bytes()
    monkeypatch.setattr(tarfile.TarFile, "add", fill_disk)
    with pytest.raises(Invalid, match="can't be written: No space left"):
        backups.back_up(earlier)
    assert earlier.read_bytes() == before
    assert set(earlier.parent.rglob("*")) == {earlier, home}


def test_a_backup_is_private_even_if_the_earlier_one_was_not(earlier):
    earlier.chmod(0o644)
    backups.back_up(earlier)
    assert stat.S_IMODE(earlier.stat().st_mode) == 0o600


def test_a_file_of_another_kind_is_not_replaced(home):
    ledger = home / "erasures.jsonl"
    ledger.write_text("{}\n")
    with pytest.raises(Conflict, match="is not a backup"):
        backups.back_up(ledger)
    assert ledger.read_text() == "{}\n"


def test_a_tar_file_of_something_else_is_not_replaced(home):
    photos = home / "photos.tar"
    with tarfile.open(photos, "w") as archive:
        archive.addfile(tarfile.TarInfo("beach.jpg"))
    with pytest.raises(Conflict, match="is not a backup"):
        backups.back_up(photos)


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(Invalid, match="not a plain file"), draft_of(tmp_path / "pipe"):
        pass


def test_a_link_is_written_through(tmp_path):
    link = tmp_path / "newest"
    link.symlink_to("monday")
    with draft_of(link) as draft:
        draft.write_text("whole")
    assert (tmp_path / "monday").read_text() == "whole"


def test_a_dump_is_removed_only_once_its_backup_has_died(home):
    dump = home / "backing-up-abc" / "sqlite"
    dump.parent.mkdir()
    dump.touch()
    with backups._locked_home(fcntl.LOCK_SH):
        backups.drop_abandoned_dumps()
        assert dump.exists()
    backups.drop_abandoned_dumps()
    assert list(home.iterdir()) == []


def test_a_home_that_no_server_has_used_is_refused(new_hub, tmp_path):
    hub = new_hub(start=False, PATH=PATH)
    done = hub.run("backup", tmp_path / "backup.tar", check=False)
    assert "The database is empty" in done.stderr
    assert not (tmp_path / "backup.tar").exists()


@pytest.mark.sqlite
def test_an_older_releases_database_is_saved_before_it_is_upgraded(new_hub, tmp_path):
    hub = new_hub(start=False)
    shutil.copytree(Release("sqlite", tmp_path / "old").folder / "home", hub.home)
    assert "Upgrading" not in hub.run("backup", tmp_path / "backup.tar").stderr
    assert "Upgrading the database, step 1 of" in hub.run("login_link").stderr


@pytest.mark.sqlite
def test_a_restore_names_a_database_that_cannot_be_reached(new_hub, earlier):
    closed = f"postgres://me@127.0.0.1:{free_port()}/db"
    done = new_hub(start=False, DATABASE_URL=closed).run(
        "restore", earlier, check=False
    )
    assert "can't be reached" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.postgres
def test_the_tools_get_every_option_and_no_password_in_sight(home, monkeypatch):
    given = {"dbname": "hub", "password": "hunter2", "sslrootcert": "/our ca.pem"}
    monkeypatch.setattr(
        backups.connection,
        "get_connection_params",
        lambda: given | {"prepare_threshold": 1},
    )
    database, environment = backups._postgres_connection()
    assert database == "dbname=hub sslrootcert='/our ca.pem'"
    assert environment["PGPASSWORD"] == "hunter2"


@pytest.mark.postgres
def test_a_grant_to_a_role_that_is_gone_does_not_stop_a_restore(new_hub, tmp_path):
    hub = new_hub(start=False, migrated=True, PATH=PATH)
    hub.new_key()
    role = f"analyst_{os.getpid()}"
    with psycopg.connect(hub.database_url, autocommit=True) as database:
        database.execute(f"CREATE ROLE {role}; GRANT SELECT ON auth_user TO {role}")
        try:
            hub.run("backup", tmp_path / "backup.tar")
        finally:
            database.execute(f"DROP OWNED BY {role}; DROP ROLE {role}")
    copy = new_hub(name="copy", start=False, PATH=PATH)
    assert "Restored" in copy.run("restore", tmp_path / "backup.tar").stdout
