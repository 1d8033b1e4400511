"""Reads what a clause puts an end to: "I sold the car", "my cat died"."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from memoryhub.language.en.claims import hedges, lexicon
from memoryhub.language.en.claims.attributes import split_owner
from memoryhub.language.en.claims.beings import BEINGS, PETS, SOLE_BEINGS, being_in
from memoryhub.language.en.claims.clauses import Clause, Group
from memoryhub.language.en.claims.filling import JOB_NOUNS, SWITCHING
from memoryhub.language.en.claims.marks import Mark
from memoryhub.language.en.claims.predicates import (
    HOLDERS,
    MEASURES,
    names_in,
    predicate_slot,
    thing_in,
)
from memoryhub.language.en.claims.values import (
    is_comment,
    listed_values,
    name_in,
    value_of,
)
from memoryhub.language.meanings import EVERYTHING, HOME, Claim


def _slots_of(verbs: str) -> frozenset[str]:
    return frozenset(predicate_slot(lexicon.verb_named(verb)) for verb in verbs.split())


USING = "use take wear run host subscribe pay bank"
# What each kind of ending reaches. To sell a guitar is not to stop playing.
REACHES = {
    "stop": _slots_of(
        f"{USING} eat drink smoke play do go learn study follow practice "
        "practise attend train watch belong vape"
    ),
    "part": _slots_of(f"{USING} have drive ride go belong rent"),
    "leave": _slots_of("go belong study attend play sing volunteer"),
}
LEAVING_A_JOB = frozenset(lexicon.terms_of("laid fired sacked let made resign"))
LITERAL = frozenset(lexicon.terms_of("drop close dump finish stop kick off"))
FEELINGS = lexicon.terms_for("feelings")
DEBTS = frozenset(lexicon.terms_of("loan mortgage debt overdraft"))
POSSESSIONS = frozenset({"car", "plan", "handset", "computer", "console"})
# The slot that "there" stands for, after each verb.
THERE = {"live": HOME, "work": "employer"}
# They say when or why, and leave the ending whole.
HARMLESS = frozenset({"after", "since", ",", "from", "to", "as", "of"})


def _denial(slot: str, value: frozenset[str] = frozenset(), **fields: Any) -> Claim:
    return Claim(slot, value, affirmed=False, **fields)


def _of_thing(kind: str, group: Group, context: frozenset[str]) -> Iterator[Claim]:
    """The end of having, using or doing what the group names."""
    value, modifiers = thing_in(group)
    is_particular = group.determiner in ("my", "our", "the")
    # "I sold a bike" may leave another.
    is_clear = group.determiner not in ("a", "an", "some")
    reaches = REACHES[kind]
    if kind == "stop" and HOLDERS.intersection(group.terms):
        reaches |= REACHES["part"]
    if kind == "part" and not (group.determiner or HOLDERS.intersection(group.terms)):
        # "I cancelled yoga" may be one class.
        reaches -= _slots_of("go")
    yield _denial(
        predicate_slot(kind),
        value,
        reaches=reaches,
        context=context | modifiers,
        is_particular=is_particular,
        is_clear=is_clear,
        is_history=kind == "part",
    )
    if kind == "leave":
        return
    fields: dict[str, Any] = {
        "context": context,
        "is_clear": is_clear,
        "is_history": True,
    }
    for slot, listed, others in listed_values(group):
        if not others and slot.name not in ("occupation", "employer"):
            yield _denial(slot.name, listed.terms, **fields)
    if kind == "part" and group.determiner in ("my", "our", "the"):
        for slot in lexicon.NOUNS.of(group.terms):
            if slot.name in POSSESSIONS:
                yield _denial(slot.name, is_particular=True, **fields)


def _of_job_or_home(clause: Clause, context: frozenset[str]) -> Iterator[Claim]:
    direct = clause.group("")
    names_the_job = direct is not None and direct.terms[-1] in JOB_NOUNS
    named = clause.group("from", "at", "by", "of", "with")
    if direct and not names_the_job:
        named = direct
    if named is None:
        if names_the_job or clause.verb_term in LEAVING_A_JOB:
            kind_of_job = frozenset(direct.terms[:-1] if direct else ())
            yield _denial(
                "employer",
                context=kind_of_job,
                is_particular=True,
                is_history=True,
                is_hedged=hedges.may_keep_the_job(clause),
            )
        return
    if clause.has(Mark.PASSING) and clause.verb_term == "left" and not names_the_job:
        return
    if name_in(named) or names_the_job:
        others = context - set(named.terms)
        firm = value_of("firm", [named])
        value = firm.terms if firm else frozenset(named.terms)
        is_hedged = hedges.may_keep_the_job(clause)
        yield _denial("employer", value, context=others, is_hedged=is_hedged)
        yield _denial("school", value, context=others)
    if place := value_of("place", [named]):
        # "I left Leeds" may be a journey.
        is_move = clause.verb_term == "move" or "good" in clause.marks.get(
            Mark.FILLER, []
        )
        yield _denial(HOME, place.terms, is_clear=is_move)


def _of_life(clause: Clause) -> Iterator[Claim]:
    # "My dog's vet" is no dog.
    owner, subject = split_owner(clause.subject)
    kind, names = being_in(subject)
    if not clause.speaker and not names:
        kind, names = frozenset(), kind
    is_one_of_many = not (names or kind & (PETS | SOLE_BEINGS))
    # A phone that has died may only need charging.
    is_a_thing = bool(clause.speaker) and not kind & BEINGS
    is_a_figure = any(FEELINGS.intersection(group.terms) for group in clause.groups)
    fields: dict[str, Any] = {
        "is_hedged": is_a_figure,
        "names": names,
        "is_particular": True,
        "is_history": True,
        # "Dead tired".
        "is_clear": not (is_one_of_many or is_a_thing or owner or clause.group("")),
    }
    yield _denial(predicate_slot("have"), kind or names, **fields)
    if names and kind and not kind & (PETS | SOLE_BEINGS):
        # A friend may have the same name as the dog.
        fields["is_clear"] = False
    yield _denial(EVERYTHING, kind or names, **fields)


def _by_outcome(clause: Clause) -> Iterator[Claim]:
    first = clause.groups[0] if clause.groups else Group()
    has_object = bool(first.tokens) and not first.link
    keys = [(clause.verb, " ".join(first.terms))]
    if first.link:
        keys.append((clause.verb, first.link))
    if not has_object or clause.verb in ("date", "give_birth"):
        keys.append((clause.verb, ""))
    former = clause.group("from")
    if first.words == ["retired"] and former and not former.words[-1].endswith("ing"):
        # Whoever has retired from the army may work elsewhere.
        yield _denial("employer", frozenset(former.words), is_history=True)
        return
    outcomes = lexicon.OUTCOMES
    if clause.has(Mark.CHANGE, Mark.BEGAN):
        outcomes = outcomes | lexicon.CHANGES
    # "I'm engaged in research".
    if clause.verb == "be" and clause.group("in") and first.words == ["engaged"]:
        return
    for key in dict.fromkeys(keys):
        state = first if key[1] or clause.verb == "date" else None
        # Whatever is said of a graduation or a birth, it has happened.
        is_final = clause.verb in ("give_birth", *lexicon.terms_of("graduate"))
        is_hedged = not is_final and hedges.narrows_an_outcome(clause, state)
        for verb, thing in outcomes.get(key, []):
            slot = verb if verb in lexicon.SLOTS else predicate_slot(verb)
            value = frozenset(thing.split())
            # A wedding ends being single, whoever it was with.
            names = frozenset() if "be" in key else names_in(clause.groups)
            # Being out of work ends with work, but a graduation stays.
            is_history = thing or "retir" in key or verb != "employer"
            yield _denial(
                slot,
                value,
                names=names,
                is_history=bool(is_history),
                is_hedged=is_hedged,
            )


def _is_for_good(clause: Clause, thing: Group) -> bool:
    """False where the verb may be meant as in "I dropped my phone"."""
    if clause.verb_term in ("pay", "paid"):
        return bool(DEBTS.intersection(thing.terms))
    if clause.verb_term == "cancel":
        # A car that is cancelled was only booked.
        return all(slot.name != "car" for slot in lexicon.NOUNS.of(thing.terms))
    if clause.verb_term not in LITERAL or HOLDERS.intersection(thing.terms):
        return True
    slots = {slot.name for slot, _, _ in listed_values(thing)}
    is_bare = not thing.determiner and clause.verb_term not in ("close", "finish")
    # "Off sick".
    is_bare = is_bare and not is_comment(thing)
    return is_bare or "medicine" in slots


def _is_a_time(group: Group) -> bool:
    last = group.tokens[-1]
    return last.is_day or last.term in MEASURES


def lacks(clause: Clause) -> Iterator[Claim]:
    """What is over by "I don't have a car anymore", or by "I don't work there now"."""
    if not clause.has(Mark.CHANGE) or len(clause.groups) != 1:
        return
    (group,) = clause.groups
    if clause.verb == "have" and not group.link:
        for slot in lexicon.NOUNS.of(group.terms):
            if slot.name in POSSESSIONS:
                yield _denial(slot.name, is_particular=True, is_history=True)
    elif clause.verb in THERE and group.words == ["there"]:
        # It may be another place that was being talked about.
        yield _denial(THERE[clause.verb], is_history=True, is_hedged=True)


def endings(clause: Clause) -> Iterator[Claim]:
    """The denials that an affirmed clause implies."""
    if clause.verb == "die":
        yield from _of_life(clause)
        return
    yield from _by_outcome(clause)
    direct = clause.group("")
    if clause.verb in REACHES:
        thing = direct or clause.group("from", "of", "with")
        narrowing = [
            group
            for group in clause.groups
            if group is not thing and group.link not in HARMLESS
        ]
        goes_elsewhere = clause.verb == "leave" and any(
            group.link == "for" and group.tokens[0].is_name for group in narrowing
        )
        if clause.verb == "part" or clause.verb_term == "quit" or goes_elsewhere:
            narrowing = [
                group for group in narrowing if group.link != "for" or _is_a_time(group)
            ]
        context = frozenset(term for group in narrowing for term in group.terms)
        if clause.verb == "leave" or clause.verb_term == "quit":
            yield from _of_job_or_home(clause, context)
        if thing:
            for claim in _of_thing(clause.verb, thing, context):
                is_clear = claim.is_clear and _is_for_good(clause, thing)
                yield replace(claim, is_clear=is_clear)
        return
    if clause.verb in SWITCHING and direct and direct.words in (["jobs"], ["job"]):
        yield _denial("employer", is_particular=True, is_history=True)
    yield from _of_what_gave_way(clause)


def _of_what_gave_way(clause: Clause) -> Iterator[Claim]:
    """Reads "instead of X", "from X to Y" and "traded X for Y"."""
    # What is merely no longer used may still be owned.
    given_up = [("stop", clause.group("insteadof", "not"))]
    if clause.verb in SWITCHING:
        given_up.append(("stop", clause.group("from")))
        is_swap = clause.group("with", "for") and not clause.group("to")
        if is_swap or clause.verb_term == "trade":
            given_up.append(("part", clause.group("")))
    for kind, group in given_up:
        if group is None or group.words[-1].endswith("ing"):
            continue
        for claim in _of_thing(kind, group, frozenset()):
            reaches = claim.reaches and claim.reaches | {predicate_slot(clause.verb)}
            # "Text me, not Tom" needs a change to be told before it ends anything.
            is_told = (
                group.link != "not" or clause.has(Mark.CHANGE) or not claim.reaches
            )
            yield replace(
                claim,
                reaches=reaches,
                is_clear=claim.is_clear and is_told,
                is_history=True,
            )
        if clause.verb in SWITCHING and group.link == "from" and name_in(group):
            yield _denial("employer", frozenset(group.words), is_history=True)
