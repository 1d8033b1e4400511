"""Models whose templates lack the system role or the tool role."""

import pytest

from memoryhub.providers.chat import roles
from tests.clients import assistant, tool_call, tool_result, user
from tests.model_server import Answer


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
    model.will(
        Answer("Conversation roles must alternate user/assistant/...", status=400)
    )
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
