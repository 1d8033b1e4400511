from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.privacy import redaction, retention
from memoryhub.text import masking
from tests.clients import assistant, content_of, user

SENSITIVE = "Card 4111 1111 1111 1111, password is hunter2, mail ann@example.com, phone +44 7700 900123, order 88213"


def everything(api):
    return content_of(api.raw("GET", "export?user_id=ann"))


def test_a_phrase_leaves_all_of_that_users_data_and_nobody_elses(api):
    api.chat("I live at 14 Quokka Lane", session_id="one")
    api.chat("Where do I live?", session_id="two")
    api.chat("I live at 14 Quokka Lane", "bob")
    api.post(
        f"messages/{api.transcript('one')[0]['id']}/redact",
        text="14 quokka  lane",
        wait=True,
    )
    assert "Quokka" not in everything(api)
    assert api.said("one")[0] == "I live at [redacted]"
    assert api.search("Quokka") == []
    assert api.facts("bob") == ["I live at 14 Quokka Lane"]


def test_a_whole_message_takes_its_facts_and_echoes_with_it(api):
    api.chat("I was diagnosed with quokkitis", session_id="s")
    api.post(f"messages/{api.transcript('s')[0]['id']}/redact")
    assert "quokkitis" not in everything(api)


def test_a_resent_conversation_does_not_undo_it_even_in_a_new_session(api):
    said = [user("My code word is quokka"), assistant("OK, quokka")]
    api.post(f"messages/{api.append('s', *said)[0]['id']}/redact", text="quokka")
    for session_id in ("s", "new"):
        api.post(
            "chat",
            messages=[*said, user("Hello")],
            user_id="ann",
            session_id=session_id,
        )
    assert "quokka" not in everything(api)


def test_text_that_is_not_there_is_an_error(api):
    message = api.append("s", user("Hello"))[0]
    assert (
        api.error(400, "POST", f"messages/{message['id']}/redact", {"text": "goodbye"})[
            "field"
        ]
        == "text"
    )


def test_rules_mask_before_storing_and_before_the_model(api, actor, model):
    redaction.set_masking_rules(actor, list(masking.RULES))
    api.chat(SENSITIVE, session_id="s")
    masked = "Card [card number], password is [secret], mail [e-mail address], phone [phone number], order 88213"
    assert api.said("s")[0] == model.prompt[-1]["content"] == masked
    assert "hunter2" not in everything(api)


def test_rules_run_over_old_data_with_a_preview(api, actor):
    api.chat(SENSITIVE, session_id="s")
    assert redaction.mask_stored_data(actor, ["emails"], dry_run=True)["messages"] >= 1
    assert api.said("s")[0] == SENSITIVE
    redaction.mask_stored_data(actor, ["emails"], dry_run=False)
    assert "ann@example.com" not in everything(api)


@given(
    st.text("abé \n", max_size=30),
    st.text('xyzÜ"', min_size=1, max_size=5),
    st.text("ab ", max_size=30),
)
def test_a_redacted_phrase_is_gone_and_redacting_again_changes_nothing(
    before, phrase, after
):
    rewrite = masking.by_phrases([phrase])
    redacted = rewrite(before + phrase.upper() + after)
    assert phrase.lower() not in redacted.lower()
    assert rewrite(redacted) == redacted


@pytest.fixture
def aged(api):
    old = (timezone.now() - timedelta(days=40)).isoformat()
    api.post("agents", name="archive")
    api.append("old", user("I keep bees", created_at=old))
    api.append("mixed", user("Old", created_at=old), user("New"))
    api.append("archived", user("Old", created_at=old), agent="archive")


@pytest.mark.usefixtures("aged")
def test_retention_is_off_until_set_and_then_follows_project_and_agent(api, actor):
    assert retention.enforce(actor.project) == {}
    archive = actor.project.agents.get(name="archive")
    policy = retention.Policy(
        {"transcript_days": 30}, {archive.pk: {"transcript_days": 90}}
    )
    assert retention.preview(actor, policy)["messages"] == 2
    retention.set_policy(actor, policy)
    assert retention.enforce(actor.project) == {"messages": 2}
    assert {row["session_id"] for row in api.all("sessions")} == {"mixed", "archived"}
    assert (api.history("mixed"), api.facts()) == ([user("New")], ["I keep bees"])
    retention.set_policy(actor, retention.Policy({"memory_days": 30}))
    assert retention.enforce(actor.project) == {"memories": 1}


def test_an_expired_memory_is_unused_at_once_and_then_deleted(api, actor):
    api.remember(
        "I am in Rome", expires_at=(timezone.now() - timedelta(seconds=1)).isoformat()
    )
    assert api.search("Rome") == api.facts() == []
    assert retention.enforce(actor.project) == {"memories": 1}
