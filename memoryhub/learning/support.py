"""Checks a fact in someone else's wording against what the user said."""

import re
from dataclasses import replace

from memoryhub.learning.builtin import extract
from memoryhub.learning.candidates import Candidate, Reason
from memoryhub.text.claims import claim_of
from memoryhub.text.sensitive import holds_secret
from memoryhub.text.terms import content_terms, index_terms
from memoryhub.text.topics import topics

LEAST_SHARED = 0.75
FRAMING = frozenset(
    content_terms("user named called currently now own also recently years old")
)
# A paraphrase may bring in one of these, if the source is on the same topic.
PARAPHRASE = frozenset(
    content_terms(
        "live work job employer like love enjoy prefer favorite dislike name pet diet"
    )
)
DETAIL = re.compile(r"(?<= )[A-Z]\w+|\d+")
SOMEONE_ELSE = re.compile(
    r"(?:my|our) (?:\w+ )??(\w+)(?:'s \w+)? (?:is|has|was|had|\w+s|\w+ed)\b",
    re.IGNORECASE,
)
OTHER_PEOPLE = frozenset(
    content_terms(
        "friend colleague coworker boss manager neighbor roommate client teacher doctor"
    )
)
NOT_STATED = (Reason.HYPOTHETICAL, Reason.QUOTED, Reason.QUESTION, Reason.SECRET)


def _is_about_someone_else(fact_terms: set[str], clause: str) -> bool:
    subject = SOMEONE_ELSE.match(clause)
    if subject is None or set(content_terms(subject[1])) <= fact_terms:
        return False
    return bool(
        OTHER_PEOPLE.intersection(content_terms(subject[1]))
        or {"family", "pets"} & set(topics(subject[1]))
    )


def verify(fact: str, message_text: str) -> Candidate:
    """The fact with the sentence that supports it, or with the reason why none does."""
    refused = Candidate(fact, "", Reason.UNSUPPORTED)
    if holds_secret(fact):
        return replace(refused, reason=Reason.SECRET)
    terms = set(content_terms(fact)) - FRAMING
    clauses = [clause for clause in extract(message_text) if not clause.forget]
    if not terms or not clauses:
        return refused
    source = max(
        clauses,
        key=lambda clause: (
            len(terms.intersection(index_terms(clause.text))),
            not clause.reason,
        ),
    )
    said = set(index_terms(message_text))
    if not terms.intersection(index_terms(source.text)):
        return refused
    if source.reason in NOT_STATED:
        return replace(refused, sentence=source.sentence, reason=source.reason)
    source_topics = {
        *topics(source.sentence),
        *(["identity"] if claim_of(source.text).slot == "name" else []),
    }
    needed = {
        term
        for term in terms
        if term in said
        or not (term in PARAPHRASE and source_topics & set(topics(term)))
    }
    details = set(content_terms(" ".join(DETAIL.findall(fact)))) - FRAMING
    numbers = set(re.findall(r"\d+", message_text))
    if (
        len(needed & said) < LEAST_SHARED * len(needed)
        or not details <= said | numbers
        or claim_of(fact).affirmed != claim_of(source.text).affirmed
        or _is_about_someone_else(terms, source.text)
    ):
        return refused
    return Candidate(fact, source.sentence, doubtful=source.doubtful)
