"""Nothing in a model's answer is lost, whole or streamed."""

import pytest

from memoryhub.providers.chat.model import Delta, text_of
from memoryhub.providers.chat.openai_answers import read_answer, read_stream
from memoryhub.providers.chat.usage import add_usage, read_usage
from tests.clients import user
from tests.model_server import USAGE, Answer, calls
from tests.providers.test_chat_models import read_to_end

HI = [user("Hi")]
SIGNED = {"google": {"thought_signature": "c2ln"}}


def streamed(*deltas):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    return read_to_end(read_stream(chunks))[1]


def shown(model):
    pieces, completion = read_to_end(model.stream(HI))
    return "".join(map(text_of, pieces)), completion


def test_a_streamed_block_of_reasoning_is_joined_under_its_signature():
    block = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "data": "AAAA", "index": 0}
    parts = [
        block | {"text": "Let me "},
        block | {"text": "see."},
        block | {"signature": "c2ln"},
        sealed,
        sealed | {"data": "BBBB"},
    ]
    completion = streamed(*({"reasoning_details": [part]} for part in parts))
    assert completion.reasoning["reasoning_details"] == [
        block | {"text": "Let me see.", "signature": "c2ln"},
        sealed,
        sealed | {"data": "BBBB"},
    ]


def test_a_signature_that_comes_after_its_call_is_kept():
    first = {"index": 0, "id": "a", "function": {"name": "f", "arguments": "{}"}}
    later = {"index": 0, "extra_content": SIGNED}
    (call,) = streamed({"tool_calls": [first]}, {"tool_calls": [later]}).tool_calls
    assert call["extra_content"] == SIGNED


@pytest.mark.parametrize("marks", [({}, {}), ({"index": 0, "id": "a"}, {"id": "a"})])
def test_calls_that_a_server_does_not_tell_apart_get_ids_of_their_own(marks):
    call = {"function": {"name": "f", "arguments": "{}"}}
    made = streamed(*({"tool_calls": [call | mark]} for mark in marks)).tool_calls
    assert len({call["id"] for call in made}) == 2


def test_content_in_parts_is_read_as_text():
    message = {"content": [{"type": "text", "text": "Oslo"}]}
    assert read_answer({"choices": [{"message": message}]}).text == "Oslo"


def test_a_streamed_call_that_ends_in_stop_is_a_tool_call(small, model_server):
    model_server.will(Answer("", calls("f").calls, finish="stop"))
    assert shown(small)[1].finish_reason == "tool_calls"


def test_a_stream_passes_thinking_on_as_reasoning(small, model_server):
    model_server.will("<think>Hm, hm.</think>\n\nOslo")
    pieces, completion = read_to_end(small.stream(HI))
    thoughts = [one.fields for one in pieces if isinstance(one, Delta)]
    assert "".join(one["reasoning_content"] for one in thoughts) == "Hm, hm."
    assert "".join(map(text_of, pieces)) == completion.text == "Oslo"


def test_a_template_that_opens_the_thinking_is_learned(small, model_server):
    model_server.otherwise = Answer("Hm, hm.</think>Oslo")
    assert shown(small)[1].text == "Oslo"
    assert shown(small)[0] == "Oslo"


def test_such_thinking_that_runs_out_of_tokens_is_no_reply(small, model_server):
    model_server.will("Hm.</think>Oslo", Answer("Hm, they live", finish="length"))
    small.complete(HI)
    text, completion = shown(small)
    assert (text, completion.text, completion.thinking) == ("", "", "Hm, they live")


def test_a_model_that_stops_thinking_is_streamed_again(small, model_server):
    model_server.will("Hm.</think>Oslo", "In Oslo", "In Oslo")
    small.complete(HI)
    assert read_to_end(small.stream(HI))[0] == ["In Oslo"]
    assert read_to_end(small.stream(HI))[0] == ["In O", "slo"]


def test_a_stream_is_asked_for_its_usage(small):
    assert shown(small)[1].usage == USAGE


def test_usage_is_summed_with_its_details():
    first = USAGE | {"prompt_tokens_details": {"cached_tokens": 4}, "cost": 0.5}
    second = USAGE | {"prompt_tokens_details": {"cached_tokens": 1, "audio_tokens": 2}}
    assert add_usage(first, second) == {
        "prompt_tokens": 22,
        "completion_tokens": 14,
        "total_tokens": 36,
        "prompt_tokens_details": {"cached_tokens": 5, "audio_tokens": 2},
        "cost": 0.5,
    }


@pytest.mark.parametrize("count", [None, "7", -1, 10**30, True])
def test_usage_that_is_no_count_is_ignored(count):
    assert read_usage(USAGE | {"prompt_tokens": count}) is None
