"""`restore` with the ledger of erasures, on real processes and both databases."""

import os
import shutil
from types import SimpleNamespace

import pytest
from django.test import override_settings

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.models import EndUser, Project
from memoryhub.privacy import erasure
from memoryhub.privacy.models import Erasure
from memoryhub.transfer.models import Upload
from scripts.services import postgres_folder, wait_for
from tests.clients import Api, user

PATH = f"{postgres_folder()}{os.pathsep}{os.environ['PATH']}"
STOP_BEFORE_ERASING = """
import os
from django.core.management import call_command
from memoryhub.server import startup
startup.prepare_database = lambda: os._exit(9)
call_command("restore", {backup!r}, "--ledger", {ledger!r})
"""


def request_erasure_of(name):
    actor = system_actor(Project.objects.get(), "sam")
    return erasure.request_erasure(actor, EndUser.objects.get(external_id=name))


@pytest.fixture(scope="module")
def past(new_module_hub, tmp_path_factory):
    """A backup, and the ledger of an installation that lived on after it."""
    hub = new_module_hub(name="original", PATH=PATH)
    api = Api(hub.new_key(), hub.url)

    def erase(name):
        return api.post("erasures", user_id=name, wait=True)["id"]

    for name in ("stays", "leaves", "returns", "requested"):
        api.append(f"{name}-1", user(f"I keep {name}zebras"), user_id=name)
    api.append("anonymous", user("I keep anonymouszebras"), user_id=None)
    erase("returns")
    api.append("returns-2", user("I keep goats"), user_id="returns")
    with override_settings(SECRET_KEY=(hub.home / "secret").read_text()):
        hub.in_database(lambda: request_erasure_of("requested"))
    hub.in_database(
        lambda: Upload.objects.create(
            project=Project.objects.get(), status="ready", size=1
        )
    )
    backup = tmp_path_factory.mktemp("past") / "backup.tar"
    hub.run("backup", backup)

    hub.in_database(lambda: Upload.objects.all().delete())
    api.append("anonymous", user("It's me"), user_id="signs-in")
    api.append("newcomer-1", user("Hello"), user_id="newcomer")
    names = ("leaves", "requested", "signs-in", "newcomer")
    receipts = {name: erase(name) for name in names}
    return SimpleNamespace(
        hub=hub,
        key=api.key,
        backup=backup,
        ledger=hub.home / "erasures.jsonl",
        receipts=receipts,
    )


@pytest.fixture(scope="module")
def restored(past, new_module_hub):
    hub = new_module_hub(name="restored", start=False, PATH=PATH)
    done = hub.run("restore", past.backup, "--ledger", past.ledger)
    before_start = SimpleNamespace(
        users=user_ids(hub),
        statuses=hub.in_database(lambda: {one.status for one in Erasure.objects.all()}),
        files=b"".join(
            path.read_bytes() for path in hub.home.rglob("*") if path.is_file()
        ),
    )
    hub.start()
    api = Api(past.key, hub.url)
    return SimpleNamespace(hub=hub, api=api, done=done, before_start=before_start)


@pytest.fixture
def empty(new_hub):
    hub = new_hub(name="empty", start=False, PATH=PATH)
    hub.home.mkdir()
    return hub


def user_ids(hub):
    return hub.in_database(lambda: {one.external_id for one in EndUser.objects.all()})


def test_the_erasures_are_complete_when_the_command_returns(restored):
    assert restored.before_start.users == {"stays", "returns"}
    assert restored.before_start.statuses == {"complete"}


def test_the_command_says_what_it_did(restored):
    assert "ledger: 5. Users erased from the restored data: 3." in restored.done.stdout
    # A slow run also shows its progress there.
    printed = restored.done.stderr.splitlines()
    assert [line for line in printed if not line.endswith("% erased again")] == []


@pytest.mark.sqlite
def test_no_file_in_the_new_home_has_their_text(restored):
    assert b"stayszebras" in restored.before_start.files
    for name in (b"leaves", b"requested", b"anonymous"):
        assert name + b"zebras" not in restored.before_start.files


def test_someone_who_came_back_before_the_backup_keeps_their_new_data(restored):
    assert restored.api.facts("returns") == ["I keep goats"]


def test_each_receipt_is_found_under_its_first_id(past, restored):
    for name, receipt_id in past.receipts.items():
        (receipt,) = restored.api.all(f"erasures?user_id={name}")
        assert receipt["id"] == receipt_id


@pytest.mark.parametrize("session_id", ["leaves-1", "anonymous", "newcomer-1"])
def test_an_erased_conversation_is_still_refused(restored, session_id):
    restored.api.error(410, "POST", "chat", {"message": "Hi", "session_id": session_id})


def test_the_new_home_has_the_whole_ledger(past, restored):
    assert (restored.hub.home / "erasures.jsonl").read_text() == past.ledger.read_text()


def test_a_process_in_another_home_keeps_a_copy(past, new_hub):
    secret = (past.hub.home / "secret").read_text()
    other = new_hub(
        "--no-jobs",
        name="other",
        DATABASE_URL=past.hub.database_url,
        MEMORYHUB_SECRET_KEY=secret,
    )
    copy = other.home / "erasures.jsonl"
    whole = past.ledger.read_text()
    assert copy.read_text() == whole
    copy.unlink()
    wait_for(lambda: copy.exists() and copy.read_text() == whole, "the copy")


def test_the_homes_own_ledger_is_used_and_kept(past, empty):
    own = shutil.copy(past.ledger, empty.home / "erasures.jsonl")
    empty.run("restore", past.backup)
    assert user_ids(empty) == {"stays", "returns"}
    assert own.read_text() == past.ledger.read_text()


def test_a_ledger_that_is_added_later_is_repeated_at_the_next_start(past, empty):
    assert "without a ledger" in empty.run("restore", past.backup).stdout
    assert "leaves" in user_ids(empty)
    with (empty.home / "erasures.jsonl").open("a") as own:
        own.write(past.ledger.read_text())
    empty.new_key()
    assert user_ids(empty) == {"stays", "returns"}


def test_a_bad_ledger_is_refused_before_anything_is_replaced(past, empty, tmp_path):
    bad = tmp_path / "bad.jsonl"
    bad.write_text(f"user_id\n{past.ledger.read_text()}")
    (empty.home / "secret").write_text("its own")
    done = empty.run("restore", past.backup, "--ledger", bad, check=False)
    assert done.returncode == 1
    assert "Line 1" in done.stderr
    assert (empty.home / "secret").read_text() == "its own"
    empty.new_key()
    assert user_ids(empty) == set()


def test_an_emptied_ledger_is_not_taken_for_a_whole_one(past, empty, tmp_path):
    emptied = tmp_path / "erasures.jsonl"
    emptied.touch()
    done = empty.run("restore", past.backup, "--ledger", emptied)
    assert "can't tell who was erased after the backup" in done.stderr


def test_a_stopped_restore_holds_up_a_start_until_it_is_run_again(past, empty):
    script = STOP_BEFORE_ERASING.format(
        backup=str(past.backup), ledger=str(past.ledger)
    )
    assert empty.run("shell", "--no-imports", "-c", script, check=False).returncode == 9
    assert "restore command again" in empty.run("worker", check=False).stderr
    empty.run("restore", past.backup, "--ledger", past.ledger)
    assert user_ids(empty) == {"stays", "returns"}
    assert not (empty.home / "restoring").exists()
