from hypothesis import given
from hypothesis import strategies as st

from memoryhub.privacy import masking_rules
from memoryhub.text import masking
from tests.clients import assistant, content_of, user

SENSITIVE = (
    "Card 4111 1111 1111 1111, password is hunter2, mail ann@example.com, "
    "phone +44 7700 900123, order 88213"
)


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
    path = f"messages/{message['id']}/redact"
    assert api.error(400, "POST", path, {"text": "goodbye"})["field"] == "text"


def test_rules_mask_before_storing_and_before_the_model(api, actor, model):
    masking_rules.set_rules(actor, list(masking.RULES))
    api.chat(SENSITIVE, session_id="s")
    masked = (
        "Card [card number], password is [secret], mail [e-mail address], "
        "phone [phone number], order 88213"
    )
    assert api.said("s")[0] == model.prompt[-1]["content"] == masked
    assert "hunter2" not in everything(api)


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
