"""Restoring an export into a project that has settings or data of its own."""

import json

import pytest

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.projects import ensure_project
from memoryhub.agents.connections import save_connection
from memoryhub.conversations import review
from memoryhub.conversations.models import Message, Session
from memoryhub.privacy import masking_rules, retention
from memoryhub.transfer.archive import restoring
from memoryhub.transfer.imports.importing import import_file
from memoryhub.transfer.models import Restore
from memoryhub.transfer.records import Options
from memoryhub.workbench import sandbox
from tests.clients import content_of, user


@pytest.fixture
def there(api_for):
    return api_for(project="there")


@pytest.fixture
def target(there):
    return system_actor(ensure_project("there"), "test")


@pytest.fixture
def export(api, tmp_path):
    def write(query=""):
        path = tmp_path / "export.json"
        path.write_text(content_of(api.raw("GET", f"export?{query}")))
        return path

    return write


@pytest.fixture
def restore(export, target):
    def run(path=None, **options):
        report = import_file(target, path or export(), Options(), **options)
        target.project.refresh_from_db()
        return report

    return run


def keep_transcripts(actor, days):
    retention.set_policy(actor, retention.Policy({"transcript_days": days}))


def notes_of(report):
    return " ".join(report.notes)


def test_restored_text_is_masked_everywhere(api, there, target, restore):
    api.chat("My email is ann@example.com")
    api.chat("What is my email?")
    masking_rules.set_rules(target, ["emails"])
    restore()
    assert there.facts() == ["My email is [e-mail address]"]
    assert "ann@example.com" not in content_of(there.raw("GET", "export"))
    assert there.search("ann@example.com", min_score=0)[0].count("ann@") == 0


@pytest.mark.parametrize("has_session", [False, True])
def test_rules_of_both_sides_are_on_afterwards(
    actor, there, target, restore, has_session
):
    masking_rules.set_rules(actor, ["secrets"])
    masking_rules.set_rules(target, ["cards"])
    if has_session:
        there.chat("Hello")
    assert "turned on, as in the export" in notes_of(restore())
    assert target.project.masking_rules == ["cards", "secrets"]


def test_the_exports_own_rules_do_not_change_its_text(api, actor, there, restore):
    api.append("s", user("Write to ann@example.com"))
    masking_rules.set_rules(actor, ["emails"])
    restore()
    assert there.said("s") == ["Write to ann@example.com"]


@pytest.mark.parametrize(
    ("here", "exported", "has_session", "after", "noted"),
    [
        (30, None, False, 30, "stays at 30 days"),
        (30, 90, False, 30, "90 days are not applied"),
        (90, 30, False, 30, "is set to 30 days"),
        (None, 30, False, 30, "is set to 30 days"),
        (None, 30, True, None, "would delete data that was here"),
    ],
)
def test_a_limit_is_never_weakened_and_never_deletes_unasked(
    actor, there, target, restore, here, exported, has_session, after, noted
):
    keep_transcripts(actor, exported)
    keep_transcripts(target, here)
    if has_session:
        there.chat("Hello")
    assert noted in notes_of(restore())
    assert target.project.transcript_days == after


def test_an_agents_limit_cannot_outlast_the_projects(api, actor, target, restore):
    api.post("agents", name="archive")
    actor.project.agents.filter(name="archive").update(transcript_days=365)
    keep_transcripts(target, 30)
    assert "365 days are not applied" in notes_of(restore())
    assert target.project.agents.get(name="archive").transcript_days is None


def test_an_agent_in_use_keeps_its_prompt_and_gains_the_exports(api, there, restore):
    api.patch("agents/assistant", instructions="Exported")
    there.patch("agents/assistant", instructions="Ours")
    assert "It is version 3 here" in notes_of(restore())
    assert there.get("agents/assistant")["instructions"] == "Ours"
    assert there.get("agents/assistant?version=3")["instructions"] == "Exported"


def test_a_reply_keeps_the_version_that_gave_it(api, there, restore):
    api.patch("agents/assistant", instructions="Exported")
    api.chat("Hello", session_id="s")
    there.patch("agents/assistant", instructions="Ours")
    restore()
    context_id = there.transcript("s")[-1]["context_id"]
    assert there.get(f"contexts/{context_id}")["version"] == 3


def test_the_exports_default_model_does_not_take_over(actor, there, target, restore):
    address = "http://127.0.0.1:9/v1"
    save_connection(actor, name="theirs", base_url=address, model="m", is_default=True)
    there.chat("Hello")
    assert "is not made the default" in notes_of(restore())
    assert not target.project.connections.get().is_default


def test_a_dry_run_says_the_same_and_changes_nothing(api, actor, there, restore):
    masking_rules.set_rules(actor, ["cards"])
    api.patch("agents/assistant", instructions="Exported")
    api.chat("I keep bees")
    there.get("agents")  # The default agent is made when it is first looked for.
    before = there.get("export") | {"exported_at": None, "audit": None}
    preview = restore(dry_run=True)
    assert there.get("export") | {"exported_at": None, "audit": None} == before
    assert preview.as_json() == restore().as_json()


def test_another_users_session_id_is_reported(api, there, restore):
    api.append("1", user("I am allergic to nuts"), user_id="bob")
    there.append("1", user("Hello"))
    assert "Its id belongs to another user here." in restore().reasons
    assert there.said("1") == ["Hello"]


def test_an_erased_user_who_came_back_gets_nothing_old(api, actor, export):
    api.chat("I keep bees", session_id="s")
    path = export()
    api.delete("sessions/s")
    api.post("erasures", user_id="ann", wait=True)
    api.chat("Hello")
    import_file(actor, path, Options())
    assert "bees" not in content_of(api.raw("GET", "export"))


def test_a_discarded_copy_of_an_erased_user_does_not_come_back(api, actor, export):
    api.chat("I keep bees")
    fork = sandbox.hand_over(actor, Message.objects.get(role="assistant"))
    path = export()
    sandbox.discard(actor, fork.session.user)
    api.post("erasures", user_id="ann", wait=True)
    import_file(actor, path, Options())
    assert api.all("users") == []


@pytest.mark.parametrize("batches_stored", range(1, 14, 3))
def test_a_restore_that_was_cut_off_ends_whole_when_run_again(
    api, actor, there, export, restore, monkeypatch, batches_stored
):
    for said in ("I live in Leeds", "I live in Porto"):
        api.chat(said, session_id="s")
    review.add_note(actor, Session.objects.get(), "Called back")
    path, take = export(), restoring.Storing.take
    monkeypatch.setattr(restoring, "BATCH", 2)
    allowance = iter(range(batches_stored))

    def take_until_killed(*arguments):
        if next(allowance, None) is None:
            raise KeyboardInterrupt
        take(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(restoring.Storing, "take", take_until_killed)
        restore(path)
    restore(path)
    original, restored = json.loads(path.read_text()), there.get("export")
    for name, rows in original.items():
        if isinstance(rows, list) and name != "audit":
            assert len(restored[name]) == len(rows), name
    assert there.memories(status="superseded")[0]["superseded_by"]
    assert there.get("sessions/s")["message_count"] == 4
    assert not Restore.objects.exists()


def test_a_record_that_clashes_costs_only_itself(api, there, export, restore):
    api.append("s", user("One"), user("Two"), user("Three"))
    path = export()
    path.write_text(path.read_text().replace('"seq": 2', '"seq": 1'))
    assert restore(path).reasons == {"It clashes with another record.": 1}
    assert there.said("s") == ["One", "Three"]
