"""The release's exports, imported into an empty installation with another secret."""

import json
from io import StringIO

import pytest
from django.core.management import call_command

from tests.upgrade.release import KINDS, SECTIONS, Release, only_old_fields

# Digests under the secret, which an import makes again.
KEYED_FIELDS = ("fingerprints", "sentence_digest")
ADDED = ("sessions", "messages", "memories")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return Release("sqlite", tmp_path_factory.mktemp("release"))


@pytest.fixture
def import_export(release, project):
    def run(name):
        report = StringIO()
        call_command("import_data", release.folder / name, "--json", stdout=report)
        return json.loads(report.getvalue())

    return run


def portable(export):
    """The sections of an export, without what is bound to one installation."""
    sections = {name: export[name] for name in SECTIONS}
    for row in [*sections["messages"], *sections["retractions"]]:
        for field in KEYED_FIELDS:
            row.pop(field, None)
    return sections


def test_the_api_answers_as_the_release_did(release, import_export, api):
    import_export("project.json")
    for kind in KINDS:
        assert release.ask_again(api, kind) == release.answers(kind)


@pytest.mark.parametrize("name", ["project.json", "ann.json"])
def test_every_record_is_exported_again(release, import_export, api, name):
    import_export(name)
    old = portable(release.read(name))
    assert only_old_fields(api.get("export"), old) == old


def test_the_audit_log_is_restored(release, import_export, api):
    import_export("project.json")
    old = [entry["action"] for entry in release.read("project.json")["audit"]]
    restored = [entry for entry in api.all("audit") if entry["details"].get("imported")]
    assert [entry["action"] for entry in reversed(restored)] == old


@pytest.mark.parametrize("name", ["project.json", "ann.json"])
def test_chat_answers_from_the_restored_memories(import_export, api, name):
    import_export(name)
    assert "52" in api.chat("What is my frame size?")["reply"]


def test_restored_messages_are_found(import_export, api):
    import_export("project.json")
    assert "Hello" in api.search("hello", kinds=["message"])


@pytest.mark.parametrize("name", ["project.json", "ann.json"])
def test_a_second_import_adds_nothing(import_export, name):
    import_export(name)
    report = import_export(name)
    assert [report[kind] for kind in ADDED] == [0, 0, 0]


def test_an_old_export_does_not_undo_an_erasure(import_export, api):
    import_export("project.json")
    api.post("erasures", user_id="ann", wait=True)
    import_export("project.json")
    assert api.all("users?user_id=ann") == []


def test_relearning_keeps_the_releases_corrections(import_export, api, monkeypatch):
    monkeypatch.setattr("memoryhub.core.pacing.LONGEST_REST", 0)
    import_export("project.json")
    api.patch("agents/assistant", extractor="builtin")
    call_command("relearn", "--user-id", "ann")
    facts = " ".join(api.facts(status="all"))
    assert "frame size is 52" in facts
    assert "58" not in facts
    assert "oboe" not in facts
