"""Finds the statements of fact in one English sentence."""

import re
from dataclasses import replace

from memoryhub.language.candidates import Candidate, Reason
from memoryhub.language.en.extractor.clauses import clause_spans, hide_quotations
from memoryhub.language.en.extractor.cues import (
    ERRAND,
    HYPOTHETICAL,
    INVOLVES_SELF,
    OWN_SUBJECT,
    OWNED_THING,
)
from memoryhub.language.en.extractor.judging import DETAILED, Keep, is_specific, judge
from memoryhub.language.en.vocabulary import content_terms

MAY_PRESUPPOSE = (Reason.REQUEST, Reason.PASSING, Reason.SMALL_TALK)
CONTINUES = re.compile(
    r"(?:it|he|she|they|that|this|which|there|his|her)\b", re.IGNORECASE
)
GIVES_A_REASON = re.compile(
    r"\b(?:because|since|as|considering(?: that)?|given that) $", re.IGNORECASE
)
PREPOSITION = re.compile(
    r"\b(?:for|with|on|in|to|from|of|at|like|near|than) $", re.IGNORECASE
)
POINTS_BACK = re.compile(r"\b(?:it|them|there|one)\b", re.IGNORECASE)
ABOUT_SOMEONE = re.compile(r"(?:he|she|his|her)\b", re.IGNORECASE)
ASIDE_IN_QUESTION = re.compile(
    r"\b(?:that|when|after|now that|since) "
    r"(?P<fact>(?:I|we) (?!can|could|should|need|want)[^?]+)"
)


def from_clauses(sentence: str) -> list[Candidate]:
    """Judges each clause, and joins those that only make sense together."""
    hidden = hide_quotations(sentence)
    spans = clause_spans(hidden)
    if spans and HYPOTHETICAL.match(hidden[spans[0][0] :]):
        return [Candidate(sentence, sentence, Reason.HYPOTHETICAL)]
    found: list[Candidate] = []
    last_start = 0
    last_awaits_statement = False
    for start, end in spans:
        clause, plain = sentence[start:end], hidden[start:end]
        if GIVES_A_REASON.search(hidden[:start]):
            # "…, since I get up at 6?" The question mark is the main clause's.
            plain = plain.rstrip("?")
            end = start + len(plain)
        verdict = judge(plain)
        is_detail = _adds_detail(plain, verdict)
        follows_fact = bool(found) and found[-1].reason is None
        follows_aside = bool(found) and found[-1].reason in MAY_PRESUPPOSE

        if is_detail and follows_fact:
            found[-1] = replace(found[-1], text=sentence[last_start:end])
        elif is_detail and follows_aside and _is_told_at_length(hidden[last_start:end]):
            found[-1] = Candidate(sentence[last_start:end], sentence, doubtful=True)
        elif isinstance(verdict, Keep):
            points_back = follows_aside and POINTS_BACK.search(plain)
            if last_awaits_statement or (points_back and is_specific(found[-1].text)):
                found.pop()
                start = last_start
            doubtful = verdict == Keep.DOUBTFULLY
            found.append(Candidate(sentence[start:end], sentence, doubtful=doubtful))
            last_start = start
            last_awaits_statement = False
        else:
            inside = None
            if verdict in (*MAY_PRESUPPOSE, Reason.QUESTION):
                inside = _fact_inside(clause, plain, sentence)
            found.append(inside or Candidate(clause, sentence, verdict))
            last_start = start
            last_awaits_statement = is_detail and inside is None
    return found or [Candidate(sentence, sentence, Reason.SMALL_TALK)]


def goes_on(earlier: Candidate, sentence: str) -> bool:
    """Whether the sentence adds to the fact before it: "I got a bike. It cost $800"."""
    if earlier.reason is not None or earlier.explicit:
        return False
    hidden = hide_quotations(sentence).rstrip(".!")
    if not CONTINUES.match(hidden) or judge(hidden) != Reason.NOT_PERSONAL:
        return False
    return is_specific(hidden) or _is_told_at_length(hidden)


def _fact_inside(clause: str, hidden: str, sentence: str) -> Candidate | None:
    """The fact that a question or request takes for granted: "a case for my Pixel"."""
    aside = ASIDE_IN_QUESTION.search(hidden)
    if aside and is_specific(aside["fact"]) and isinstance(judge(aside["fact"]), Keep):
        start, end = aside.span("fact")
        return Candidate(clause[start:end], sentence, doubtful=True)
    owned = OWNED_THING.search(hidden)
    if owned is None or not is_specific(owned[0]) or ERRAND.search(hidden):
        return None
    # "What is my new address?" asks for the thing, and so takes nothing for granted.
    if not PREPOSITION.search(hidden[: owned.start()]):
        return None
    start, end = owned.span()
    return Candidate(clause[start:end].strip(), sentence, doubtful=True)


def _adds_detail(plain: str, verdict: Keep | Reason) -> bool:
    """Whether the clause belongs to its neighbour, as "which was $800" does."""
    if verdict == Reason.QUESTION or OWN_SUBJECT.match(plain):
        return False
    if ABOUT_SOMEONE.match(plain):
        return True
    leans = CONTINUES.match(plain) or verdict in (Reason.NOT_PERSONAL, Reason.QUOTED)
    return bool(leans and (is_specific(plain) or INVOLVES_SELF.search(plain)))


def _is_told_at_length(hidden: str) -> bool:
    return bool(INVOLVES_SELF.search(hidden)) and len(content_terms(hidden)) >= DETAILED
