"""Images reach the model and come back as they were sent, and are stored once."""

import pytest
from django.apps import apps

from memoryhub import Agent, Memory
from memoryhub.chat.prompting.image_budget import REFUSED_WARNING, WARNING
from memoryhub.conversations.image_room import LEFT_OUT
from memoryhub.conversations.models import Image, Message
from memoryhub.core import limits
from memoryhub.core.errors import TooLarge
from memoryhub.privacy.masking_rules import set_rules
from memoryhub.text import images
from memoryhub.text.tokens import IMAGE_TOKENS
from tests.clients import assistant, tool_call, tool_result, user
from tests.model_server import Answer
from tests.photos import FORMS, encoded, image_url, photo, showing

PHOTO = photo()
ASKED = showing(image_url(PHOTO))
every_form = pytest.mark.parametrize("form", FORMS)


def copies_of(data):
    """How often the image's base64 is in the database."""
    rows = [row for model in apps.get_models() for row in model.objects.values()]
    return str(rows).count(encoded(data)[:200])


def photos_in(messages):
    return [images.decoded(image.data) for image in images.images_in(messages)]


def complete(api, *messages, **fields):
    return api.post(
        "/v1/chat/completions", model="assistant", messages=messages, **fields
    )


def test_20_mb_of_photos_reach_the_model_byte_for_byte(api, model):
    photos = [photo(10 * limits.MB, seed) for seed in range(2)]
    complete(api, showing(*map(image_url, photos)), user="ann")
    assert photos_in(model.prompt) == photos


@pytest.mark.parametrize("megabytes", [10.01, 15])
def test_more_is_refused_by_its_limit_and_nothing_is_stored(api, megabytes):
    asked = showing(image_url(bytes(int(megabytes * limits.MB))))
    error = api.error(413, "POST", "chat", {"messages": [asked, asked]})
    assert "20 MB" in error["message"]
    assert not Message.objects.exists()


def test_text_beside_an_image_keeps_the_limit_of_a_message(api):
    asked = showing(image_url(PHOTO), text="x" * limits.MESSAGE_BYTES)
    assert "1 MB" in api.error(413, "POST", "chat", {"messages": [asked]})["message"]


def test_text_beside_an_image_keeps_the_limit_of_a_request(api):
    body = {"messages": [*[user("x" * 1_000_000)] * 11, ASKED]}
    assert "10 MB of text" in api.error(413, "POST", "chat", body)["message"]


@every_form
def test_the_api_returns_an_image_as_it_was_sent(api, form):
    asked = showing(form(PHOTO))
    (appended,) = api.append("s", asked)
    fetched = api.get(f"messages/{appended['id']}")
    assert appended["content"] == fetched["content"] == asked["content"]
    assert api.said("s") == [asked["content"]]
    assert photos_in(api.history("s")) == [PHOTO]


@every_form
def test_a_context_and_its_record_hold_what_the_model_gets(api, model, form):
    reply = api.post("chat", messages=[showing(form(PHOTO))], session_id="s")
    assert photos_in(model.prompt) == [PHOTO]
    assert api.get(f"contexts/{reply['context_id']}")["messages"] == model.prompt
    context = api.post("context", session_id="s")
    assert photos_in(context["messages"]) == [PHOTO]
    assert IMAGE_TOKENS < context["token_parts"]["window"] < IMAGE_TOKENS + 50


def test_an_image_in_a_tools_result_is_stored_once(api):
    result = tool_result([image_url(PHOTO)])
    api.append("s", user("Take a screenshot"), tool_call(), result)
    api.post("context", session_id="s")
    assert (api.said("s")[-1], copies_of(PHOTO)) == (result["content"], 1)


def test_a_client_may_resend_its_history_with_several_photos(api, model):
    photos = [photo(seed=seed) for seed in range(6)]
    said = []
    for one in photos:
        said.append(showing(image_url(one)))
        complete(api, *said, user="ann")
        said.append(assistant("Fine."))
    assert photos_in(model.prompt)[-4:] == photos[-4:]
    assert Message.objects.count() == 12
    assert [copies_of(one) for one in photos] == [1] * 6


@pytest.mark.parametrize("user_id", ["ann", None])
def test_a_photo_in_several_sessions_and_forms_is_stored_once(api, user_id):
    for form in FORMS:
        body = {"messages": [showing(form(PHOTO))], "user_id": user_id}
        body["session_id"] = form.__name__
        api.send("POST", "chat", body, Idempotency_Key=form.__name__)
    assert copies_of(PHOTO) == 1


def test_two_users_never_share_an_image(api):
    api.append("a", ASKED)
    api.append("b", ASKED, user_id="bob")
    owners = Image.objects.values_list("user__external_id", flat=True)
    assert sorted(owners) == ["ann", "bob"]


