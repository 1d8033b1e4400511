import pytest

from scripts.services import free_port
from tests.clients import assistant, content_of, events, user
from tests.model_server import Answer


def test_the_session_id_comes_from_the_body_then_the_header_then_a_cookie(api):
    def session(body=None, **headers):
        return api.send(
            "POST", "/api/chat", {"message": "Hi", **(body or {})}, **headers
        )["session_id"]

    api.client.cookies["personakit-session"] = "older"
    assert session() == "older"
    api.client.cookies["memoryhub-session"] = "cookie"
    assert session() == "cookie"
    assert session(X_Session_Id="h%C3%A9ader") == "héader"
    assert session({"sessionId": "body"}, X_Session_Id="header") == "body"
    assert (
        api.error(400, "POST", "chat", {"message": "Hi"}, X_Session_Id="")["field"]
        == "x-session-id"
    )


def test_two_customers_through_one_client_get_two_sessions(api):
    assert api.chat("Hi", "ann")["session_id"] != api.chat("Hi", "bob")["session_id"]
    assert not api.client.cookies


def test_a_session_has_one_user(api):
    assert (
        "user_id" in api.chat("My name is Alice", None, session_id="s")["warnings"][0]
    )
    assert "Alice" in api.chat("What's my name?", None, session_id="s")["reply"]
    assert "Alice" not in api.chat("What's my name?", None)["reply"]
    api.chat("Hello", "ann", session_id="s")
    assert api.facts("ann") == ["My name is Alice"]
    api.error(
        409, "POST", "chat", {"message": "Hi", "session_id": "s", "user_id": "bob"}
    )
    assert api.chat("Hello?", None, session_id="s")["warnings"] == []


def test_a_stream_ends_with_the_plain_response(api, model):
    model.will("Hello there, Ann")
    response = api.raw(
        "POST", "chat", {"message": "Hi", "stream": True}, Accept="text/event-stream"
    )
    *deltas, (last, done) = events(content_of(response))
    assert [name for name, _ in deltas] == ["delta"] * 4
    assert (last, done["reply"]) == (
        "done",
        "".join(data["text"] for _, data in deltas),
    )
    assert api.get(f"contexts/{done['context_id']}")["messages"] == model.prompt


@pytest.mark.parametrize(
    ("answer", "code", "advice"),
    [
        (Answer("No", status=401), "model_key_refused", "valid key"),
        (Answer("Slow down", status=429), "model_rate_limited", "retry"),
        (
            Answer("This model's maximum context length is 8 tokens", status=400),
            "model_context_too_long",
            "token limits",
        ),
        (Answer("Half a rep", cut_short=True), "model_cut_short", "again"),
        (Answer("Late", delay=1.5), "model_timeout", "MEMORYHUB_MODEL_TIMEOUT"),
    ],
)
def test_a_failed_model_keeps_the_message_and_a_retry_does_not_repeat_it(
    api, model, settings, answer, code, advice
):
    settings.MEMORYHUB_MODEL_TIMEOUT = 1 if answer.delay else 60
    model.will(answer, "Hello")
    name, failure = events(
        content_of(api.raw("POST", "chat", {"message": "Hi", "stream": True}))
    )[-1]
    assert (name, failure["error"]["code"]) == ("error", code)
    assert advice in failure["error"]["message"]
    assert api.said(failure["session_id"]) == ["Hi"]
    api.chat("Hi", session_id=failure["session_id"])
    assert api.said(failure["session_id"]) == ["Hi", "Hello"]


def test_an_unreachable_model_is_named(api, model, settings):
    settings.OPENAI_BASE_URL = f"http://127.0.0.1:{free_port()}/v1"
    assert (
        api.error(502, "POST", "chat", {"message": "Hi"})["code"] == "model_unreachable"
    )


def test_a_key_in_the_environment_sends_nothing_until_a_model_is_chosen(
    api, model, settings
):
    settings.MEMORYHUB_MODEL, settings.OPENAI_API_KEY = "", "sk-test"
    assert "no language model" in api.chat("My name is Alice", wait=True)["model"]
    assert model.requests == []


def test_a_resent_conversation_is_stored_once(api):
    said = [{"role": "system", "content": "Be brief"}]
    for text in ("Hi", "yes", "yes"):
        said.append(user(text))
        said.append(
            assistant(
                api.post("chat", messages=said, session_id="s", user_id="ann")["reply"]
            )
        )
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


def test_an_edited_turn_replaces_the_old_one(api, model):
    api.patch("agents/assistant", extractor="builtin")
    model.will("Hello", "Oslo is nice", "So is Rome", "Rome again")
    opening = [user("Hi"), assistant("Hello")]
    for messages in (
        [user("Hi")],
        [*opening, user("I live in Oslo")],
        *[[*opening, user("I live in Rome")]] * 2,
    ):
        api.post("chat", messages=messages, session_id="s", user_id="ann", wait=True)
    assert [row["content"] for row in api.transcript("s") if row.get("replaced")] == [
        "I live in Oslo",
        "Oslo is nice",
        "So is Rome",
    ]
    assert api.history("s") == [
        *opening,
        user("I live in Rome"),
        assistant("Rome again"),
    ]
    assert api.facts() == ["I live in Rome"]
    assert "Oslo" not in str(api.search("Oslo", min_score=0))


def test_a_failing_extractor_does_not_break_chat(api, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr("memoryhub.learning.learner._first_reading", lambda *args: 1 / 0)
        answer = api.chat("My name is Alice", session_id="s")
    assert "extractor failed" in answer["warnings"][0]
    api.chat("Hello", session_id="s")
    assert api.facts() == ["My name is Alice"]
