"""Makes the query for a conversation's newest message, and says it in plain words."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from memoryhub.conversations.window import Turn
from memoryhub.language.asking import Reliance, Stance
from memoryhub.language.registry import current_language
from memoryhub.recall.queries.query import DaysOut, EarlierTurn, Query, QueryOut
from memoryhub.text.masking import excerpt_without_secrets
from memoryhub.text.sentences import sentences, shorten
from memoryhub.text.terms import content_terms
from memoryhub.text.tokens import content_text

MOST_TURNS = 4
# Further back than this, a conversation has moved on.
TURNS_READ = 8
TURN_LENGTH = 240
LONGEST_READ = 4000
# How much the turns before count, by how many terms the message has of its own.
LEANING = {
    Reliance.REFERS_BACK: (1.0, 1.0, 0.8, 0.6, 0.4, 0.3, 0.2),
    Reliance.FRAGMENT: (1.0, 0.4, 0.3, 0.2),
    Reliance.UNKNOWN: (1.0, 0.4, 0.3),
    Reliance.ANCHORED: (0.0, 0.2),
}
# In terms. A longer text without a known verb is more likely an order.
LONGEST_ANSWER = 3
# Each turn that says something counts this much of the one after it.
FADING = 0.85
STANCES = {
    Stance.ASKED: "What was said then counts as relevant.",
    Stance.MENTIONED: "What was said then ranks higher.",
    Stance.PLANNED: "Facts that speak of that time count as relevant.",
}


def _own_terms(text: str) -> list[str]:
    search = current_language().search
    idle = search.filler_terms | search.weak_terms
    return [term for term in content_terms(text) if term not in idle]


def _reliance(text: str, is_after_question: bool) -> Reliance:
    reliance = current_language().search.reliance_of(text)
    if reliance == Reliance.FRAGMENT and len(_own_terms(text)) > LONGEST_ANSWER:
        return Reliance.UNKNOWN
    if is_after_question and reliance in (Reliance.ASSENT, Reliance.FRAGMENT):
        return Reliance.REFERS_BACK
    if reliance == Reliance.ASSENT:
        return Reliance.SMALL_TALK
    return reliance


def _leaning(text: str, reliance: Reliance) -> float:
    """How much the turns before a message count, from 0 to 1."""
    weights = LEANING.get(reliance, ())
    count = len(_own_terms(text))
    return weights[count] if count < len(weights) else 0.0


def _gist(text: str) -> str:
    """A long turn's opening, which names its subject, and its end, which may ask."""
    parts = sentences(text)
    if len(text) <= TURN_LENGTH or len(parts) < 2:
        return shorten(text, TURN_LENGTH)
    ending = shorten(parts[-1], TURN_LENGTH // 2)
    opening = shorten(" ".join(parts[:-1]), TURN_LENGTH - len(ending))
    return f"{opening} {ending}"


def _spoken(turns: Sequence[Turn]) -> list[tuple[str, str]]:
    """The role and the text of the latest turns that were said, newest first."""
    said = []
    for turn in reversed(turns):
        text = content_text(turn.message.get("content"))
        if turn.role in ("user", "assistant") and text.strip():
            said.append((turn.role, excerpt_without_secrets(text, 0, LONGEST_READ)))
        if len(said) == TURNS_READ:
            break
    return said


def _leaned_on(said: list[tuple[str, str]], weight: float) -> list[EarlierTurn]:
    """The turns back to the user's last message that stood on its own."""
    earlier = []
    for role, text in said:
        reliance = current_language().search.reliance_of(text)
        if reliance == Reliance.SMALL_TALK or not _own_terms(text):
            continue
        earlier.append(EarlierTurn(role, _gist(text), round(weight, 2)))
        weight *= FADING
        leans_too = reliance in (Reliance.REFERS_BACK, Reliance.FRAGMENT)
        opens_topic = role == "user" and not (leans_too and _leaning(text, reliance))
        if opens_topic or len(earlier) == MOST_TURNS:
            break
    return earlier


def query_for(text: str, before: Sequence[Turn], today: date) -> Query:
    """The query for a message, given the turns before it and the user's day."""
    alone = Query(text, today)
    if alone.asks_only_for_days:
        return alone
    said = _spoken(before)
    is_after_question = False
    if said and said[0][0] == "assistant":
        is_after_question = any(mark in said[0][1][-TURN_LENGTH:] for mark in "?？")
    reliance = _reliance(text, is_after_question)
    if alone.asks_for_everything and reliance != Reliance.REFERS_BACK:
        return alone
    if reliance == Reliance.SMALL_TALK:
        return Query(text, today, is_small_talk=True)
    weight = _leaning(text, reliance)
    if not weight:
        return alone

    query = Query(text, today, earlier=_leaned_on(said, weight))
    asked = [turn for turn in query.earlier if turn.role == "user" and turn.decides]
    if asked:
        days = Query(asked[0].text, today).days
        if _own_terms(text):
            # It has a subject of its own, so not all of those days is wanted.
            days = [
                replace(one, stance=Stance.MENTIONED)
                for one in days
                if one.stance != Stance.PLANNED
            ]
        query.earlier_days = days
    return query


def _days_in_words(days: DaysOut) -> str:
    run = days["first"]
    if days["last"] != run:
        run += f" to {days['last']}"
    return f"Read “{days['words']}” as {run}. {STANCES[Stance(days['stance'])]}"


def in_plain_words(described: QueryOut) -> list[str]:
    """Sentences that tell staff what was searched for."""
    if described["small_talk"]:
        return [f"“{described['text']}” is small talk, so nothing was searched for."]
    lines = [f"Searched for “{described['text']}”."]
    if described["turns"]:
        quoted = "; ".join(f"“{text}”" for text in described["turns"])
        lines.append(f"It says little by itself, so it was read with: {quoted}.")
    lines += [_days_in_words(days) for days in described["dates"]]
    if described["names"]:
        names = ", ".join(described["names"])
        lines.append(
            f"Then looked for more by the names in the first results: {names}."
        )
    return lines
