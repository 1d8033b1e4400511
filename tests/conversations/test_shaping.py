"""Any transcript becomes a prompt that the strictest server accepts."""

import json
from copy import deepcopy
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.conversations.window import Turn, trim, turn_tokens
from memoryhub.conversations.wire import shaping
from tests.clients import assistant, tool_call, tool_result, user
from tests.prompt_rules import broken_rules

IMAGE = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}


def system(content, role="system"):
    return {"role": role, "content": content}


def text(words, kind="text"):
    return {"type": kind, "text": words}


def tool_use(call_id="x", name="look_up"):
    return {"type": "tool_use", "id": call_id, "name": name, "input": {"a": 1}}


def result_block(content="42", call_id="x"):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content}


def numbered(messages):
    return [Turn(seq, message) for seq, message in enumerate(messages, 1)]


def shape_window(window, model=""):
    pieces = shaping.arrange(window, shaping.Demands.of(model), awaits_reply=True)
    return shaping.join(piece.message for piece in pieces)


def shape(*messages, model=""):
    prompt = shape_window(numbered(messages), model)
    assert broken_rules(prompt, model) == []
    return prompt


def ids_in(prompt):
    return [call["id"] for message in prompt for call in message.get("tool_calls", [])]


# Each SAID becomes a word of its own, which the prompt must hold.
IDS = st.sampled_from(["x", "y", "", "functions.a:0", "abcDEF123"])
NAMES = st.sampled_from(["look_up", "web.run", "José M", "李", ""])
PARTS = st.sampled_from(
    [
        text("SAID"),
        text("SAID", "input_text") | {"cache_control": {}},
        text("SAID", "output_text") | {"annotations": []},
        text(" "),
        IMAGE,
        {"type": "input_image", "image_url": "https://example.com/b.png"},
        {"type": "input_image", "file_id": "file_1"},
        {"type": "image", "source": {"type": "base64", "data": "AAAA"}},
        {"type": "input_audio", "input_audio": {"data": "AAAA"}},
        {"type": "refusal", "refusal": "SAID"},
        {},
    ]
)
CONTENT = st.sampled_from(["SAID", "SAID", "", " ", None]) | st.lists(PARTS, max_size=3)
OUTPUT = st.sampled_from(["", None, "42", [text("42"), IMAGE]])
FUNCTION = st.fixed_dictionaries(
    {"name": NAMES, "arguments": st.sampled_from(["{}", "", '{"a', "[1]", {"a": 1}])}
)
CALL = st.fixed_dictionaries({}, optional={"id": IDS, "function": FUNCTION})
THINKING = st.just({"type": "thinking", "thinking": "THOUGHT"})
REPLY = st.one_of(
    CONTENT,
    st.sampled_from(["<think>THOUGHT</think>SAID", "<think>THOUGHT"]),
    st.lists(PARTS | THINKING | st.builds(tool_use, IDS, NAMES), max_size=3),
)
EXTRAS = {"name": NAMES, "own": st.just(1)}
MESSAGE = st.one_of(
    st.fixed_dictionaries(
        {"role": st.sampled_from(["user", "user", "system", "developer"])},
        optional={"content": CONTENT, **EXTRAS},
    ),
    st.builds(user, st.just("SAID")),
    st.builds(user, st.lists(PARTS | st.builds(result_block, OUTPUT, IDS), max_size=3)),
    st.fixed_dictionaries(
        {"role": st.just("assistant"), "content": REPLY},
        optional={
            "tool_calls": st.lists(CALL, max_size=3),
            "function_call": FUNCTION,
            "reasoning_content": st.just("why"),
            **EXTRAS,
        },
    ),
    st.builds(tool_call, IDS, NAMES),
    st.builds(tool_result, OUTPUT, IDS),
)
MODELS = st.sampled_from(["", "", "mistral-small", "gemma-3-4b"])


def with_distinct_words(messages):
    numbers = count()
    first, *others = json.dumps(messages).split("SAID")
    words = [f"said{next(numbers)}." for _ in others]
    rest = "".join(word + after for word, after in zip(words, others, strict=True))
    return json.loads(first + rest), words


