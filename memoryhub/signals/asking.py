"""Finds what a user's message asks for."""

from memoryhub.conversations.models import Message
from memoryhub.language.asking import Reliance
from memoryhub.language.candidates import Reason
from memoryhub.language.registry import current_language
from memoryhub.learning.labels import clause_classifier
from memoryhub.signals.wording import own_sentences

MOST_SENTENCES = 12


def asks(sentence: str) -> bool:
    """Whether it is a question or a request. "Thanks, how are you?" is neither."""
    language = current_language()
    if language.search.reliance_of(sentence) in (Reliance.SMALL_TALK, Reliance.ASSENT):
        return False
    if sentence.rstrip("!").endswith(("?", "？")):
        return True
    if language.facts.examples is None:
        return False
    chances = clause_classifier().by_words(sentence)
    return chances[Reason.QUESTION] + chances[Reason.REQUEST] > 0.5


def last_sentences(message: Message) -> list[str]:
    return own_sentences(message)[-MOST_SENTENCES:]


def wants_reply(message: Message) -> bool:
    return any(asks(sentence) for sentence in last_sentences(message))
