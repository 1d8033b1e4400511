"""Finds slots that a clause names by its object: a known value, a noun or a number."""

from collections.abc import Iterator

from memoryhub.language.en.claims import lexicon
from memoryhub.language.en.claims.clauses import Clause, Group
from memoryhub.language.en.claims.filling import (
    DENYING_LINKS,
    HOLDING,
    SWITCHING,
    Filling,
    unlisted_slot,
    value_groups,
)
from memoryhub.language.en.claims.lexicon import SLOTS, Slot
from memoryhub.language.en.claims.values import (
    Value,
    is_a_trade,
    known_sorts,
    listed_values,
    name_in,
)
from memoryhub.language.meanings import UNKNOWN, Change

# Their values are common words, which count only beside a noun or verb of the slot's.
NEED_A_HINT = frozenset(
    "milk seat theme length tone reply_language time_of_day shift commute channel "
    "field subject billing payment currency workplace".split()
)
WAYS_OF_WORKING = frozenset({"workplace", "shift"})
SIDELONG_LINKS = frozenset("at of about after before every called named".split())
PRICING = frozenset(lexicon.terms_of("upgrade downgrade"))
# With these, "a new one" alone says that the old one has gone.
ONLY_ONE = frozenset(lexicon.terms_of("job employer manager boss gp address"))
COUNTING = HOLDING | {"take", "weigh", "pay", "do", "go"}
NAMED_BY_MODIFIER = frozenset({"plan", "team", "region", "grade", "site"})
CURRENCIES = frozenset("$€£¥")
CLOCK = frozenset({"am", "pm", "o", "clock"})


def _is_far_fetched(clause: Clause, group: Group, slot: Slot) -> bool:
    """Whether a known value stands where it can't be meant as one."""
    if group.link in SIDELONG_LINKS:
        return slot.name not in WAYS_OF_WORKING
    # A mortgage with a bank is not one's bank, and Halifax is also a town.
    is_beside = clause.verb == "have" and bool(group.link) and slot.name != "plan"
    if is_beside or (clause.verb == "move" and lexicon.PLACES.of(group.words)):
        return True
    if group.link in ("for", "as") and clause.verb not in SWITCHING:
        return True
    if slot.name == "occupation":
        is_role = clause.verb in ("be", "switch", "") and group.link in ("", "to")
        # "The family chef" is a part that one plays.
        is_a_part = group.determiner == "the" and group.words[0] in (
            "family",
            "resident",
        )
        is_own = group.determiner in ("my", "our")
        return is_a_part or is_own or not (is_role and is_a_trade(group))
    if slot.name == "plan":
        # "I'm free now" and "I'm a pro" are not about plans.
        has_noun = bool(slot.noun_terms.intersection(group.terms[1:]))
        is_named = group.tokens[0].is_name or group.link in ("on", "to")
        is_bare_name = is_named and not group.determiner
        return not (clause.verb_term in PRICING or has_noun or is_bare_name)
    return slot.name == "employer"


def _verb_fits(clause: Clause, slot: Slot) -> bool:
    terms = {term for group in clause.groups for term in group.terms}
    has_noun = bool(slot.noun_terms & terms)
    if clause.verb in slot.verbs or clause.verb in SWITCHING | {"prefer", ""}:
        return True
    if clause.verb == "like":
        return has_noun and slot.name in ("length", "tone")
    if clause.verb == "be" and slot.name in WAYS_OF_WORKING | {"field"}:
        return True
    return clause.verb in HOLDING and (has_noun or slot.name not in NEED_A_HINT)


def by_known_value(clause: Clause) -> Iterator[Filling]:
    """Reads "we switched to Postgres" and "I'm a nurse"."""
    for group in value_groups(clause):
        for slot, value, modifiers in listed_values(group):
            if not _verb_fits(clause, slot) or _is_far_fetched(clause, group, slot):
                continue
            if slot.name == "occupation":
                yield Filling(slot, Value(frozenset(group.terms)), [group])
            else:
                yield Filling(slot, value, [group], modifiers)
        if "@" in group.words[0] and clause.verb in ("use", "switch"):
            yield Filling(SLOTS["email"], Value(frozenset(group.words[:1])), [group])