@given(st.lists(MESSAGE, max_size=12), MODELS)
def test_any_transcript_becomes_a_valid_prompt_that_lacks_nothing(drawn, model):
    messages, words = with_distinct_words(drawn)
    before = deepcopy(messages)
    prompt = shape(*messages, model=model)
    assert messages == before
    assert [word for word in words if json.dumps(prompt).count(word) != 1] == []
    assert "THOUGHT" not in json.dumps(prompt)
    assert shape(*prompt, model=model) == prompt


@given(st.lists(MESSAGE, max_size=12), st.integers(1, 8), st.integers(1, 200))
def test_any_window_becomes_a_valid_prompt(messages, max_messages, max_tokens):
    window = trim(numbered(messages), max_messages, max_tokens)
    assert broken_rules(shape_window(window)) == []
    assert trim(window, len(window)) == window


def test_a_valid_prompt_stays_as_it_is():
    prompt = [
        system("Be brief"),
        user([text("Look"), IMAGE], name="Ann"),
        tool_call(),
        tool_result(),
        assistant("A"),
        user("Q"),
    ]
    assert shape(*prompt) == prompt


def test_instructions_from_anywhere_become_one_first_message():
    prompt = shape(system("One"), user("Q"), system([text("Two")], "developer"))
    assert prompt == [system("One\n\nTwo"), user("Q")]


def test_an_instruction_that_is_repeated_is_sent_once():
    assert shape(system("One"), user("Q"), system("One"))[0] == system("One")


def test_a_greeting_keeps_its_words():
    assert shape(assistant("Hello"), user("Q"))[1:] == [assistant("Hello"), user("Q")]


def test_unanswered_messages_and_an_empty_reply_become_one_message():
    assert shape(user("One"), assistant(""), user("Two")) == [user("One\n\nTwo")]


def test_two_speakers_in_one_message_stay_apart():
    prompt = shape(user("Hi", name="Ann"), user("Ho", name="Bob"))
    assert prompt == [user("Ann: Hi\n\nBob: Ho")]


def test_a_name_is_respelt_or_else_written_in_the_text():
    assert shape(user("Q", name="José M.")) == [user("Q", name="Jose_M")]
    assert shape(user("Q", name="李明")) == [user("李明: Q")]


def test_a_user_never_follows_a_tools_result():
    prompt = shape(user("Q"), tool_call(), tool_result(), user("Stop"))
    assert [message["role"] for message in prompt[2:]] == ["tool", "assistant", "user"]


def test_words_before_a_call_join_its_message():
    prompt = shape(user("Q"), assistant("Let me see"), tool_call(), tool_result())
    assert prompt[1] == tool_call() | {"content": "Let me see"}


def test_anthropics_blocks_become_calls_and_results():
    asking = assistant([text("Hm"), tool_use(name="web.run")])
    _, call, result = shape(user("Q"), asking, user([result_block()]))
    function = {"name": "web_run", "arguments": '{"a": 1}'}
    assert (call["content"], call["tool_calls"][0]["function"]) == ("Hm", function)
    assert result == tool_result("42", "x")


def test_a_tool_that_the_request_defines_keeps_its_name():
    loop = [user("Q"), tool_call(name="web.run"), tool_result()]
    demands = shaping.Demands(tools=frozenset({"web.run"}))
    assert shaping.arrange(numbered(loop), demands) == numbered(loop)


def test_a_legacy_function_call_pairs_with_the_next_result():
    asking = assistant(None, function_call={"name": "f", "arguments": "{}"})
    prompt = shape(user("Q"), asking, {"role": "tool", "content": "42"})
    assert prompt[-1]["content"] == "42"


def test_parts_of_the_responses_api_become_text_and_images():
    image = {"type": "input_image", "image_url": IMAGE["image_url"]["url"]}
    assert shape(user([text("Q", "input_text"), image])) == [user([text("Q"), IMAGE])]


def test_a_tools_image_is_shown_with_the_question():
    prompt = shape(user("Q"), tool_call(), tool_result([text("Here"), IMAGE]))
    assert IMAGE in prompt[0]["content"]
    assert prompt[-1]["content"].startswith("Here")


def test_a_refusal_is_the_replys_text():
    assert shape(user("Q"), assistant(None, refusal="No"))[1] == assistant("No")


