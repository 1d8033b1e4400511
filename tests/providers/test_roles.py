"""Models whose templates lack the system role or the tool role."""

import pytest

from memoryhub.conversations.models import Context
from memoryhub.providers.chat import roles
from tests.clients import assistant, content_of, tool_call, tool_result, user
from tests.model_server import Answer, calls

NO_SYSTEM = Answer("System role not supported", status=400)
NO_TOOL = Answer("Conversation roles must alternate user/assistant/...", status=400)


@pytest.mark.parametrize(
    "refusal",
    ["System role not supported", "Developer instruction is not enabled for models/x"],
)
def test_a_refusal_is_learned_and_the_memory_still_arrives(api, model, refusal):
    api.patch("agents/assistant", extractor="off")
    api.remember("My lucky word is zephyr")
    model.will(Answer(refusal, status=400))
    api.chat("Hi")
    answer = api.chat("What is my lucky word?")
    assert len(model.requests) == 3
    (message,) = model.prompt
    assert message["role"] == "user"
    assert "zephyr" in message["content"]
    assert message["content"].endswith("What is my lucky word?")
    assert "system message" in str(answer["warnings"])


def test_mistral_nemo_keeps_its_instructions_during_a_tool_loop(api, model):
    api.patch("agents/assistant", instructions="Be brief")
    said = [user("Hi"), tool_call(), tool_result()]
    api.post("/v1/chat/completions", model="Mistral-Nemo-Instruct", messages=said)
    assert model.prompt[0] == user("Be brief\n\nHi")


def test_a_tool_loop_goes_as_text_to_a_template_with_no_tool_role(api, model):
    model.will(NO_TOOL)
    said = [user("Hi"), tool_call(), tool_result("42")]
    for _ in range(2):
        api.post("/v1/chat/completions", model="assistant", messages=said)
    assert len(model.requests) == 3
    assert model.prompt[1:] == [
        user("Hi"),
        assistant("[Called the tool look_up: {}]"),
        user('[The tool answered: "42"]'),
    ]


def test_the_text_goes_before_an_image():
    image = {"type": "image_url", "image_url": {"url": "data:,"}}
    prompt = [{"role": "system", "content": "Be brief"}, user([image])]
    text = {"type": "text", "text": "Be brief"}
    assert roles.without({roles.SYSTEM}, prompt) == [user([text, image])]


def recorded(api):
    context = Context.objects.latest("pk")
    return api.get(f"contexts/{context.public_id}")["messages"]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("last", [Answer(), Answer("Down", status=503)])
def test_the_recorded_prompt_has_the_roles_that_were_sent(api, model, stream, last):
    model.will(NO_SYSTEM, calls("recall", query="bees"), NO_TOOL, last)
    response = api.raw(
        "POST", "chat", {"message": "Hi", "user_id": "ann", "stream": stream}
    )
    content_of(response)
    assert [sent["role"] for sent in model.prompt] == ["user", "assistant", "user"]
    assert recorded(api) == model.prompt


def test_the_recorded_prompt_lacks_reasoning_that_was_refused(api, model):
    model.will(Answer("Unknown field reasoning_content", status=400))
    said = [user("Hi"), tool_call() | {"reasoning_content": "Hm"}, tool_result()]
    api.post("/v1/chat/completions", model="assistant", messages=said)
    assert "reasoning_content" not in str(model.prompt)
    assert recorded(api) == model.prompt


def test_why_this_reply_shows_the_rewritten_prompt(api, model, signed_in):
    api.patch("agents/assistant", instructions="Be brief")
    model.will(NO_SYSTEM)
    reply = api.chat("Hi")["message_id"]
    page = signed_in("admin").get(f"/p/default/messages/{reply}/why")
    assert "Be brief\n\nHi" in page.content.decode()


def test_a_deleted_message_leaves_a_rewritten_prompt(api, model):
    model.will(NO_SYSTEM)
    api.chat("Is mango the word?", session_id="s")
    api.delete(f"messages/{api.transcript('s')[0]['id']}")
    (message,) = recorded(api)
    assert message["content"].endswith("\n\n[deleted]")
