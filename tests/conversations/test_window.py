"""Which messages a window holds, and in what form."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.conversations.window import Turn, trim
from tests.clients import assistant, tool_call, tool_result, user

MESSAGES = st.lists(
    st.one_of(
        st.builds(user, st.text("ab ", min_size=1, max_size=40)),
        st.builds(assistant, st.text("ab ", max_size=40)),
        st.builds(tool_call, st.sampled_from("xy")),
        st.builds(tool_result, st.just("r"), st.sampled_from("xy")),
    ),
    max_size=20,
)


@given(MESSAGES, st.integers(1, 10), st.none() | st.integers(1, 100))
def test_any_window_is_valid_for_a_chat_api_and_keeps_the_question(
    messages, max_messages, max_tokens
):
    turns = [Turn(seq, message) for seq, message in enumerate(messages, 1)]
    window = trim(turns, max_messages, max_tokens)
    awaited = []
    for turn in window:
        if turn.role == "tool":
            awaited.remove(turn.message["tool_call_id"])
        else:
            assert not awaited
            awaited = [call["id"] for call in turn.message.get("tool_calls", [])]
    assert not awaited
    questions = [turn.seq for turn in turns if turn.role == "user"]
    if questions:
        assert questions[-1] in [turn.seq for turn in window]


def test_orphans_stay_in_the_transcript_and_leave_the_history(api):
    api.append(
        "s",
        tool_result(call_id="lost"),
        user("Q"),
        tool_call("unanswered"),
        assistant("A"),
    )
    assert len(api.transcript("s")) == 4
    assert api.history("s") == [user("Q"), assistant("A")]


def test_a_reused_call_id_pairs_with_the_latest_open_call(api):
    sent = [
        user("Q"),
        tool_call(name="first"),
        tool_result("1"),
        tool_call(name="second"),
        tool_result("2"),
    ]
    api.append("s", *sent)
    assert api.history("s") == sent


def test_the_question_is_kept_whatever_the_budget(api):
    question = "word " * 100
    api.append("s", user("Earlier"), user(question))
    assert api.history("s", "max_tokens=20") == [user(question)]


def test_order_is_as_sent_whatever_the_times(api):
    stored = api.append(
        "s", *(user(str(n), created_at="2024-01-01T00:00:00Z") for n in range(50))
    )
    api.patch(f"messages/{stored[2]['id']}", content="third")
    assert api.said("s") == ["0", "1", "third", *map(str, range(3, 50))]


def test_content_comes_back_as_sent(api):
    parts = [
        {"type": "text", "text": "Look"},
        {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}},
    ]
    sent = [
        assistant(None),
        {"role": "assistant"},
        user(""),
        user(parts),
        user("  spaced \n", name="Ann", own={"a": 1}),
    ]
    api.append("s", *sent)
    ours = ("id", "seq", "created_at", "metadata", "context_id")
    assert [
        {key: value for key, value in row.items() if key not in ours}
        for row in api.transcript("s")
    ] == sent


@pytest.fixture
def instructions(api):
    """A system message that opened a long session."""
    system = {"role": "system", "content": "Be brief"}
    api.append("s", system, *(user(str(number)) for number in range(40)), wait=False)
    return system


def test_opening_instructions_outlast_the_window(api, instructions):
    assert api.history("s")[0] == instructions


def test_a_caller_can_leave_the_instructions_out(api, instructions):
    assert instructions not in api.history("s", "include_system=false")


@pytest.fixture
def summarized(api):
    """A message that has left the window."""
    api.patch("agents/assistant", max_messages=2, summarize=True)
    booking = user("My booking number is 77120.")
    stored = api.append(
        "s", booking, assistant("Thanks."), user("Hm"), assistant("Yes?")
    )
    return stored[0]


def test_what_leaves_the_window_is_summarized(api, summarized):
    assert "77120" in api.get("sessions/s/history")["summary"]


def test_a_redaction_reaches_the_summary(api, summarized):
    api.get("sessions/s/history")
    api.post(f"messages/{summarized['id']}/redact", text="77120")
    assert "77120" not in api.get("sessions/s/history")["summary"]
