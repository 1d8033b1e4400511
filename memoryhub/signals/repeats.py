"""Finds the questions that a user had to ask again."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from django.db import connection

from memoryhub.conversations.models import Message
from memoryhub.core.database import Vector
from memoryhub.language.asking import Question, Reliance
from memoryhub.language.registry import current_language
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.signals.asking import asks, last_sentences
from memoryhub.signals.turns import Turn

# A question is compared with this many of the user's messages before it.
TURNS_COMPARED = 5
# The share of the longer wording's terms that the other must have.
LEAST_SHARED = 0.6
# Terms this long and this alike are one word, misspelt.
SHORTEST_MISSPELT = 5
ALIKE_SPELLING = 0.82
# Two wordings that each have a term of their own need vectors this close.
ALIKE_MEANING = 0.93


@dataclass(frozen=True)
class Asked:
    """A sentence of a user's, as a question."""

    message: Message
    sentence: str
    question: Question


def _asked_in(message: Message) -> list[Asked]:
    question_in = current_language().trouble.question_in
    return [
        Asked(message, sentence, question)
        for sentence in last_sentences(message)
        if (question := question_in(sentence)) and (question.terms or question.wanted)
    ]


def _lacking(terms: frozenset[str], others: frozenset[str]) -> set[str]:
    """Those of the terms that the others don't have, in any spelling."""
    return {
        term
        for term in terms - others
        if len(term) < SHORTEST_MISSPELT
        or not term.isalpha()
        or not get_close_matches(term, others - terms, cutoff=ALIKE_SPELLING)
    }


def _vector_of(asked: Asked) -> Vector | None:
    """The one that search has made, if the sentence is all of its message."""
    if asked.sentence == asked.message.text.strip():
        embedded = asked.message.passages.filter(embedding_model=embedder().label)
        for vector in embedded.values_list("vector", flat=True)[:1]:
            return vector
    # A transaction holds locks, and must not wait for a model.
    if connection.in_atomic_block:
        return None
    vectors = embedder().embed_passages([asked.sentence])
    return vectors[0] if vectors else None


def _mean_the_same(before: Asked, now: Asked) -> bool:
    if embedder().state != "ready":
        return False
    old, new = _vector_of(before), _vector_of(now)
    return old is not None and new is not None and float(old @ new) >= ALIKE_MEANING


def _is_same(before: Asked, now: Asked) -> bool:
    old, new = before.question, now.question
    if old.wanted != new.wanted:
        return False
    dropped, added = _lacking(old.terms, new.terms), _lacking(new.terms, old.terms)
    if not dropped and not added:
        return True
    # Another number makes it another question.
    if not all(term.isalpha() for term in dropped | added):
        return False
    shared = len(new.terms) - len(added)
    if shared < LEAST_SHARED * max(len(old.terms), len(new.terms)):
        return False
    return not (dropped and added) or _mean_the_same(before, now)


def _is_asked_again(before: Asked, now: Asked, *, is_next_turn: bool) -> bool:
    if not _is_same(before, now) or not asks(before.sentence) or not asks(now.sentence):
        return False
    language = current_language()
    # "What's on today?" is a new question each day.
    is_other_day = before.message.sent_at.date() != now.message.sent_at.date()
    if is_other_day and language.dates.tells_time(now.sentence):
        return False
    # Later on, "How much is it?" may be about something else.
    reliance = language.search.reliance_of(now.sentence)
    return is_next_turn or reliance != Reliance.REFERS_BACK


def repeated_in(turns: Sequence[Turn], *, after_seq: int) -> list[Message]:
    """The user's messages after that seq which ask what an earlier one did."""
    if len(turns) < 2:
        return []
    asked = [_asked_in(turn.question) for turn in turns]
    repeated = []
    for place, turn in enumerate(turns):
        if turn.question.seq <= after_seq:
            continue
        for earlier in range(max(place - TURNS_COMPARED, 0), place):
            # With no reply in between, it is a double click or a store of notes.
            if not any(between.replies for between in turns[earlier:place]):
                continue
            if any(
                _is_asked_again(before, now, is_next_turn=earlier == place - 1)
                for before in asked[earlier]
                for now in asked[place]
            ):
                repeated.append(turn.question)
                break
    return repeated
