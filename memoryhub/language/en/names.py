"""The names in an English text, and what it says that they are the names of."""

import re

from memoryhub.language.asking import Name
from memoryhub.language.en.dates import MONTHS, WEEKDAYS
from memoryhub.language.en.secrets.ordinary_words import DESCRIPTIONS, GRAMMAR
from memoryhub.language.en.stemming import STOP_WORDS
from memoryhub.language.en.vocabulary import content_terms

TITLES = "mr mrs ms miss mx dr prof sir".split()
NO_NAMES = STOP_WORDS | GRAMMAR | {*MONTHS, *WEEKDAYS, *TITLES} - {"april", "june"}
WORD = r"[^\W\d_]+(?:-[^\W\d_]+)?"
TITLE = rf"(?i:(?:{'|'.join(TITLES)})\.? )?"
CAPITAL = r"[A-ZÀ-ÖØ-ÞĀ-Ž]"
PROPER = rf"{CAPITAL}(?:['’]{CAPITAL})?{WORD}"
NAME = rf"{TITLE}(?P<name>{PROPER}(?: {PROPER}){{0,2}})"
# For those who write without capitals.
ANY_NAME = rf"{TITLE}(?P<name>{WORD}(?: {WORD})??)"
CLAUSE_END = r"(?= *(?:$|[.,;!(]| and\b| btw\b| but\b| who\b))"
ROLE = rf"(?P<role>{WORD}(?: {WORD}){{0,2}}?)"
OWNER = r"(?i:\b(?:my|our|your|the|his|her|their|an?)\b|['’]s|^)"
CALLED = r"(?:(?:['’]?s)? name(?: is|['’]?s)|(?: is|['’]s)? (?:called|named))"
IS_MY = r"(?: is|['’]s|,) (?:my|our|the)"

NAMINGS = [
    re.compile(pattern)
    for pattern in (
        rf"{OWNER} ?{ROLE}(?:{CALLED}| is| was|[,:]| [-–—])? \(?{NAME}",
        rf"{OWNER} ?{ROLE}\? {NAME}",
        rf"\b{NAME}{IS_MY} (?P<role>{WORD}(?: {WORD})?)",
    )
]
CARELESS_NAMINGS = [
    re.compile(pattern)
    for pattern in (
        rf"{OWNER} ?{ROLE}{CALLED} {TITLE}(?P<name>{WORD})",
        rf"\b(?:my|our) {ROLE} is {ANY_NAME}{CLAUSE_END}",
        rf"\b(?P<name>{WORD}) is (?:my|our) (?P<role>{WORD}(?: {WORD})?)",
    )
]
# A capital within a sentence, but not one that addresses someone: "Thanks, Ann".
WITHIN_SENTENCE = re.compile(rf"(?<=[a-z] ){NAME}")
OWN_NAME = re.compile(
    rf"\b(?:my (?:first |full )?name(?: is|['’]?s)|call me|i['’]?m|i am) "
    rf"(?P<name>{WORD})",
    re.IGNORECASE,
)
NAMING_TERMS = set(content_terms("name called"))


def _kept(written: str) -> str:
    return " ".join(word for word in written.split() if word.lower() not in NO_NAMES)


def _is_plain_word(written: str) -> bool:
    """Whether a word in lower case is more likely to describe than to name."""
    return any(
        word in DESCRIPTIONS or word.endswith(("ing", "ed", "ful", "ous", "ive"))
        for word in written.split()
    )


def names_in(text: str) -> list[Name]:
    """Those with a role come first."""
    matches = [match for pattern in NAMINGS for match in pattern.finditer(text)]
    for pattern in CARELESS_NAMINGS:
        found = pattern.finditer(text[:1].lower() + text[1:])
        matches += [
            match
            for match in found
            if match["name"].islower() and not _is_plain_word(match["name"])
        ]
    roles: dict[str, set[str]] = {}
    for match in matches:
        # "A flat in Leeds" doesn't say that the flat is called Leeds.
        if match["role"].split()[-1].lower() not in STOP_WORDS:
            role = roles.setdefault(_kept(match["name"]), set())
            role.update(content_terms(match["role"]))
    for match in WITHIN_SENTENCE.finditer(text):
        roles.setdefault(_kept(match["name"]), set())
    own_names = {_kept(match["name"]).lower() for match in OWN_NAME.finditer(text)}
    return [
        Name(name, frozenset(role - NAMING_TERMS))
        for name, role in roles.items()
        if name and name.lower().split()[0] not in own_names
    ]
