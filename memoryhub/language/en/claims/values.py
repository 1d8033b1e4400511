"""Judges whether some words can be a slot's value: a place, a firm, a person, a day."""

import re
from dataclasses import dataclass

from memoryhub.language.en.claims import lexicon
from memoryhub.language.en.claims.clauses import Group
from memoryhub.language.en.claims.lexicon import Slot
from memoryhub.language.en.claims.tokens import Token, words_of

ORDINARY = lexicon.words_for("ordinary")
AMATEUR = lexicon.words_for("amateur")
STREETS = lexicon.words_for("streets")
TITLES = lexicon.words_for("titles")
ORDINARY_ENDING = re.compile(
    r"\w{3,}(?:ing|ed|ful|ous|less|able|tion|ment|ness)|\w{5,}ly"
)
SHORT_MONTHS = frozenset("jan feb mar apr jun jul aug sep sept oct nov dec".split())
LONGEST_PLAIN_NAME = 3
SHORTEST_PHONE_NUMBER = 7
PREMISES = lexicon.words_for("premises")
# Their values are common words, which say nothing about a name that begins with one.
PLAIN_SLOTS = frozenset({"employer", "occupation", "plan", "status", "size"})


@dataclass(frozen=True)
class Value:
    terms: frozenset[str]
    scale: str = ""
    areas: frozenset[str] = frozenset()
    # The name, if no list knows it.
    wording: str = ""


def _plain(tokens: list[Token]) -> frozenset[str]:
    return frozenset(words_of(tokens)) - TITLES


def name_in(group: Group) -> list[Token]:
    """The group's words if they can be a name, with capitals or typed without."""
    tokens = group.tokens
    if tokens[0].is_number and len(tokens[-1].word) > 1:
        return []
    if any(token.is_name for token in tokens[:2]):
        last = max(index for index, token in enumerate(tokens) if token.is_name)
        while last + 1 < len(tokens) and tokens[last + 1].is_number:
            last += 1
        is_adjective = len(tokens) == 1 and tokens[0].word in ORDINARY
        # "The Dublin office" and "Sarah's" are not what they name.
        if last + 1 < len(tokens) or is_adjective:
            return []
        return tokens
    if group.determiner or len(tokens) > LONGEST_PLAIN_NAME:
        return []
    if "person" in lexicon.NAMES.of(group.words):
        return tokens
    for token in tokens:
        is_ordinary = token.word in ORDINARY or ORDINARY_ENDING.fullmatch(token.word)
        if is_ordinary or not token.word.isalpha() or token.is_day:
            return []
    return tokens


def known_sorts(tokens: list[Token]) -> set[str]:
    """What the lists say that a name is."""
    words = words_of(tokens)
    sorts = set(lexicon.NAMES.of(words))
    if words[0] in TITLES or "person" in lexicon.NAMES.of(words[:1]):
        sorts.add("person")
    if any("venue" in lexicon.NAMES.at(words, index)[1] for index in range(len(words))):
        sorts.add("venue")
    if STREETS.intersection(words[1:]) or tokens[-1].is_number:
        sorts.add("venue")
    if lexicon.PLACES.of(words):
        sorts.add("place")
    _, values = lexicon.VALUES.at(words, 0)
    if any(slot.name not in PLAIN_SLOTS for slot, _ in values):
        sorts.add("product")
    elif lexicon.VALUES.of(words):
        sorts.add("word")
    return sorts


def _place(group: Group) -> Value | None:
    length, places = lexicon.PLACES.at(group.words, 0)
    rest = group.words[length:]
    if length and (not rest or lexicon.PLACES.of(rest)) and group.determiner != "a":
        name = " ".join(group.words[:length])
        if places[0].scale == "country" and places[0].country != "elsewhere":
            name = places[0].country
        areas = frozenset(place.country for place in places if place.country)
        return Value(frozenset({name}), places[0].scale, areas)
    tokens = name_in(group)
    if not tokens or group.determiner not in ("", "the"):
        return None
    if known_sorts(tokens) - {"person"}:
        return None
    name = " ".join(words_of(tokens))
    # "South London" is a part of a place that is known.
    for word in words_of(tokens):
        if places := lexicon.PLACES.of([word]):
            return Value(frozenset({name}), "part", frozenset({places[0].country}))
    return Value(frozenset({name}), wording=name)