def test_reasoning_goes_back_with_its_call_and_with_nothing_else():
    reasoning = {"reasoning_content": "Why", "reasoning_details": [{"data": "x"}]}
    asking = tool_call() | reasoning
    prompt = shape(user("Q"), asking, tool_result(), assistant("A", **reasoning))
    assert prompt[1:4] == [asking, tool_result(), assistant("A")]


def test_a_signature_outlives_the_unanswered_call_that_had_it():
    signature = {"extra_content": {"google": {"thought_signature": "abc"}}}
    (first,), (second,) = tool_call("a")["tool_calls"], tool_call("b")["tool_calls"]
    asking = assistant(None, tool_calls=[first | signature, second])
    prompt = shape(user("Q"), asking, tool_result(call_id="b"))
    assert prompt[1]["tool_calls"] == [second | signature]


def test_a_reused_id_stays_with_the_newest_call():
    earlier = tool_call() | {"reasoning_details": [{"id": "call_1"}]}
    prompt = shape(user("Q"), earlier, tool_result("1"), tool_call(), tool_result("2"))
    renamed, newest = ids_in(prompt)
    assert newest == "call_1"
    assert prompt[1]["reasoning_details"] == [{"id": renamed}]


def test_a_models_own_ids_stay_until_its_turn_is_over():
    odd = "functions.look_up:0"
    loop = [user("Q"), tool_call(odd), tool_result(call_id=odd)]
    assert ids_in(shape(*loop)) == [odd]
    assert ids_in(shape(*loop, assistant("A"), user("Q"))) != [odd]


@pytest.mark.parametrize("name", ["Mistral-Nemo", "open-mixtral-8x7b", "devstral:24b"])
def test_mistrals_models_get_ids_of_nine_characters(name):
    (call_id,) = ids_in(shape(user("Q"), tool_call(), tool_result(), model=name))
    assert len(call_id) == 9


def test_gemma_3_reads_earlier_calls_as_text():
    loop = [user("Q"), tool_call(), tool_result("42"), assistant("A")]
    _, reply, _ = shape(*loop, model="gemma3:4b")
    assert all(word in reply["content"] for word in ("look_up", "42", "A"))


def rounds(number):
    return [
        message
        for call_id in map(str, range(number))
        for message in (tool_call(call_id), tool_result(call_id=call_id))
    ]


def windowed(messages, *limits):
    return [turn.message for turn in trim(numbered(messages), *limits)]


def test_a_loop_that_awaits_its_reply_is_kept_whole():
    loop = [user("Q"), *rounds(7)]
    assert windowed([user("Old"), assistant("A"), *loop], 8, 20) == loop


def test_a_finished_loop_is_kept_whole_or_not_at_all():
    transcript = [user("Q"), *rounds(6), assistant("A"), user("Next")]
    assert windowed(transcript, 8) == transcript[-2:]
    assert windowed(transcript, 14) == transcript[1:]


BLOCKS = [
    user("Q"),
    assistant([tool_use("x"), tool_use("y")]),
    user([result_block("word " * 500, "x"), result_block("2", "y")]),
    assistant("A"),
    user("Next"),
]


def test_a_window_keeps_blocks_in_the_form_that_they_came_in():
    assert windowed(BLOCKS, 8) == BLOCKS


def test_result_blocks_count_toward_the_budget():
    assert turn_tokens(numbered(BLOCKS)) > 500
    assert windowed(BLOCKS, 8, 200) == BLOCKS[-2:]


def test_result_blocks_are_not_cut_off_from_their_calls():
    assert windowed(BLOCKS, 3) == BLOCKS[-2:]


@pytest.mark.parametrize(
    "prompt",
    [
        [system("A"), system("B"), user("Q")],
        [assistant("A"), user("Q")],
        [user("Q"), user("Q")],
        [user("Q"), tool_call(), tool_result(), user("Q")],
        [user("Q"), tool_call(), assistant("A")],
        [user("Q"), tool_call("a"), tool_result(call_id="b")],
        [user("Q"), tool_call(name="web.run"), tool_result()],
        [user([text("Q", "input_text")])],
        [user("Q", own=1)],
    ],
)
def test_the_rules_refuse_what_real_servers_do(prompt):
    assert broken_rules(prompt)
