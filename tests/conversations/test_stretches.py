"""A glossary only saves time: the analysis of a text is the same without one."""

import random

import pytest

from memoryhub.conversations import stretches
from memoryhub.conversations.stretches import NAME, Glossary, Trait, stretches_of

PIECES = [
    *"I my We i'm me, Paris to met last This night, Fall weeks 2019 1850".split(),
    *"C++ f# a_b went Zürich STRAßE İı e\u0301 \u0301 ½ ﬁ 日本語 ก 😀 ? ？".split(),
    *['"', "“", ".", "[a]", "Monday", "-", "\n", "\t", "\u00a0", "\u3000", "\x1c"],
    *[" "] * 30,
]


def texts():
    chance = random.Random(1)
    for _ in range(1500):
        yield "".join(chance.choices(PIECES, k=chance.choice([3, 10, 10, 30, 400])))


@pytest.mark.parametrize("most_words", [20, stretches.MOST_WORDS])
def test_a_glossary_changes_no_term_or_trait(monkeypatch, most_words):
    monkeypatch.setattr(stretches, "MOST_WORDS", most_words)
    glossary = Glossary()
    for text in texts():
        assert stretches_of(text, glossary) == stretches_of(text), text


def test_a_glossary_does_not_keep_growing(monkeypatch):
    monkeypatch.setattr(stretches, "MOST_WORDS", 20)
    glossary = Glossary()
    for number in range(100):
        stretches_of(f"order {number}", glossary)
    assert len(glossary) <= 22


def test_the_quick_search_for_a_name_misses_none():
    for text in texts():
        first = stretches_of(text)[0]
        has_name = NAME.search(text[: first.end]) is not None
        assert bool(first.traits & Trait.NAMES) == has_name, text
