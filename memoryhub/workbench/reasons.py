"""Finds, in what was recorded when a message was read, why some words gave no fact."""

from typing import Any

from memoryhub.conversations.models import Message
from memoryhub.language.candidates import EXPLANATIONS, Reason
from memoryhub.learning.waiting import why_unread
from memoryhub.text.masking import hide_secrets
from memoryhub.text.sentences import sentences
from memoryhub.text.terms import index_terms

Lesson = dict[str, Any]
OTHER_FACTS = "Other facts were learned from the message, and this wasn't among them"
NOT_RECORDED = "No reason was recorded for these words"
# These are about the whole message, whatever else was recorded.
OF_THE_READING = (
    Reason.MODEL_FAILED,
    Reason.MODEL_FAILED_UNREAD,
    Reason.MODEL_FOUND_NOTHING,
    Reason.NEEDS_MODEL,
    Reason.OTHER_SPEAKER,
)


def shared_terms(text: str, wanted: set[str]) -> int:
    return len(wanted.intersection(index_terms(text)))


def _passed_over(message: Message) -> list[Lesson]:
    return [lesson for lesson in message.lessons if lesson.get("reason")]


def _opens(excerpt: str, sentence: str) -> bool:
    """Whether the excerpt is the sentence as it was recorded: cut, without secrets."""
    opening = excerpt.removesuffix("…")
    return bool(opening) and hide_secrets(sentence).startswith(opening)


def lesson_on(message: Message, wanted: set[str]) -> Lesson | None:
    """The lesson that passed over the piece of the message with these words."""
    quoting = [lesson for lesson in _passed_over(message) if lesson.get("text")]
    closest = max(
        quoting, key=lambda lesson: shared_terms(lesson["text"], wanted), default=None
    )
    if closest and shared_terms(closest["text"], wanted):
        return closest
    for sentence in sentences(message.text):
        if shared_terms(sentence, wanted):
            for lesson in quoting:
                if _opens(lesson["text"], sentence):
                    return lesson
    return None


def _reasons_for_the_whole(message: Message) -> list[str]:
    """Those that are meant for any words of the message, whatever they quote."""
    lessons = _passed_over(message)
    whole = [each["reason"] for each in lessons if each["reason"] in OF_THE_READING]
    # A redaction takes the excerpts away, after which several reasons can't be told
    # apart.
    unquoted = {each["reason"] for each in lessons if not each.get("text")}
    if not whole and len(unquoted) == 1:
        return list(unquoted)
    return whole


def why_not_learned(message: Message, wanted: set[str]) -> str:
    if unread := why_unread(message):
        return f"{unread}."
    reasons = _reasons_for_the_whole(message)
    if lesson := lesson_on(message, wanted):
        reasons = [reason for reason in reasons if reason == Reason.MODEL_FAILED]
        reasons.append(lesson["reason"])
    if reasons:
        return " ".join(f"{EXPLANATIONS[reason]}." for reason in dict.fromkeys(reasons))
    if any(lesson.get("memory") for lesson in message.lessons):
        return f"{OTHER_FACTS}."
    return f"{NOT_RECORDED}."