def by_noun(clause: Clause) -> Iterator[Filling]:
    """Reads "we're on the Orbit plan" and "I have a new manager"."""
    groups = value_groups(clause)
    if not groups or clause.verb not in HOLDING | {"work", "run", "join"}:
        return
    first = groups[0]
    modifiers = first.tokens[:-1]
    is_held = first.determiner in ("the", "my", "") and first.link in ("on", "in", "to")
    for slot in lexicon.NOUNS.of(first.terms[-1:]):
        if modifiers and is_held and slot.name in NAMED_BY_MODIFIER:
            # A meal plan is no price plan.
            is_named = modifiers[0].is_name or clause.verb_term in PRICING
            value = Value(frozenset(token.word for token in modifiers))
            yield Filling(
                slot, value, [first], is_clear=is_named or slot.name != "plan"
            )
        if first.is_new and first.terms[0] in ONLY_ONE and slot.needs == Change.NONE:
            yield Filling(slot, Value(frozenset({"new"})), [first])


def by_purpose(clause: Clause) -> Iterator[Filling]:
    """Reads "we use Deel for payroll", and "we use Deel", whose slot is unknown."""
    groups = value_groups(clause)
    if not groups or clause.verb not in SWITCHING | {"use", "be", "run"}:
        return
    first = groups[0]
    name = name_in(first)
    if (
        not name
        or first.link in ("at", "in")
        or (clause.verb, first.link) == ("be", "")
    ):
        return
    value = Value(frozenset(first.words), wording=" ".join(first.words))
    if known_sorts(name) & {"place", "person"} and clause.verb != "use":
        return
    purpose = next((group for group in groups[1:] if group.link in ("for", "as")), None)
    if purpose:
        named = [
            slot for slot in lexicon.NOUNS.of(purpose.terms) if slot.sort == "name"
        ]
        for slot in named or [unlisted_slot(purpose.terms)]:
            yield Filling(slot, value, [first, purpose])
    yield Filling(Slot(UNKNOWN, Change.SWITCH), value, [first])


def _is_a_count(clause: Clause, group: Group) -> bool:
    """False for "a 5 year old", "for ten days", "now I have 46" and a sum of money."""
    is_bare = len(group.tokens) == 1
    if clause.verb == "have" and (is_bare or group.determiner in ("a", "an")):
        return False
    is_money = bool(CURRENCIES.intersection(group.words))
    is_a_price = is_money and clause.verb != lexicon.verb_named("pay")
    return group.link not in ("for", "since") and not is_a_price


def by_number(clause: Clause) -> Iterator[Filling]:
    """Reads "we have 20 seats", "I'm a 9" and "I wake up at 6"."""
    groups = [
        group for group in clause.groups if group.link not in DENYING_LINKS | {"from"}
    ]
    counted = [group for group in groups if any(t.is_number for t in group.tokens)]
    if not counted or clause.verb in ("like", "named"):
        return
    group = counted[0]
    position = next(i for i, token in enumerate(group.tokens) if token.is_number)
    before, after = group.terms[:position], group.terms[position + 1 :]
    value = Value(frozenset({group.words[position].replace(",", "")}))
    has_article = group.determiner in ("a", "an")
    is_bare = not (before or after)
    is_worn = clause.verb in (HOLDING | {"wear", "take"}) - {"have"}
    is_age = clause.verb == "be" and clause.speaker != "we" and group is groups[0]

    if "size" in before or (is_worn and has_article and is_bare):
        yield Filling(SLOTS["size"], value, [group], {*before, *after})
    elif is_age and is_bare and not group.link:
        yield Filling(SLOTS["age"], value, [group])
    elif _is_a_count(clause, group):
        units = [term for term in after if term not in CLOCK][:1] or before[-1:]
        context = {*before, *after} - {*units} - CLOCK
        # To run five miles is not to walk them, but "Postgres 16" is one thing.
        is_version = bool(before) and clause.verb == "run"
        if not units or not (clause.verb in COUNTING or is_version):
            units.append(clause.verb_term)
        slot = Slot(f"count:{' '.join(units)}", Change.MARKED)
        yield Filling(slot, value, [group], context)
