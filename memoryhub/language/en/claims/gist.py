"""A form of a statement that is equal for its paraphrases, and for nothing else.

Only what is known to add nothing is left out. Order, number and every other word stay.
"""

from memoryhub.language.en.claims.clauses import Clause, Group
from memoryhub.language.en.claims.filling import Filling
from memoryhub.language.en.claims.marks import Mark
from memoryhub.language.en.claims.predicates import NAMING_LINKS
from memoryhub.language.en.claims.rewriting import CONDITIONS, DEGREES, REACTIONS
from memoryhub.language.en.claims.tokens import Token, words_of
from memoryhub.language.meanings import UNKNOWN

Slots = tuple[list[Filling], list[Token], list[Token]]
# Leaving these out makes no other fact. What "this week" says is kept in `until`.
WITHOUT_WEIGHT = frozenset(
    {Mark.FILLER, Mark.CHANGE, Mark.BEGAN, Mark.PASSING, Mark.HEDGED}
)
ADDING = frozenset({"also", "too", "as", "well"})
# One who prefers or wants something may not have it.
WISHING = frozenset({"prefer", "want", "like"})
# Their object is a kind, so "peanut" is "peanuts".
OF_A_KIND = REACTIONS | {"like", "prefer", "fear"}


def _group(group: Group, verb: str, *, is_brief: bool) -> list[str]:
    link = "called" if group.link in NAMING_LINKS else group.link
    words = [word for word in group.words if not (is_brief and word in DEGREES)]
    is_condition = group.terms[-1] in CONDITIONS
    if verb in OF_A_KIND or is_condition:
        words = [word.removesuffix("s") for word in words]
    determiner = {"our": "my", "an": "a"}.get(group.determiner, group.determiner)
    if determiner in ("a", "the", "any", "some"):
        determiner = ""
    return [link, determiner, "new" if group.is_new else "", *words]


def _slot(clause: Clause, slots: Slots) -> list[str]:
    """The slot and its value, if the clause says no more than that."""
    found, named, owner = slots
    for filling in found:
        slot = filling.slot
        is_listed = ":" not in slot.name and slot.name != UNKNOWN
        if not is_listed or any(group.is_new for group in filling.used):
            continue
        if not filling.is_clear and clause.verb in ("be", "join", "start", "move"):
            continue
        rest = [
            group
            for group in clause.groups
            if not any(group is used for used in filling.used)
            and group.tokens is not named
        ]
        # Other slots' values have spellings that are alike, but not the same.
        written = {word for group in filling.used for word in group.words}
        is_as_written = slot.sort in ("day", "place", "any") or all(
            set(term.split()) <= written for term in filling.value.terms
        )
        context = filling.context | {term for group in rest for term in group.terms}
        if (
            is_as_written
            and not {term for group in rest for term in group.terms} - slot.noun_terms
        ):
            wish = clause.verb if clause.verb in WISHING else ""
            narrowed = sorted(context - slot.noun_terms)
            value = sorted(filling.value.terms)
            return [*words_of(owner), "|", wish, slot.name, *value, "|", *narrowed]
    return []


def _clause(clause: Clause, slots: Slots, *, is_brief: bool) -> str:
    parts = _slot(clause, slots)
    if not parts:
        verb = clause.verb or "be"
        # "Sold" and "cancelled" end things alike, but are not the same.
        if verb in ("part", "leave", "switch", "intend", "want"):
            verb = clause.verb_term
        parts = [*words_of(clause.subject), "|", verb]
        for group in clause.groups:
            parts += _group(group, clause.verb, is_brief=is_brief)
    if clause.is_negated:
        parts.append("|not")
    for mark, words in sorted(clause.marks.items()):
        only_adds = mark == Mark.EXTRA and ADDING.issuperset(words)
        is_dated = mark == Mark.RECENT
        if not (mark in WITHOUT_WEIGHT or only_adds or (is_brief and is_dated)):
            parts += [f"|{mark}", *words]
    return " ".join(filter(None, parts))


def gists_of(
    main: list[Clause], others: list[Clause], slots: list[Slots]
) -> tuple[str, frozenset[str]]:
    """The statement's gist, and those of statements that say only a part of it."""
    pairs = list(zip(main, slots, strict=True))
    full = [_clause(clause, found, is_brief=False) for clause, found in pairs]
    asides = [
        _clause(clause, ([], [], []), is_brief=False)
        for clause in others
        if clause.verb or clause.groups
    ]
    brief = [_clause(clause, found, is_brief=True) for clause, found in pairs]
    return " ; ".join(full + asides), frozenset([" ; ".join(brief), " ; ".join(full)])
