"""Finds slots that a clause names by its verb: "I live in Oslo", "I shop at Aldi"."""

from collections.abc import Iterator

from memoryhub.language.en.claims import lexicon
from memoryhub.language.en.claims.beings import BEINGS
from memoryhub.language.en.claims.clauses import Clause, Group
from memoryhub.language.en.claims.filling import (
    HOLDING,
    JOB_NOUNS,
    Filling,
    unlisted_slot,
)
from memoryhub.language.en.claims.lexicon import SLOTS
from memoryhub.language.en.claims.marks import Mark
from memoryhub.language.en.claims.splitting import OWNERS
from memoryhub.language.en.claims.values import (
    Value,
    is_a_trade,
    is_comment,
    known_sorts,
    name_in,
    value_of,
)
from memoryhub.language.meanings import Change

# Changes that a visit wouldn't be told with.
SETTLED = frozenset({"these", "nowadays", "moved"})
EXCLUSIVE = frozenset(
    (lexicon.verb_named(verb), preposition)
    for verb, _, preposition in (
        frame.partition(" ") for frame in lexicon.words_for("exclusive")
    )
)
WHERE = frozenset({"at", "in", "on", "from", "with", "through"})
CHILDREN = lexicon.terms_for("children")
PASTIMES = lexicon.words_for("pastimes")


def _is_idiom(clause: Clause, group: Group, value: Value) -> bool:
    """As in "I'm in remission", or "I'm with Vodafone", which a customer says."""
    if clause.verb != "be" or group.link == "at":
        return False
    if "product" in known_sorts(group.tokens) and group.link == "with":
        return True
    is_plain_word = bool(value.wording) and not group.tokens[0].is_name
    return is_plain_word or group is not clause.groups[0]


def _weigh(filling: Filling, clause: Clause, kind: str) -> None:
    """Settles how far a frame that may mean something else is believed."""
    group = filling.used[0]
    is_marked = clause.has(Mark.CHANGE, Mark.BEGAN, Mark.INSTEAD)
    is_marked = is_marked or clause.verb in ("start", "join", "move")
    if filling.value.wording:
        filling.is_guess = True
        is_written_as_name = kind == "frames" and group.tokens[0].is_name
        filling.is_clear = is_written_as_name or (kind == "likely" and is_marked)
    if (
        clause.verb in ("join", "move")
        and filling.slot.sort == "firm"
        and any(map(is_a_trade, clause.groups))
    ):
        filling.is_clear, filling.is_guess = True, False
    is_unsure = filling.slot.name == "car" and not group.determiner
    if clause.verb == "be" and kind != "frames":
        # "I'm in Rome now" may be a visit.
        is_settled = SETTLED.intersection(clause.marks.get(Mark.CHANGE, []))
        is_visit = filling.slot.sort == "place" and not is_settled
        is_unsure = is_visit or not is_marked
    if is_unsure:
        filling.is_clear, filling.is_guess = False, False


def by_listed_frame(clause: Clause) -> Iterator[Filling]:
    direct = clause.group("")
    # The word that may name the slot, and its group if it isn't the verb.
    heads: dict[str, Group | None] = {clause.verb: None}
    if direct and clause.verb in HOLDING | {"take"}:
        heads["job" if direct.terms[-1] in JOB_NOUNS else direct.terms[-1]] = direct
    # "I moved my mum to Leeds" and "I'm a fan at Anfield" name no home or employer.
    is_about_more = bool(direct and not is_a_trade(direct) and clause.verb != "work")
    for head, naming in heads.items():
        for position, group in enumerate(clause.groups):
            for slot, kind in lexicon.FRAMES.get((head, group.link), []):
                is_sure = kind == "frames"
                if is_about_more and group is not direct and not (naming or is_sure):
                    continue
                is_a_move = clause.verb == "move" and slot.name == "employer"
                if is_a_move and not (naming or any(map(is_a_trade, clause.groups))):
                    continue
                value = value_of(slot.sort, clause.groups[position:], is_sure=is_sure)
                if value and (is_sure or not _is_idiom(clause, group, value)):
                    kinds = set(naming.terms[:-1]) if naming else set()
                    filling = Filling(slot, value, [group, naming or group], kinds)
                    _weigh(filling, clause, kind)
                    yield filling


def by_exclusive_verb(clause: Clause) -> Iterator[Filling]:
    """What is done in one way at a time: in one field, at one shop, on certain days."""
    first = clause.groups[0] if clause.groups else Group()
    is_of_ours = first.determiner in OWNERS and not first.link
    is_of_ours = is_of_ours and not BEINGS.intersection(first.terms)
    for group in clause.groups:
        terms = [clause.verb, group.link]
        if all(token.is_day for token in group.tokens) and clause.verb not in HOLDING:
            value = Value(frozenset(group.terms))
            yield Filling(unlisted_slot([clause.verb, "when"]), value, [group])
        elif (clause.verb, group.link) in EXCLUSIVE and not is_comment(group):
            scale = "name" if group.tokens[0].is_name else "word"
            value = Value(frozenset(group.terms), scale)
            yield Filling(unlisted_slot(terms), value, [group])
        elif is_of_ours and group.link in WHERE and group.tokens[0].is_name:
            # "I get my prescriptions at Boots".
            slot = unlisted_slot([*terms, *first.terms])
            yield Filling(slot, Value(frozenset(group.words)), [group, first])
        elif terms == ["go", "to"] and name_in(group):
            # A child goes to one school, but anyone may go to a gym and a church.
            is_child = bool(clause.subject) and clause.subject[-1].term in CHILDREN
            value = Value(frozenset(group.words))
            if is_child and not PASTIMES.intersection(group.words):
                yield Filling(SLOTS["school"], value, [group])
            else:
                yield Filling(unlisted_slot(terms, Change.SWITCH), value, [group])


def by_introduction(clause: Clause) -> Iterator[Filling]:
    """Reads "I'm Sam"."""
    if clause.verb != "be" or clause.speaker != "i" or len(clause.groups) != 1:
        return
    (group,) = clause.groups
    if group.link or group.determiner or not group.tokens[0].is_name:
        return
    if name_in(group) and not lexicon.VALUES.of(group.words):
        is_person = "person" in known_sorts(group.tokens)
        value = Value(frozenset(group.words))
        yield Filling(SLOTS["name"], value, [group], is_clear=is_person)
