"""Reads what an order to forget names: everything, the last thing, or some facts."""

import re

from memoryhub.language.en.stemming import stem
from memoryhub.language.en.vocabulary import content_terms
from memoryhub.language.meanings import Target

EVERYTHING = re.compile(
    r"(?:everything|all|it all)(?: (?:that )?(?:about me|i(?:'ve| have)? (?:told you"
    r"|said)|you know"
    r"|you remember))+$"
    r"|everything$",
    re.IGNORECASE,
)
THE_LAST_THING = re.compile(
    r"(?:that|this|what i just (?:said|told you)|i (?:just )?said that)$", re.IGNORECASE
)
FRAMING = frozenset(
    content_terms(
        "everything anything all fact said told know remember ever thing memory "
        "information"
    )
)
# What people call a kind of fact: its slot, or failing that its tag.
SLOTS = {
    "address": "home",
    "job": "employer",
    "employ": "employer",
    "locat": "home",
    "citi": "home",
    "name": "name",
    "age": "age",
    "live": "home",
    "work": "employer",
}
TAGS = {"diet": "food", "dietari": "food", "job": "work"}


def target_of(order: str) -> Target:
    terms = frozenset(content_terms(order)) - FRAMING
    slot = ""
    if len(terms) == 1:
        (term,) = terms
        slot = SLOTS.get(term, "")
    return Target(
        terms=terms,
        terms_as_tags=frozenset(stem(TAGS.get(term, term) for term in terms)),
        slot=slot,
        is_everything=bool(EVERYTHING.match(order)),
        is_last_said=bool(THE_LAST_THING.match(order)),
    )