def test_a_reference_from_a_client_is_refused(api):
    api.append("a", ASKED)
    body = {"messages": [Message.objects.get().as_stored()], "user_id": "bob"}
    assert "reference" in api.error(400, "POST", "chat", body)["message"]


def test_old_images_that_do_not_fit_leave_a_note_and_a_warning(api, model):
    api.patch("agents/assistant", context_tokens=IMAGE_TOKENS + 300)
    api.append("s", ASKED, assistant("A bee."))
    newer = photo(seed=1)
    reply = api.post("chat", messages=[showing(image_url(newer))], session_id="s")
    assert photos_in(model.prompt) == [newer]
    assert LEFT_OUT in str(model.prompt)
    assert WARNING in reply["warnings"]


def test_a_window_too_small_for_an_old_image_keeps_its_words(api):
    api.append("s", ASKED, assistant("A bee."), user("Sure?"))
    history = api.history("s", "max_tokens=200")
    assert history[0] == showing(images.note(LEFT_OUT))


def fail_with(api, model, status):
    model.will(Answer("No", status=status))
    body = {"messages": [ASKED], "user_id": "ann", "session_id": "s"}
    assert api.raw("POST", "chat", body).status_code >= 400


def test_an_image_that_the_model_refused_does_not_break_later_turns(api, model):
    fail_with(api, model, 400)
    assert REFUSED_WARNING in api.chat("Never mind", session_id="s")["warnings"]
    assert photos_in(model.prompt) == []
    assert api.said("s")[0] == ASKED["content"]


def test_a_refused_image_stays_once_a_retry_is_answered(api, model):
    fail_with(api, model, 400)
    api.post("chat", messages=[ASKED], session_id="s")
    api.chat("Sure?", session_id="s")
    assert photos_in(model.prompt) == [PHOTO]


def test_an_outage_costs_no_image(api, model):
    fail_with(api, model, 503)
    api.chat("Hello?", session_id="s")
    assert photos_in(model.prompt) == [PHOTO]


def test_a_remote_image_goes_to_the_model_as_its_address(api, model):
    part = {"type": "image_url", "image_url": {"url": "https://example.invalid/a.png"}}
    complete(api, showing(part), user="ann")
    assert part in model.prompt[-1]["content"]
    assert not Image.objects.exists()


def test_the_built_in_responder_answers_a_photo_with_no_words(api):
    reply = api.post("chat", messages=[user([image_url(PHOTO)])], user_id="ann")
    assert api.get(f"messages/{reply['message_id']}")["content"]


def test_an_agent_without_memory_sees_the_photo_and_stores_nothing(api, model):
    api.patch("agents/assistant", memory=False)
    complete(api, ASKED)
    assert (photos_in(model.prompt), copies_of(PHOTO)) == ([PHOTO], 0)


@every_form
def test_masking_changes_the_words_and_never_the_image(api, actor, form):
    set_rules(actor, ["cards", "secrets", "emails", "phones"])
    data = images.decoded("/9j/4111111111111111/+14155550199/AKIAIOSFODNN7EXAMPLE/+")
    api.append("s", showing(form(data), text="I am ann@example.com"))
    masked = showing(form(data), text="I am [e-mail address]")
    assert api.said("s") == [masked["content"]]


def test_a_message_that_the_release_stored_inline_is_recognised_and_sent(api, model):
    api.append("s", ASKED, assistant("A bee."))
    Message.objects.filter(role="user").update(body={"content": ASKED["content"]})
    Image.objects.all().delete()
    complete(api, ASKED, assistant("A bee."), user("Sure?"), user="ann")
    assert photos_in(model.prompt) == [PHOTO]
    assert len(api.transcript("s")) == 4


def test_a_page_of_a_transcript_ends_early_when_its_images_are_large(api, monkeypatch):
    monkeypatch.setattr(limits, "IMAGE_BYTES_IN_HAND", len(PHOTO))
    api.append("s", *[ASKED] * 5)
    assert len(api.get("sessions/s/messages")["results"]) == 2
    assert len(api.transcript("s")) == 5


def test_the_python_classes_take_and_return_a_large_photo(project, model):
    large = photo(2 * limits.MB)
    memory = Memory()
    Agent(memory=memory).run(showing(image_url(large))["content"])
    assert photos_in(model.prompt) == [large]
    assert photos_in(memory.get_messages()) == photos_in(memory.messages) == [large]


def test_the_python_classes_refuse_a_photo_over_the_limit(project, monkeypatch):
    monkeypatch.setattr(limits, "IMAGE_BYTES", len(PHOTO) - 1)
    with pytest.raises(TooLarge):
        Memory().add(ASKED)
