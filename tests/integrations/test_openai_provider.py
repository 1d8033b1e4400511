"""A model name that is no agent's goes to the provider, with the caller's settings."""

from functools import partial

import httpx
import openai
import pytest
from django.core.handlers.wsgi import WSGIHandler

from tests.clients import tool_result, user
from tests.model_server import Answer, calls

WEATHER = {
    "type": "function",
    "function": {"name": "weather", "parameters": {"type": "object", "properties": {}}},
}
OPTIONS = {
    "model": "other-model",
    "user": "ann",
    "tools": [WEATHER],
    "temperature": 0.1,
    "max_tokens": 50,
}
QUESTION = [
    {"role": "system", "content": "Be brief"},
    user("What is the weather where I live?"),
]


@pytest.fixture
def completions(api, model):
    """OpenAI's own client, calling this process."""
    transport = httpx.WSGITransport(WSGIHandler())
    client = openai.OpenAI(
        base_url="http://localhost/v1",
        api_key=api.key,
        max_retries=0,
        http_client=httpx.Client(transport=transport),
    )
    return client.chat.completions


@pytest.fixture
def tool_choice(api, model, completions):
    """The streamed answer to QUESTION, in which the model calls the caller's tool."""
    api.remember("I live in Oslo")
    model.will(calls("weather", city="Oslo"))
    with completions.stream(messages=QUESTION, **OPTIONS) as stream:
        return stream.get_final_completion().choices[0]


def test_the_provider_gets_the_callers_settings_and_the_memories(model, tool_choice):
    sent = model.requests[0]
    for name in ("model", "temperature", "max_tokens"):
        assert sent[name] == OPTIONS[name]
    assert sent["tools"][0] == WEATHER
    assert "I live in Oslo" in sent["messages"][0]["content"]
    assert sent["messages"][0]["content"].endswith("Be brief")
    assert sent["messages"][1:] == QUESTION[1:]


def test_a_tool_call_reaches_the_caller(tool_choice):
    (call,) = tool_choice.message.tool_calls
    assert tool_choice.finish_reason == "tool_calls"
    assert call.function.arguments == '{"city": "Oslo"}'


def test_a_tools_result_continues_the_session(api, model, completions, tool_choice):
    model.will("Cold")
    result = tool_result("-5", tool_choice.message.tool_calls[0].id)
    messages = [*QUESTION, tool_choice.message, result]
    answer = completions.create(messages=messages, **OPTIONS)
    assert answer.choices[0].message.content == "Cold"
    assert answer.usage.total_tokens == 18
    (session,) = api.all("sessions")
    roles = [row["role"] for row in api.transcript(session["session_id"])]
    assert roles == ["system", "user", "assistant", "tool", "assistant"]


def test_failures_reach_the_caller_and_its_retries_are_stored_once(
    api, model, completions, tool_choice
):
    ask = partial(completions.create, messages=[user("Again")], **OPTIONS)
    for stream in (False, True):
        model.will(Answer("Slow down", status=429))
        with pytest.raises(openai.RateLimitError):
            ask(stream=stream)
    model.will(Answer("Half a reply", cut_short=True))
    with pytest.raises(openai.APIError, match="cut short"):
        list(ask(stream=True))
    newest, _ = api.all("sessions")
    assert api.said(newest["session_id"]) == ["Again"]


def test_a_whole_answer_to_a_request_for_a_stream_is_streamed(model, completions):
    model.will(Answer("All at once", can_stream=False))
    chunks = completions.create(messages=[user("Hi")], stream=True, **OPTIONS)
    texts = [chunk.choices[0].delta.content or "" for chunk in chunks if chunk.choices]
    assert "".join(texts) == "All at once"


def test_an_error_with_the_status_200_reaches_a_caller_who_streams(model, completions):
    model.will(Answer(error={"error": {"message": "Upstream is busy", "code": 429}}))
    with pytest.raises(openai.RateLimitError, match="Upstream is busy"):
        completions.create(messages=[user("Hi")], stream=True, **OPTIONS)
