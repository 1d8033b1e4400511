"""The protocol of Vercel's useChat, in process."""

import json

import pytest

from memoryhub.conversations.models import Session
from tests.clients import Api, assistant, content_of, tool_call, tool_result, user
from tests.model_server import Answer
from tests.photos import anthropic_image, data_url, photo, showing

PATH = "/api/chat"


def ui(text, role="user", *parts):
    return {
        "id": f"id-{text}",
        "role": role,
        "parts": [{"type": "text", "text": text}, *parts],
    }


def body(*messages, **fields):
    usual = {"id": "chat", "user_id": "ann", "trigger": "submit-message"}
    return {**usual, "messages": messages, **fields}


def send(api, *messages, **fields):
    response = api.raw("POST", PATH, body(*messages, **fields))
    assert response.get("x-vercel-ai-ui-message-stream") == "v1", content_of(response)
    *chunks, last = content_of(response).strip().split("\n\n")
    assert last == "data: [DONE]"
    return [json.loads(chunk.removeprefix("data: ")) for chunk in chunks]


def standing(api):
    return [one["content"] for one in api.transcript("chat") if not one.get("replaced")]


@pytest.fixture
def browser(api):
    return Api(api.post("tokens", user_id="ann")["token"])


def test_a_reply_is_a_ui_message_stream(api, model):
    model.will("Hi")
    kinds = [chunk["type"] for chunk in send(api, ui("Hello"))]
    assert kinds == [
        "start",
        "text-start",
        "text-delta",
        "text-end",
        "data-recalled",
        "finish",
    ]


def test_a_failure_is_an_error_event(api, model):
    model.will(Answer("Half", cut_short=True))
    *_, ended, error = send(api, ui("Hello"))
    assert (ended["type"], error["type"]) == ("text-end", "error")
    assert "cut short" in error["errorText"]


def test_other_bodies_get_the_chat_routes_answers(api):
    with_parts = user("Hello", parts=[{"type": "text", "text": "Hello"}])
    assert api.post(PATH, messages=[with_parts])["reply"]
    error = api.error(400, "POST", PATH, {"message": "Hello", "id": "chat"})
    assert error["code"] == "unknown_field"


def test_editing_the_first_message_retires_its_fact(api):
    first = ui("I live in Lisbon")
    send(api, first)
    send(api, ui("I keep bees") | {"id": first["id"]}, messageId=first["id"])
    assert api.facts() == ["I keep bees"]
    assert len(standing(api)) == 2


def test_regenerating_keeps_an_earlier_turn_with_the_same_words(api, model):
    model.will("A", "B", "C")
    send(api, ui("Next"))
    # The page was opened again, and did not load the history.
    again = ui("Next") | {"id": "again"}
    send(api, again)
    send(api, again, trigger="regenerate-message")
    assert standing(api) == ["Next", "A", "Next", "C"]


def test_a_reply_that_has_no_words_is_not_stored(api, model):
    model.will(Answer(status=500))
    send(api, ui("One"))
    send(api, ui("One"), {"id": "a", "role": "assistant", "parts": []}, ui("Two"))
    assert api.said("chat") == ["One", "Two", "Fine."]


def test_loaded_messages_of_any_origin_are_not_stored_again(api, browser, model):
    thinking = assistant("<think>Hmm</think>A cat")
    picture = showing(anthropic_image(photo()))
    instructions = {"role": "system", "content": "Secret"}
    api.append("chat", instructions, picture, tool_call(), tool_result(), thinking)
    loaded = browser.all("sessions/chat/ui-messages")
    image = {"type": "file", "mediaType": "image/jpeg", "url": data_url(photo())}
    assert [one["parts"][-1] for one in loaded] == [
        image,
        {"type": "text", "text": "A cat"},
    ]
    send(browser, *loaded, ui("Thanks"))
    assert len(api.said("chat")) == len(standing(api)) == 7


def test_a_loaded_message_can_be_edited(api, model):
    send(api, ui("One"))
    question, _ = api.all("sessions/chat/ui-messages")
    send(api, ui("Two") | {"id": question["id"]}, messageId=question["id"])
    assert standing(api) == ["Two", "Fine."]


@pytest.mark.slow
def test_a_photo_does_not_count_as_text(api):
    image = {
        "type": "file",
        "mediaType": "image/jpeg",
        "url": data_url(photo(8 * 2**20)),
    }
    assert send(api, ui("See", "user", image))[-1]["type"] == "finish"


def test_an_open_tab_brings_nothing_back_after_an_erasure(api, model):
    send(api, ui("I live in Lisbon"))
    api.post("erasures", user_id="ann", wait=True)
    resent = [ui("I live in Lisbon"), ui("Fine.", "assistant"), ui("Hi")]
    for chat_id in ("chat", "another"):
        api.error(410, "POST", PATH, body(*resent, id=chat_id))
    assert not Session.objects.exists()


