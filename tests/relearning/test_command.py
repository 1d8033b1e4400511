import pytest
from django.apps import apps
from django.core.management import CommandError

from memoryhub.accounts.models import EndUser
from memoryhub.audit.models import AuditEntry
from memoryhub.conversations.models import Message
from memoryhub.quality.models import Change
from memoryhub.relearning.carrying_out import Execution
from memoryhub.relearning.rehearsal import Rehearsal
from tests.clients import user

MENDED = [
    "I live in Leeds",
    "I've started a new job at Hooli",
    "I am allergic to sesame",
]


def every_row():
    return {
        model: [repr(row) for row in model.objects.order_by("pk").values_list()]
        for model in apps.get_models()
        # Triggers note the copy's sessions for counting, which passes them over.
        if model.__module__.startswith("memoryhub.") and model is not Change
    }


def test_it_mends_what_an_earlier_extractor_did(api, muddled, relearn):
    printed = relearn()
    assert api.facts() == MENDED
    assert api.facts(status="superseded") == ["I work at Initech"]
    assert api.facts(status="pending") == ["Thanks, that is all"]
    assert "1 added, 1 restored, 1 superseded, 1 sent to review, 1 unchanged" in printed
    assert '  restored: "I live in Leeds"' in printed


def test_a_preview_changes_no_row(past, muddled, relearn):
    past.said("Forget that I am allergic to sesame")
    before = every_row()
    relearn("--dry-run")
    assert every_row() == before


def test_a_preview_lists_what_the_real_run_then_does(muddled, relearn):
    preview = relearn("--dry-run")
    assert preview == relearn() + "This was a preview. Nothing was changed.\n"


def test_a_second_run_changes_nothing(api, muddled, relearn):
    relearn()
    before = api.memories(status="all")
    assert relearn() == "In all: 0 added, 0 restored, 0 superseded, 5 unchanged.\n"
    assert api.memories(status="all") == before


def test_what_was_learned_today_is_unchanged(api, relearn):
    for text in ["I live in Oslo", "I keep bees", "I moved to Faro", "Forget my bees"]:
        api.chat(text)
    before = api.memories(status="all")
    relearn()
    assert api.memories(status="all") == before


def test_sessions_are_read_in_the_order_of_speaking(api, past, relearn):
    past.said("I live in Faro", session_id="one", day=20)
    past.said("I live in Oslo", session_id="two", day=10)
    relearn()
    old, new = api.memories(status="all")
    assert (old["content"], old["superseded_by"]) == ("I live in Oslo", new["id"])
    assert old["superseded_at"] == "2024-01-20T00:00:00Z"


def test_an_added_fact_leads_to_its_message(api, past, relearn):
    message = past.said("I live in Oslo")
    relearn()
    [memory] = api.memories()
    assert message.sourced.get().memory.public_id == memory["id"]
    assert Message.objects.get().lessons[0]["memory"] == memory["id"]
    assert api.search("Oslo", kinds=["memory"]) == ["I live in Oslo"]


def test_a_fact_that_is_only_worded_otherwise_is_kept(api, past, relearn):
    past.learned("I live in Oslo", worded="The user lives in Oslo")
    relearn()
    assert api.facts(status="all") == ["The user lives in Oslo"]


def test_one_user_can_be_chosen(api, past, relearn):
    past.said("I live in Oslo")
    past.said("I live in Faro", session_id="b", user_id="bob")
    relearn("--user-id", "bob")
    assert (api.facts(), api.facts("bob")) == ([], ["I live in Faro"])


@pytest.mark.parametrize("option", ["--user-id", "--project"])
def test_an_unknown_name_is_refused(relearn, option):
    with pytest.raises(CommandError, match=r"There is no .*nobody"):
        relearn(option, "nobody")


def test_it_refuses_to_judge_without_the_embedding_model(relearn, settings, tmp_path):
    settings.MEMORYHUB_EMBEDDING_MODEL = str(tmp_path)
    with pytest.raises(CommandError, match="embedding model is not available"):
        relearn()


def test_it_is_audited_with_its_counts(muddled, relearn):
    relearn()
    entry = AuditEntry.objects.get(action="user.relearn")
    assert (entry.actor_name, entry.details["restored"]) == ("relearn command", 1)


def test_a_run_that_was_killed_is_finished_by_the_next(
    api, muddled, relearn, monkeypatch
):
    make = Execution._make

    def make_one(execution, *arguments):
        if execution._added:
            raise KeyboardInterrupt
        make(execution, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("memoryhub.relearning.carrying_out.FACTS_PER_STEP", 1)
        patch.setattr(Execution, "_make", make_one)
        patch.setattr(Rehearsal, "discard", lambda rehearsal: None)
        relearn()
    assert "0 added, 1 restored" in relearn()
    assert api.facts() == MENDED
    assert EndUser.objects.count() == 1


def test_news_that_arrives_meanwhile_wins(api, past, relearn, monkeypatch):
    past.said("I live in Oslo")
    step = Rehearsal.step

    def chat_and_step(rehearsal):
        monkeypatch.setattr(Rehearsal, "step", step)
        api.append("later", user("I live in Faro"))
        return step(rehearsal)

    monkeypatch.setattr(Rehearsal, "step", chat_and_step)
    relearn()
    assert api.facts() == ["I live in Faro"]
    assert api.facts(status="superseded") == ["I live in Oslo"]


def test_a_user_who_is_erased_meanwhile_stays_gone(api, past, relearn, monkeypatch):
    past.said("I live in Oslo")
    step = Rehearsal.step

    def step_and_erase(rehearsal):
        step(rehearsal)
        api.post("erasures", user_id="ann", wait=True)
        return True

    monkeypatch.setattr(Rehearsal, "step", step_and_erase)
    with pytest.raises(CommandError, match="not finished"):
        relearn()
    assert not EndUser.objects.exists()
