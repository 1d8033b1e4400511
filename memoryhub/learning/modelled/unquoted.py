"""Checks a fact for which a model gave no quote.

The model has then shown no evidence, so the fact's own words must be in one sentence,
and the built-in extractor must not read that sentence otherwise.
"""

from memoryhub.language.candidates import Candidate, Reason
from memoryhub.language.registry import current_language
from memoryhub.learning import builtin
from memoryhub.learning.modelled.nearness import Wording, telling_terms
from memoryhub.learning.modelled.quotes import letters_of
from memoryhub.text.terms import content_terms

# With this share of its terms in the sentence, a fact is kept.
ENOUGH = 0.75
# With more than this, it waits for review.
TOO_LITTLE = 0.55
# A clause with this many terms beyond the fact's says something else as well.
ANOTHER_STATEMENT = 2


def _objection(fact: str, terms: list[str], sentence: str) -> Reason | None:
    """Why the clause that the fact comes from doesn't state it."""
    facts = current_language().facts
    clauses = builtin.extract(sentence, by_words=True)
    if not clauses:
        return None
    clause = max(
        clauses, key=lambda one: (Wording(one.text).share_of(terms), not one.reason)
    )
    if clause.forget or facts.is_about_someone_else(clause.text, set(terms)):
        return Reason.UNSUPPORTED
    if clause.reason == Reason.HYPOTHETICAL:
        return clause.reason
    # In a language that isn't split into clauses, the rest may hold the "not" or "?".
    rest = set(content_terms(clause.text)) - set(content_terms(fact))
    if len(rest) >= ANOTHER_STATEMENT and letters_of(fact) in letters_of(clause.text):
        return None
    if clause.reason == Reason.QUESTION:
        return clause.reason
    if facts.claim_of(fact).affirmed != facts.claim_of(clause.text).affirmed:
        return Reason.UNSUPPORTED
    return None


def check(fact: str, said: list[str], question: str) -> Candidate:
    """The fact with the sentence that holds it, or with the reason why none does."""
    framing = current_language().facts.framing_terms
    every_term = telling_terms(fact)
    terms = [term for term in every_term if term not in framing] or every_term
    sentence = max(said, key=lambda one: Wording(one).share_of(terms), default="")
    share = Wording(sentence, question).share_of(terms)
    if share <= TOO_LITTLE or not Wording(sentence).share_of(terms):
        return Candidate(fact, "", Reason.UNSUPPORTED)
    reason = _objection(fact, terms, sentence)
    return Candidate(fact, sentence, reason, doubtful=share < ENOUGH)
