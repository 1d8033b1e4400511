"""Reads clauses that name their slot: "my budget is 500", "I changed my email to …"."""

from dataclasses import replace

from memoryhub.language.en.claims import lexicon
from memoryhub.language.en.claims.beings import BEINGS
from memoryhub.language.en.claims.clauses import Clause, Group, groups_of
from memoryhub.language.en.claims.filling import (
    JOB_NOUNS,
    SWITCHING,
    Filling,
    unlisted_slot,
    value_groups,
)
from memoryhub.language.en.claims.lexicon import Slot
from memoryhub.language.en.claims.marks import Mark
from memoryhub.language.en.claims.splitting import OWNERS, SUBJECTS
from memoryhub.language.en.claims.tokens import Token, terms_of, words_of
from memoryhub.language.en.claims.values import (
    Value,
    is_comment,
    known_sorts,
    listed_values,
    value_of,
)
from memoryhub.language.meanings import Change

GROUPS = lexicon.terms_for("groups")
FAVORITE = lexicon.terms_of("favorite")[0]
# The sorts that tell a value from a comment, in a slot that no list knows.
TELLING_SORTS = ("email", "day", "street", "number", "name")
COLORS = frozenset(
    "black white grey gray red green blue yellow orange purple pink brown blonde "
    "silver".split()
)
PERSONAL = frozenset({"name", "surname", "nickname", "pronouns"})
# A person has many of these, so another one replaces nothing.
REFERENCES = frozenset(
    lexicon.terms_of("order ticket booking case invoice tracking flight reference")
)


def split_owner(tokens: list[Token]) -> tuple[list[Token], list[Token]]:
    """Reads "sister's manager" as the sister, and what is said to be hers."""
    words = words_of(tokens)
    if "'s" not in words:
        return [], tokens
    position = len(words) - 1 - words[::-1].index("'s")
    return tokens[:position], tokens[position + 1 :]


def attribute_in(clause: Clause) -> tuple[list[Token], list[Group]]:
    """The words that name the clause's slot, and the groups of its value."""
    direct = clause.group("")
    is_speaker = not clause.subject or clause.subject[-1].term in GROUPS
    if is_speaker and clause.verb in SWITCHING and direct:
        return direct.tokens, value_groups(clause)
    if (
        not clause.subject
        and clause.verb in ("have", "see")
        and direct
        and direct.is_new
    ):
        clause.mark(Mark.CHANGE)
        return direct.tokens, [group for group in clause.groups if group.link == ","]
    _, named = split_owner(clause.subject)
    parts = groups_of(named)
    if not parts or named[0].word in SUBJECTS:
        return [], []
    is_being = bool(BEINGS.intersection(parts[0].terms[-2:]))
    is_being = is_being and not lexicon.NOUNS.of(terms_of(named[-1:]))
    if clause.verb in SWITCHING and direct:
        # "My doctor switched me to …" gives no new doctor.
        return [], []
    is_a_name = clause.speaker not in OWNERS | {"the"} and named[0].is_name
    is_a_name = is_a_name and not lexicon.NOUNS.of(terms_of(named))
    if is_being or is_a_name or clause.verb not in SWITCHING | {"be", "named", "use"}:
        return [], []
    return clause.subject, value_groups(clause)


def _slots_named(terms: list[str]) -> tuple[list[Slot], list[str]]:
    """The slots that the last words name, and the words before those."""
    for start in range(len(terms)):
        if slots := lexicon.NOUNS.of(terms[start:]):
            return slots, terms[:start]
    return [], terms[:-1]


