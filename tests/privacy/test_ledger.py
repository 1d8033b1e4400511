"""The ledger's file, and what a process does with one that is ahead of its database."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.accounts.models import EndUser
from memoryhub.core import health
from memoryhub.core.errors import Invalid
from memoryhub.privacy import eraser, erasure
from memoryhub.privacy.ledger import entries, lines, mirror, replay
from memoryhub.privacy.models import Erasure, LedgerEntry
from tests.clients import user


@pytest.fixture(autouse=True)
def own_mirror(monkeypatch, tmp_path):
    monkeypatch.setattr(mirror, "path", lambda: tmp_path / lines.FILE_NAME)


def erase(api, *names):
    for name in names:
        api.append(f"{name}-session", user("I keep bees"), user_id=name)
        api.post("erasures", user_id=name, wait=True)


def read(tmp_path, content):
    path = tmp_path / "given.jsonl"
    path.write_bytes(content)
    return lines.read(path)


@pytest.fixture
def two_lines(api):
    erase(api, "annabel", "roberto")
    return mirror.path().read_text()


def test_an_approved_erasure_is_in_the_home_before_it_is_carried_out(api):
    api.chat("I keep bees")
    receipt = api.post("erasures", user_id="ann")
    assert list(mirror.read().entries) == [receipt["id"]]


def test_a_request_is_not_in_the_ledger(api, actor):
    api.chat("I keep bees")
    erasure.request_erasure(actor, EndUser.objects.get())
    entries.add_older_erasures()
    assert not LedgerEntry.objects.exists()


def test_it_holds_no_id_or_text(two_lines):
    for word in ("annabel", "roberto", "session", "bees", "default"):
        assert word not in two_lines


def test_only_its_owner_can_read_it(two_lines):
    assert mirror.path().stat().st_mode & 0o077 == 0


def test_an_admin_downloads_what_the_home_has(two_lines, signed_in, api):
    assert signed_in("admin").get("/p/default/privacy/ledger").text == two_lines
    assert api.all("audit")[0]["action"] == "ledger.export"


def test_a_deleted_copy_is_written_again(two_lines):
    mirror.path().unlink()
    mirror.update()
    assert mirror.path().read_text() == two_lines


def test_a_copy_that_cant_be_written_doesnt_stop_an_erasure(api):
    mirror.path().mkdir()
    erase(api, "ann")
    assert api.all("erasures")[0]["status"] == "complete"
    assert health.is_failing(mirror.PART)


def test_a_copy_torn_anywhere_is_made_whole_by_adding_to_it(two_lines):
    @given(st.integers(0, len(two_lines)))
    def check(length):
        mirror.path().write_text(two_lines[:length])
        mirror.add(LedgerEntry.objects.all())
        ledger = mirror.read()
        assert mirror.path().read_text().startswith(two_lines[:length])
        assert (len(ledger.entries), ledger.damaged, ledger.warnings()) == (2, [], [])

    check()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_is_read_as_windows_saves_it(two_lines, tmp_path, encoding):
    ledger = read(tmp_path, f"{two_lines}\n".replace("\n", "\r\n").encode(encoding))
    assert (len(ledger.entries), ledger.damaged) == (2, [])


def test_copies_that_windows_saved_can_be_joined(two_lines, tmp_path):
    ledger = read(tmp_path, two_lines.encode("utf-8-sig") * 2)
    assert (len(ledger.entries), ledger.damaged) == (2, [])


def test_a_torn_last_line_is_reported_and_the_rest_is_read(two_lines, tmp_path):
    ledger = read(tmp_path, two_lines[:-40].encode())
    assert (len(ledger.entries), ledger.damaged) == (1, [])
    assert "Line 2" in ledger.warnings()[0]


def test_a_changed_digest_is_refused(two_lines, tmp_path):
    subject = json.loads(two_lines.splitlines()[1])["subject"]
    ledger = read(tmp_path, two_lines.replace(subject, subject[::-1]).encode())
    with pytest.raises(Invalid, match=r"Line 2 .* is damaged"):
        ledger.refuse_if_damaged()


@pytest.mark.parametrize(
    "line", [b"ann", b"[]", b'{"a": 1}', b'{"erasure', b"\xff\xd8"]
)
def test_a_line_that_is_no_entry_is_refused(two_lines, tmp_path, line):
    with pytest.raises(Invalid, match="Line 1 "):
        read(tmp_path, line + b"\n" + two_lines.encode()).refuse_if_damaged()


def test_another_installations_ledger_is_refused(two_lines, settings):
    settings.SECRET_KEY = "another"
    with pytest.raises(Invalid, match="another installation"):
        mirror.read().refuse_if_useless()


def forget_erasures():
    """Leaves the database as a backup from before them would be, but for the users."""
    Erasure.objects.all().delete()
    LedgerEntry.objects.all().delete()


def replay_mirror():
    started = replay.start_missing(mirror.readable_entries())
    return eraser.advance_all([one.pk for one in started])


def test_someone_who_took_the_id_after_the_erasure_is_spared(api):
    erase(api, "ann")
    forget_erasures()
    api.chat("I keep goats")
    assert replay_mirror() == []
    assert api.facts() == ["I keep goats"]


def test_an_erasure_of_a_project_that_the_backup_lacks_stays_in_the_ledger(api):
    erase(api, "ann")
    (entry,) = mirror.readable_entries()
    forget_erasures()
    entry.project = "0" * 32
    assert replay.start_missing([entry]) == []
    assert (LedgerEntry.objects.count(), Erasure.objects.count()) == (1, 0)


def test_a_late_approval_of_a_user_who_is_gone_spares_their_successor(api, actor):
    api.chat("I keep bees")
    request = erasure.request_erasure(actor, EndUser.objects.get())
    EndUser.objects.all().delete()
    api.chat("I keep goats")
    eraser.advance(erasure.approve(actor, request).pk)
    forget_erasures()
    assert replay_mirror() == []
