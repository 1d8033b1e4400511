"""Thinking is told from the reply, however a stream cuts the text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.text.thinking import Splitter, without_thinking

FRAGMENTS = ["<think>", "</think>", "<", "think>", "</", "Hm.", "so ", "\n", "`", '"']


@pytest.mark.parametrize(
    ("text", "reply"),
    [
        ("<think>Hm.</think>Oslo", "Oslo"),
        ("\n<think>\nHm, `x\n</think>\n\nOslo", "Oslo"),
        ("<think></think>Oslo", "Oslo"),
        ("<think>They live in", ""),
        ("Hm.\n</think>\n\nOslo", "Oslo"),
        ("Yes.\n<think>Hm.</think>Oslo", "Yes.\nOslo"),
        ("<think>Hm.</think>Close it with </think>.", "Close it with </think>."),
    ],
)
def test_thinking_is_taken_out(text, reply):
    assert without_thinking(text) == reply


@pytest.mark.parametrize(
    "text",
    [
        "Models put it between <think> and </think> tags.",
        "Strip `</think>` from it.",
        "```\n<think>Hm.</think>\n```",
        '{"tag":"<think>"}',
        "  a < b, and a <thin",
    ],
)
def test_a_tag_that_is_only_mentioned_stays(text):
    assert without_thinking(text) == text


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=12), st.integers(1, 9))
def test_the_size_of_the_pieces_makes_no_difference(fragments, size):
    text = "".join(fragments)
    whole, cut = Splitter(), Splitter()
    whole.feed(text)
    whole.finish()
    parts = []
    for start in range(0, len(text), size):
        parts += cut.feed(text[start : start + size])
    parts += cut.finish()
    assert (cut.reply, cut.thinking) == (whole.reply, whole.thinking)
    if not cut.began_inside:
        assert "".join(part.text for part in parts if not part.is_thinking) == cut.reply