def _known(
    clause: Clause, slot: Slot, groups: list[Group], context: set[str]
) -> Filling | None:
    first = groups[0]
    is_switch = clause.verb in SWITCHING or clause.has(Mark.INSTEAD)
    # "My plan is to travel", and "my job is hell".
    is_job = clause.subject and clause.subject[-1].term in JOB_NOUNS
    if first.link == "to" and not is_switch:
        return None
    if slot.name == "employer" and is_job and first.link not in ("at", "with"):
        return None
    if slot.name == "size":
        slot = replace(slot, needs=Change.NONE)
    # "Our wiki is" says that there is one, which "we use" doesn't.
    slot = replace(slot, needs=min(slot.needs, Change.MARKED))
    if slot.name == "occupation" and first.link in ("", "to", "as"):
        is_title = first.determiner in ("a", "an") or first.tokens[0].is_name
        is_listed = any(found.name == slot.name for found, _, _ in listed_values(first))
        if is_title or is_listed:
            return Filling(slot, Value(frozenset(first.terms)), [first], context)
        return None
    for listed_slot, listed, _ in listed_values(first):
        if listed_slot.name == slot.name and slot.name != "employer":
            return Filling(slot, listed, [first], context)
    if slot.name == "size":
        value = value_of("number", groups)
    elif slot.sort in ("person", "name") and first.link not in ("", "to", ",", "with"):
        value = None
    else:
        value = value_of(slot.sort, groups)
    if value is None or not value.terms:
        return None
    is_guess = bool(value.wording) and not first.tokens[0].is_name
    used = [first, *(group for group in groups if group.link == "of")]
    # Without a capital, "my laptop is sluggish" looks like "my laptop is framework".
    is_vague = slot.sort in ("name", "any") and not first.tokens[0].is_name
    if is_vague and slot.name not in PERSONAL and not is_switch:
        return None
    return Filling(slot, value, used, context, not is_guess, is_guess)


def _unlisted(clause: Clause, terms: list[str], groups: list[Group]) -> Filling | None:
    first = groups[0]
    slot = unlisted_slot(terms)
    if REFERENCES.intersection(terms) and clause.verb not in SWITCHING:
        slot = unlisted_slot(terms, Change.SWITCH)
    for sort in TELLING_SORTS:
        if value := value_of(sort, groups):
            used = [first, *(group for group in groups if group.link == "of")]
            is_listed = "person" in known_sorts(first.tokens)
            if sort != "name" or first.tokens[0].is_name or is_listed:
                # "My dentist is in Leeds" doesn't name the dentist.
                is_where = sort == "name" and first.link in ("in", "at", "on", "near")
                scale = "where" if is_where else sort
                if sort == "name" and lexicon.PLACES.of(first.words):
                    scale = "where"
                return Filling(slot, Value(value.terms, scale=scale), used)
    if COLORS.issuperset(first.words):
        return Filling(slot, Value(frozenset(first.words), scale="color"), [first])
    if is_comment(first):
        return None
    is_clear = clause.verb in SWITCHING or clause.has(Mark.INSTEAD)
    return Filling(slot, Value(frozenset(first.terms)), [first], is_clear=is_clear)


def fillings(clause: Clause, named: list[Token], groups: list[Group]) -> list[Filling]:
    """What the groups put in the slot that the words name."""
    parts = groups_of(split_owner(named)[1])
    if not parts or not groups:
        return []
    every_term = terms_of(split_owner(named)[1])
    terms = every_term if lexicon.NOUNS.of(every_term) else parts[0].terms
    context = set()
    if terms is not every_term:
        context = {term for part in parts[1:] for term in part.terms}

    if FAVORITE in terms:
        if is_comment(groups[0]):
            return []
        slot = unlisted_slot(terms, Change.NONE)
        return [Filling(slot, Value(frozenset(groups[0].terms)), groups[:1], context)]

    slots, modifiers = _slots_named(terms)
    # A shoe size is a size, but an account manager is not the manager.
    if modifiers and not any(slot.name in ("size", "plan") for slot in slots):
        slots = []
    found = [_known(clause, slot, groups, context | set(modifiers)) for slot in slots]
    if not any(found) and not any(slot.needs == Change.NONE for slot in slots):
        found = [_unlisted(clause, terms, groups)]
    fitting = [filling for filling in found if filling]
    for filling in fitting:
        filling.context |= context
    return fitting
