"""The built-in responder. It has no model, so it answers in the user's own words."""

from typing import Any

from memoryhub.chat.answering import best_quotes
from memoryhub.chat.prompting.prompt import Prompt
from memoryhub.language.candidates import Reason
from memoryhub.language.registry import current_language
from memoryhub.learning import builtin
from memoryhub.memories.models import Memory
from memoryhub.text.sentences import shorten

LONGEST_QUOTE = 700


def _quoted(texts: list[str]) -> str:
    return "; ".join(f"“{shorten(text, LONGEST_QUOTE)}”" for text in texts)


def _facts(lessons: list[dict[str, Any]], outcome: str) -> list[str]:
    return [
        lesson["memory"].content
        for lesson in lessons
        if lesson["outcome"] == outcome and lesson["memory"]
    ]


def _acknowledgements(lessons: list[dict[str, Any]]) -> list[str]:
    """Sentences that say what was learned, forgotten or refused."""
    replies = current_language().replies
    learned = _facts(lessons, "learned")
    known = _facts(lessons, "known")
    doubtful = _facts(lessons, "pending")
    parts = []
    if learned:
        parts.append(replies.learned.format(_quoted(learned)))
    if any(lesson["outcome"] == "learned" and lesson["replaces"] for lesson in lessons):
        parts.append(replies.replaced)
    if known:
        parts.append(replies.already_known.format(_quoted(known)))
    if doubtful:
        parts.append(replies.held_for_review.format(_quoted(doubtful)))
    if any(lesson["outcome"] == "forgot" for lesson in lessons):
        parts.append(replies.forgotten)
    for lesson in lessons:
        refusal = replies.refusals.get(lesson["reason"])
        if refusal and refusal not in parts:
            parts.append(refusal)
    return parts


def _dated_quotes(prompt: Prompt, quotes: list[str]) -> str:
    """The quotations, with a note on each that tells of a fact which has ended."""
    refs = [item.ref for item in prompt.items if item.version and not item.dropped]
    with_an_end = Memory.objects.filter(public_id__in=refs, until__isnull=False)
    ended = [memory for memory in with_an_end.defer("vector") if memory.has_ended]
    parts = []
    for quote in quotes:
        part = _quoted([quote])
        days = [one.until for one in ended if one.content in quote]
        if days:
            part = current_language().replies.past.format(fact=part, day=days[0])
        parts.append(part)
    return "; ".join(parts)


def _asks(said: str, reasons: set[Reason | None]) -> bool:
    if said.rstrip().endswith(("?", "？")):
        return True
    return Reason.QUESTION in reasons or Reason.REQUEST in reasons


def respond(prompt: Prompt, lessons: list[dict[str, Any]]) -> str:
    """Says what was learned from the message, and answers it from the prompt."""
    replies = current_language().replies
    said = prompt.context.query
    candidates = builtin.extract(said, by_words=True)
    # The lessons, if there are any, come from a better reading of the message.
    reasons = {lesson["reason"] or None for lesson in lessons}
    reasons = reasons or {candidate.reason for candidate in candidates}
    asks = _asks(said, reasons)
    states_a_fact = None in reasons
    orders_forgetting = any(candidate.forget for candidate in candidates)

    parts = _acknowledgements(lessons)
    if parts and (orders_forgetting or not asks):
        return " ".join(parts)
    if states_a_fact and not asks:
        return replies.noted_for_now

    just_said = [lesson["memory"].statement for lesson in lessons if lesson["memory"]]
    quotes = [quote for quote in best_quotes(prompt) if quote not in just_said]
    if quotes:
        parts.append(replies.recalled.format(_dated_quotes(prompt, quotes)))
    if parts:
        return " ".join(parts)
    if asks:
        return replies.nothing_known
    return replies.nothing_to_do
