"""Reads "my car kept stalling, so I sold it" as "I sold my car"."""

from memoryhub.language.en.claims import lexicon
from memoryhub.language.en.claims.clauses import Clause
from memoryhub.language.en.claims.splitting import OWNERS
from memoryhub.language.en.claims.tokens import Token, token_for, words_of

PRONOUNS = frozenset({"it", "them", "him", "her"})
# With one of these after it, a pronoun is the object of a verb in two parts.
PARTICLES = frozenset({"up", "away", "off", "down", "to"})


def _sole_thing(clause: Clause) -> list[Token]:
    """The one thing of the user's that the clause names. Empty if there are more."""
    things = [
        (group.determiner, group.tokens)
        for group in clause.groups
        if group.determiner or group.tokens[0].is_name
    ]
    if clause.subject:
        things.append((clause.speaker, clause.subject))
    if len(things) != 1:
        return []
    determiner, tokens = things[0]
    is_theirs = determiner in OWNERS or (clause.verb == "have" and not clause.subject)
    return tokens if is_theirs else []


def _ends_something(before: list[Token]) -> bool:
    terms = [token.term for token in before]
    verbs = {*lexicon.VERBS.of(terms[-1:]), *lexicon.VERBS.of(terms[-3:])}
    return bool(verbs & {"part", "stop"})


def with_pronoun_named(tokens: list[Token], earlier: Clause) -> list[Token]:
    """The tokens, with the thing in place of a pronoun for what is given up."""
    thing = _sole_thing(earlier)
    words = words_of(tokens)
    for position, word in enumerate(words):
        if not thing or word not in PRONOUNS:
            continue
        has_particle = bool(PARTICLES.intersection(words[position + 1 : position + 2]))
        # "I sold her bike".
        is_owner = word == "her" and position + 1 < len(words)
        if has_particle or (_ends_something(tokens[:position]) and not is_owner):
            named = [token_for("my"), *thing]
            return [*tokens[:position], *named, *tokens[position + 1 :]]
    return tokens
