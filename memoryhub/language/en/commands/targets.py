"""Reads what an order to forget names: everything, the last thing, or some facts."""

import re
from itertools import pairwise

from memoryhub.language.en.claims import lexicon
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
        "information user"
    )
)
# What people call a kind of fact, beside the slots' own nouns.
SLOTS = {
    "address": "home address",
    "job": "employer occupation",
    "employ": "employer",
    "locat": "home",
    "citi": "home",
    "name": "name surname",
    "age": "age",
    "live": "home address",
    "work": "employer",
    "diet": "diet regimen",
}
TAGS = {"diet": "food", "dietari": "food", "job": "work"}
WHOLE_SUBJECT = re.compile(r"(?:everything|anything|all)\b", re.IGNORECASE)
STATES_IT = re.compile(
    r"(?:(?:the fact )?that )?(?P<fact>(?:i|we|my|our|the user|user)\b.* .*)", re.I
)


LIST_BREAK = re.compile(r",? (?:and also|and|as well as|plus) |, ", re.IGNORECASE)
OPENS_A_CLAUSE = re.compile(
    r"(?:that|where|when|what|who|how|the fact)\b", re.IGNORECASE
)
OPENS_A_THING = re.compile(r"(?:about )?(?:my|our)\b", re.IGNORECASE)


def _terms(words: str) -> frozenset[str]:
    return frozenset(content_terms(words)) - FRAMING


def slot_named(words: str) -> str:
    """The slots that the words name, and no more than name, as "my address" does."""
    terms = _terms(words)
    if len(terms) != 1:
        return ""
    (term,) = terms
    return SLOTS.get(term, "")


def _listed(order: str) -> tuple[str, ...]:
    """The things in a list. "That I like salt and pepper" is one thing, so none."""
    parts = LIST_BREAK.split(order)
    if len(parts) == 1:
        return ()
    for before, part in pairwise(parts):
        if OPENS_A_CLAUSE.match(part):
            continue
        # "That my mum and my dad live in Leeds" is one clause.
        if re.match(r"(?:the fact|that)\b", before, re.IGNORECASE):
            return ()
        # "My dog's name and age" doesn't mean the user's age.
        shares_its_owner = bool(slot_named(before) and slot_named(part))
        if not (OPENS_A_THING.match(part) or shares_its_owner):
            return ()
    return tuple(parts)


def target_of(order: str) -> Target:
    terms = _terms(order)
    slots = set(slot_named(order).split())
    in_order = [term for term in content_terms(order) if term in terms]
    slots.update(slot.name for slot in lexicon.NOUNS.of(in_order) if slot.sort)
    as_tags: frozenset[str] = frozenset()
    if WHOLE_SUBJECT.match(order):
        as_tags = frozenset(stem(TAGS.get(term, term) for term in terms))
    stated = STATES_IT.match(order)
    return Target(
        terms=terms,
        terms_as_tags=as_tags,
        slots=frozenset(slots),
        cues=frozenset().union(*(lexicon.SLOTS[slot].cues for slot in slots)),
        statement=stated["fact"] if stated else "",
        is_everything=bool(EVERYTHING.match(order)),
        is_last_said=bool(THE_LAST_THING.match(order)),
        parts=_listed(order),
    )
