"""Brings the names, births and deaths of people and pets into one form."""

from dataclasses import replace

from memoryhub.language.en.claims import lexicon
from memoryhub.language.en.claims.clauses import Clause, Group
from memoryhub.language.en.claims.marks import Mark
from memoryhub.language.en.claims.tokens import Token, terms_of, words_of

PETS = lexicon.terms_for("pets")
SOLE_BEINGS = lexicon.terms_for("sole_beings")
BEINGS = (
    PETS | SOLE_BEINGS | lexicon.terms_for("people") | lexicon.terms_for("children")
)


def being_in(tokens: list[Token]) -> tuple[frozenset[str], frozenset[str]]:
    """The terms for the kind of being, and those of its name, as in "cat Milo"."""
    kinds = [index for index, token in enumerate(tokens) if token.term in BEINGS]
    end = kinds[-1] + 1 if kinds else len(tokens)
    if not kinds and all(token.is_name for token in tokens):
        end = 0
    kind = frozenset(terms_of(tokens[:end])) - {","}
    return kind, frozenset(terms_of(tokens[end:])) - {",", "'s"}


def _is_one_name(groups: list[Group]) -> bool:
    if len(groups) != 1 or groups[0].link or groups[0].determiner:
        return False
    first = groups[0].tokens[0]
    is_listed = "person" in lexicon.NAMES.of([first.word])
    is_ordinary = first.word in lexicon.words_for("ordinary")
    return (first.is_name or is_listed) and not is_ordinary


def naming(clause: Clause) -> None:
    """Reads "my dog's name is Rex" as "I have a dog called Rex"."""
    subject = clause.subject
    has_name_noun = words_of(subject[-2:]) == ["'s", "name"]
    if has_name_noun:
        subject = subject[:-2]
    if not subject or subject[-1].term not in BEINGS or "'s" in words_of(subject):
        return
    gives_name = has_name_noun or _is_one_name(clause.groups)
    is_named = clause.verb == "named" or (clause.verb == "be" and gives_name)
    if is_named and clause.groups and not clause.is_negated:
        first, *others = clause.groups
        being = Group(determiner="a", tokens=subject)
        clause.groups = [being, replace(first, link="called"), *others]
        clause.subject = []
        clause.verb = "have"


def birth(clause: Clause) -> None:
    """Reads "I had the baby" as "I gave birth"."""
    if clause.verb != "have" or not clause.has(Mark.PAST) or not clause.groups:
        return
    first = clause.groups[0]
    is_a_baby = first.words in (["baby"], ["baby", "boy"], ["baby", "girl"])
    if is_a_baby and (first.determiner != "a" or clause.has(Mark.RECENT)):
        clause.verb = "give_birth"
        del clause.marks[Mark.PAST]


def loss_of_a_pet(clause: Clause) -> None:
    """Reads "we had to put Rex down" as "Rex died"."""
    tokens = [token for group in clause.groups for token in group.tokens]
    has_passed = clause.verb_word == "passed" and not (tokens or clause.is_negated)
    if has_passed and PETS.intersection(terms_of(clause.subject)):
        clause.verb = "die"
        clause.marks.pop(Mark.PAST, None)
    if clause.subject or not tokens:
        return
    was_needed = tokens[0].word == "put"
    if was_needed:
        tokens = tokens[1:]
    elif clause.verb not in ("put", "die"):
        return
    named = [token for token in tokens if token.word not in ("down", "sleep")]
    is_euphemism = clause.verb == "die" or len(named) < len(tokens)
    # "We put the baby down" and "I put Rex down for a nap" are something else.
    is_pet = all(token.is_name or token.term in PETS for token in named)
    is_sure = was_needed or PETS.intersection(terms_of(named))
    if named and is_euphemism and is_pet and is_sure:
        clause.subject = named
        clause.verb = "die"
        clause.groups = []
        clause.marks.pop(Mark.PAST, None)
