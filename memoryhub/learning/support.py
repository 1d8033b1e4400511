"""Checks a fact in someone else's wording against what the user said."""

import re

from memoryhub.language.candidates import Candidate, Reason
from memoryhub.language.registry import current_language
from memoryhub.learning.builtin import extract
from memoryhub.text.sensitive import holds_secret
from memoryhub.text.terms import content_terms, index_terms

# The share of a fact's terms that the message must hold.
LEAST_SHARED = 0.75
NAME_OR_NUMBER = re.compile(r"(?<= )[A-Z]\w+|\d+")
NOT_STATED = (Reason.HYPOTHETICAL, Reason.QUOTED, Reason.QUESTION, Reason.SECRET)


def _fact_terms(text: str) -> set[str]:
    return set(content_terms(text)) - current_language().facts.framing_terms


def _source_of(terms: set[str], message_text: str) -> Candidate | None:
    """The clause that holds the most of these terms. A stated fact wins a tie."""

    def shared(clause: Candidate) -> int:
        return len(terms.intersection(index_terms(clause.text)))

    clauses = [clause for clause in extract(message_text) if not clause.forget]
    related = [clause for clause in clauses if shared(clause)]
    return max(
        related, key=lambda clause: (shared(clause), not clause.reason), default=None
    )


def _is_faithful(fact: str, source: Candidate, message_text: str) -> bool:
    """Whether the fact adds little, invents no detail, and keeps the meaning."""
    facts = current_language().facts
    terms = _fact_terms(fact)
    said = set(index_terms(message_text))

    allowed_additions = facts.paraphrase_terms(source) - said
    needed = terms - allowed_additions
    if len(needed & said) < LEAST_SHARED * len(needed):
        return False

    details = _fact_terms(" ".join(NAME_OR_NUMBER.findall(fact)))
    numbers = set(re.findall(r"\d+", message_text))
    if not details <= said | numbers:
        return False

    if facts.claim_of(fact).affirmed != facts.claim_of(source.text).affirmed:
        return False
    return not facts.is_about_someone_else(source.text, terms)


def verify(fact: str, message_text: str) -> Candidate:
    """The fact with the sentence that supports it, or with the reason why none does."""
    if holds_secret(fact):
        return Candidate(fact, "", Reason.SECRET)
    source = _source_of(_fact_terms(fact), message_text)
    if source is None:
        return Candidate(fact, "", Reason.UNSUPPORTED)
    if source.reason in NOT_STATED:
        return Candidate(fact, source.sentence, source.reason)
    if not _is_faithful(fact, source, message_text):
        return Candidate(fact, "", Reason.UNSUPPORTED)
    return Candidate(fact, source.sentence, doubtful=source.doubtful)
