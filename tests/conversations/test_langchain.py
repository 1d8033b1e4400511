"""LangChain's message dictionaries, as its own functions write them."""

import pytest

from memoryhub import Memory
from memoryhub.conversations.langchain import as_chat_messages
from tests.clients import assistant, tool_call, tool_result, user

EXPECTED = [
    {"role": "system", "content": "Be brief"},
    user("I live in Oslo"),
    tool_call() | {"content": ""},
    tool_result(),
    assistant("Cold"),
]


@pytest.fixture(params=["messages_to_dict", "model_dump"])
def dumped(request):
    from langchain_core import messages as lc

    messages = [
        lc.SystemMessage("Be brief"),
        lc.HumanMessage("I live in Oslo"),
        lc.AIMessage("", tool_calls=[{"id": "call_1", "name": "look_up", "args": {}}]),
        lc.ToolMessage("42", tool_call_id="call_1"),
        lc.ChatMessage("Cold", role="assistant", id="run-1"),
    ]
    if request.param == "messages_to_dict":
        return lc.messages_to_dict(messages)
    return [message.model_dump() for message in messages]


def test_the_api_appends_and_learns_from_them(api, dumped):
    stored = api.append("s", *dumped)
    assert api.history("s") == EXPECTED
    assert stored[-1]["metadata"] == {"langchain": {"id": "run-1"}}
    assert api.facts() == ["I live in Oslo"]


def test_a_memory_adds_them(project, dumped):
    memory = Memory()
    for message in dumped:
        memory.add(message)
    assert memory.messages == EXPECTED


def test_plain_text_and_image_blocks_become_parts():
    image = {"type": "image", "base64": "AAAA", "mime_type": "image/gif"}
    (message,) = as_chat_messages([{"type": "human", "content": ["Look", image]}])
    assert message["content"] == [
        {"type": "text", "text": "Look"},
        {"type": "image_url", "image_url": {"url": "data:image/gif;base64,AAAA"}},
    ]


@pytest.mark.parametrize(
    "raw", [user("Hi", type="human"), {"type": "remove", "content": ""}, {"type": "ai"}]
)
def test_other_messages_are_left_alone(raw):
    assert as_chat_messages([raw]) == [raw]
