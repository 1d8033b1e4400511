"""Tells whether a statement is about someone other than whom some words ask about."""

import re
from collections.abc import Iterable

from memoryhub.language.en.claims import lexicon
from memoryhub.language.en.claims.beings import BEINGS
from memoryhub.language.en.claims.predicates import predicate_slot
from memoryhub.language.en.claims.reading import read
from memoryhub.language.en.claims.tokens import terms_of, tokenize

ABOUT_WHOM = re.compile(
    r"^\W*(?:(?:what|when|where|who|which|how)\b.{0,30}?\b"
    r"(?:(?:is|are|'s|s) my|(?:do|am) i)"
    r"|(?:do|am) i|(?:about )?my|where i)\b",
    re.IGNORECASE,
)
# These may mean any of several beings.
COLLECTIVE = frozenset(
    lexicon.terms_of(
        "family pet animal child parent sibling partner spouse people anyone household"
    )
)
PERSONAL_SLOTS = frozenset({"name", "age", "birthday"})
FEELINGS = frozenset(
    map(predicate_slot, ["like", "fear", *lexicon.terms_of("allergy")])
)
# Another word for the same being.
SAME_BEING = dict(
    zip(
        lexicon.terms_of("puppy kitten bunny pony"),
        lexicon.terms_of("dog cat rabbit horse"),
        strict=True,
    )
)


def _beings(terms: Iterable[str]) -> set[str]:
    return {SAME_BEING.get(term, term) for term in terms if term in BEINGS}


def is_about_another(asked: str, statement: str) -> bool:
    """True for "my name" and "My dog's name is Rex", and the other way round."""
    if not ABOUT_WHOM.search(asked.replace("’", "'")):
        return False
    tokens = tokenize(asked[:300])
    wanted = set(terms_of(tokens))
    claims = read(statement).claims
    if not claims or wanted & COLLECTIVE or any(token.is_name for token in tokens):
        return False
    meant = _beings(wanted)
    mentioned = _beings(terms_of(tokenize(statement[:1000])))
    owners = [_beings(claim.owner) for claim in claims]
    if all(owner - meant for owner in owners):
        return True
    if not meant:
        asks_name = "name" in wanted and not any(c.slot == "name" for c in claims)
        return asks_name and bool(mentioned)
    is_of_self = not any(owners)
    if meant & mentioned:
        # An allergy to dogs is not about "my dog".
        is_a_feeling = all(claim.slot in FEELINGS for claim in claims)
        is_mine = any("my" in claim.context for claim in claims)
        return "my" in wanted and is_of_self and is_a_feeling and not is_mine
    has_name = bool(mentioned) and "name" in wanted
    return has_name or any(claim.slot in PERSONAL_SLOTS for claim in claims)