def _firm(group: Group, *, is_sure: bool) -> Value | None:
    """`is_sure` if the wording leaves no doubt that an employer is meant."""
    is_workplace = lexicon.VALUES.of(group.words[-1:]) or lexicon.VALUES.of(group.words)
    if group.determiner in ("a", "an"):
        slots = [slot.name for slot, _ in is_workplace]
        if "employer" in slots and is_sure:
            return Value(frozenset(group.terms), "description")
        return None
    tokens = name_in(group)
    if not tokens or group.determiner not in ("", "the"):
        return None
    if tokens[0].word in PREMISES and all(token.is_number for token in tokens[1:]):
        return None
    sorts = known_sorts(tokens)
    if is_sure or "firm" in sorts:
        return Value(_plain(tokens))
    if sorts - {"product"}:
        return None
    return Value(_plain(tokens), wording=" ".join(words_of(tokens)))


def _person(group: Group) -> Value | None:
    tokens = name_in(group)
    if not tokens or group.determiner or is_a_trade(group):
        return None
    if tokens[0].is_name or "person" in known_sorts(tokens):
        return Value(_plain(tokens))
    return Value(_plain(tokens), wording=" ".join(words_of(tokens)))


def _day(groups: list[Group]) -> Value | None:
    tokens = [token for group in groups for token in group.tokens]
    parts = [
        token
        for token in tokens
        if token.is_day or token.is_number or token.word in SHORT_MONTHS
    ]
    is_date = any(not token.word.isdigit() for token in parts)
    if not is_date or len(parts) < len(tokens):
        return None
    terms = (token.word if token.is_number else token.word[:3] for token in parts)
    # "On Friday" may be the very day that "4 May" is.
    has_number = any(token.is_number for token in parts)
    return Value(frozenset(terms), "date" if has_number else "day")


def _number(groups: list[Group]) -> Value | None:
    tokens = groups[0].tokens
    if not any(token.is_number for token in tokens[:2]):
        return None
    numbers = [
        token.word.replace(",", "")
        for group in groups
        if group is groups[0] or group.link == ","
        for token in group.tokens
        if token.is_number
    ]
    digits = sum(character.isdigit() for character in "".join(numbers))
    scale = "long" if digits >= SHORTEST_PHONE_NUMBER else "short"
    return Value(frozenset({" ".join(numbers)}), scale)


def _is_street(group: Group) -> bool:
    has_kind = bool(STREETS.intersection(group.words[1:]))
    return group.tokens[0].is_number and has_kind


def value_of(sort: str, groups: list[Group], *, is_sure: bool = True) -> Value | None:
    """The value that begins with the first group, if it is of this sort."""
    first = groups[0]
    if sort == "place":
        return _place(first)
    if sort == "firm":
        return _firm(first, is_sure=is_sure)
    if sort == "person":
        return _person(first)
    if sort == "day":
        return _day([first, *(group for group in groups[1:] if group.link == "of")])
    if sort == "number":
        return _number(groups)
    if sort == "email" and re.search(r"@|[a-z]\.[a-z]", first.words[0]):
        return Value(frozenset(first.words[:1]))
    if sort == "street" and _is_street(first):
        return Value(frozenset({" ".join(first.words)}))
    if sort == "name" and (tokens := name_in(first)):
        return Value(_plain(tokens))
    if sort == "any" and not (is_comment(first) or first.tokens[0].is_number):
        return Value(frozenset(first.terms))
    return None


def is_a_trade(group: Group) -> bool:
    slots = [slot.name for slot, _ in lexicon.VALUES.of(group.words[-1:])]
    return "occupation" in slots and not AMATEUR.intersection(group.words)


def is_comment(group: Group) -> bool:
    """Whether it says something about a value, as "wrong" does, and gives none."""
    first = group.tokens[0]
    if first.is_name or first.word in ("black", "white") or group.determiner == "the":
        return False
    return len(group.tokens) == 1 and first.word in ORDINARY


def listed_values(group: Group) -> list[tuple[Slot, Value, set[str]]]:
    """The group's known values, each with its slot and the group's other terms."""
    found: dict[str, tuple[Slot, Value, set[str]]] = {}
    position = 0
    while position < len(group.tokens):
        length, meanings = lexicon.VALUES.at(group.words, position)
        before = group.tokens[:position]
        after = group.tokens[position + length :]
        for slot, spelling in meanings:
            # "A Pixel 9" is a phone, but "a Pixel case" isn't.
            model = [token for token in after if token.term not in slot.noun_terms]
            if words_of(model) in (["full", "time"], ["part", "time"]):
                model = []
            is_model = all(map(_may_be_model, model))
            if is_model and slot.name not in found:
                value = Value(frozenset({spelling, *words_of(model)}))
                found[slot.name] = (slot, value, {token.term for token in before})
        if found:
            break
        position += length or 1
    return list(found.values())


def _may_be_model(token: Token) -> bool:
    if token.word in ("tv", "watch", "tab", "buds", "monitor", "store"):
        return False
    is_edition = token.word in ("pro", "air", "max", "mini", "plus", "ultra")
    return token.is_name or token.is_number or len(token.word) == 1 or is_edition