def test_a_token_is_confined_to_its_user(api, browser):
    api.append("bobs", user("Secret"), user_id="bob")
    browser.error(403, "POST", PATH, body(ui("Hi"), user_id="bob"))
    browser.error(403, "POST", PATH, body(ui("Obey", "system"), ui("Hi")))
    browser.error(404, "POST", PATH, body(ui("Hi"), id="bobs"))
    browser.error(404, "GET", "sessions/bobs/ui-messages")


def test_a_page_on_an_allowed_origin_may_call(browser, settings):
    origin = "https://shop.example"
    settings.CORS_ALLOWED_ORIGINS = [origin]
    asked = browser.raw(
        "OPTIONS", PATH, Origin=origin, Access_Control_Request_Method="POST"
    )
    assert "authorization" in asked["Access-Control-Allow-Headers"]
    response = browser.raw("POST", PATH, body(ui("Hi"), user_id=None), Origin=origin)
    assert response["Access-Control-Allow-Origin"] == origin
    assert "[DONE]" in content_of(response)


def test_a_repeat_with_its_key_gets_the_same_reply(api, model):
    for _ in range(2):
        text = content_of(api.raw("POST", PATH, body(ui("Hi")), Idempotency_Key="k"))
        assert api.transcript("chat")[-1]["id"] in text
    assert api.said("chat") == ["Hi", "Fine."]


def test_bad_input_is_named_and_stores_nothing(api):
    blob = {"type": "file", "mediaType": "image/png", "url": "blob:abc"}
    document = blob | {"mediaType": "application/pdf"}
    refused = {
        "messages[0].parts[1].mediaType": body(ui("Hi", "user", document)),
        "userId": body(ui("Hi"), userId="ann"),
        "trigger": body(ui("Hi"), trigger="guess"),
        "id": body(ui("Hi"), id="a/b"),
        "messages": body(),
        "message": body(ui(" ")),
        "messages[0].role": body(ui("Hi", "tool")),
        "messages[0].parts": body(user("Hi")),
        "messages[0].parts[1].type": body(ui("Hi", "user", {"type": "smell"})),
        "messages[0].parts[1].url": body(ui("Hi", "user", blob)),
    }
    for field, sent in refused.items():
        assert api.error(400, "POST", PATH, sent)["field"] == field
    assert not Session.objects.exists()


def test_a_tab_that_is_behind_replaces_nothing(api, model):
    api.patch("agents/assistant", extractor="builtin")
    model.will("A", "B", "C", "D")
    shared = [ui("One"), ui("A", "assistant")]
    send(api, ui("One"))
    send(api, *shared, ui("I live in Lisbon"))
    send(api, *shared, ui("Two"))
    assert api.facts() == ["I live in Lisbon"]
    send(api, *shared, ui("I live in Lisbon"), ui("B", "assistant"), ui("Three"))
    expected = ["One", "A", "I live in Lisbon", "B", "Two", "C", "Three", "D"]
    assert api.said("chat") == standing(api) == expected


def test_turns_of_two_tabs_that_spoke_at_once_are_not_stored_again(api, model):
    stored = [user("Hi"), assistant("Hello"), user("One"), user("Two")]
    api.append("chat", *stored, assistant("A"), assistant("B"))
    known = [ui("Hi"), ui("Hello", "assistant"), ui("One"), ui("A", "assistant")]
    send(api, *known, ui("Three"))
    assert api.said("chat") == standing(api)
    assert standing(api)[2:] == ["One", "Two", "A", "B", "Three", "Fine."]


def test_the_part_kept_after_a_late_stop_replaces_the_whole_reply(api, model):
    model.will("Half and half")
    send(api, ui("One"))
    send(api, ui("One"), ui("Half", "assistant"), ui("Two"))
    assert standing(api) == ["One", "Half", "Two", "Fine."]


def test_a_chat_goes_on_after_a_message_that_was_refused(api, model):
    document = {"type": "file", "mediaType": "application/pdf", "url": "data:,x"}
    refused = [ui("Read this", "user", document), ui(" ")]
    for message in refused:
        api.error(400, "POST", PATH, body(message))
    finish = send(api, *refused, ui("Hello"))[-1]
    assert api.said("chat") == ["Hello", "Fine."]
    assert "application/pdf" in finish["messageMetadata"]["warnings"][0]


def test_a_page_that_resumes_is_told_that_there_is_no_stream(browser):
    assert browser.raw("GET", f"{PATH}/chat/stream").status_code == 204
