"""Clients that send the whole conversation again with each turn."""

from tests.clients import assistant, user


def test_a_resent_conversation_is_stored_once(api):
    said = [{"role": "system", "content": "Be brief"}]
    for text in ("Hi", "yes", "yes"):
        said.append(user(text))
        answer = api.post("chat", messages=said, session_id="s", user_id="ann")
        said.append(assistant(answer["reply"]))
    assert api.said("s") == [message["content"] for message in said]


def test_a_resend_is_recognised_after_staff_changes(api):
    said = [
        user("My code word is mango"),
        assistant("Noted"),
        user("I live in Oslo"),
        assistant("Nice"),
    ]
    stored = api.append("s", *said)
    api.post(f"messages/{stored[0]['id']}/redact", text="mango")
    api.patch(f"messages/{stored[1]['id']}", content="Edited")
    api.delete(f"messages/{stored[2]['id']}")
    api.post("chat", messages=[*said, user("Next")], session_id="s")
    assert api.said("s")[:4] == ["My code word is [redacted]", "Edited", "Nice", "Next"]


OPENING = [user("Hi"), assistant("Hello")]


def send(api, *messages):
    api.post("chat", messages=messages, session_id="s", user_id="ann", wait=True)


def edit_oslo_to_rome(api, model):
    api.patch("agents/assistant", extractor="builtin")
    model.will("Hello", "Oslo is nice", "So is Rome", "Rome again")
    send(api, user("Hi"))
    send(api, *OPENING, user("I live in Oslo"))
    send(api, *OPENING, user("I live in Rome"))


def test_an_edited_turn_and_a_reply_made_again_replace_the_old_ones(api, model):
    edit_oslo_to_rome(api, model)
    send(api, *OPENING, user("I live in Rome"))
    replaced = [row["content"] for row in api.transcript("s") if row.get("replaced")]
    assert replaced == ["I live in Oslo", "Oslo is nice", "So is Rome"]
    latest = [user("I live in Rome"), assistant("Rome again")]
    assert api.history("s") == OPENING + latest
    assert api.facts() == ["I live in Rome"]


def test_what_an_edit_replaced_is_no_longer_found(api, model):
    edit_oslo_to_rome(api, model)
    assert "Oslo" not in str(api.search("Oslo", min_score=0))
