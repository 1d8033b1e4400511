"""Puts together all that an English statement claims."""

from dataclasses import replace

from memoryhub.language.en.claims import attributes, frames, hedges, lexicon, objects
from memoryhub.language.en.claims.beings import BEINGS, SOLE_BEINGS, being_in
from memoryhub.language.en.claims.clauses import EVENTS, Clause, read_clause
from memoryhub.language.en.claims.endings import endings, lacks
from memoryhub.language.en.claims.filling import (
    DENYING_LINKS,
    JOB_NOUNS,
    SWITCHING,
    Filling,
)
from memoryhub.language.en.claims.gist import gists_of
from memoryhub.language.en.claims.marks import Mark
from memoryhub.language.en.claims.predicates import MEASURES, predicate_of
from memoryhub.language.en.claims.pronouns import with_pronoun_named
from memoryhub.language.en.claims.restating import disowned_in, restated
from memoryhub.language.en.claims.rewriting import normalize
from memoryhub.language.en.claims.splitting import SUBJECTS, as_statement, split_clauses
from memoryhub.language.en.claims.tokens import Token, terms_of, tokenize, words_of
from memoryhub.language.en.stemming import STOP_WORDS
from memoryhub.language.meanings import HOME, UNKNOWN, Change, Claim, Reading
from memoryhub.language.words import term_code

LONGEST_READ = 600
SETTINGS = lexicon.terms_for("settings")
# What else is said beside one of these doesn't narrow it: "to Leeds, with my dog".
WHOLE_SLOTS = frozenset({HOME, "employer", "name", "age", "address", "occupation"})
# One clause that has these qualifies the others: "…, but only for the summer".
CATCHING = (Mark.TEMPORARY, Mark.EXTRA)
BESIDE_THE_POINT = DENYING_LINKS | {"from", "since"}
SIDE_WORK = frozenset(lexicon.terms_of("part weekend evening summer side volunteer"))
# The surest first.
WAYS_TO_FILL = (
    objects.by_known_value,
    frames.by_listed_frame,
    objects.by_noun,
    objects.by_purpose,
    objects.by_number,
    frames.by_exclusive_verb,
    frames.by_introduction,
)
SOMEONE_ELSES = frozenset({"his", "her", "their", "a", "an", "this", "that"})
PARENTS = frozenset(lexicon.terms_of("parent family"))


def _clauses(tokens: list[Token]) -> tuple[list[Clause], list[Clause]]:
    """The clauses that claim something, and the asides and openings around them."""
    main: list[Clause] = []
    others: list[Clause] = []
    for found, is_aside in split_clauses(tokens):
        if main:
            found = with_pronoun_named(found, main[-1])
        clause = normalize(read_clause(found))
        if hedges.is_weak(clause) or hedges.is_a_frame(clause.opening):
            clause.mark(Mark.HEDGED)
        if main and is_aside and hedges.confines(found, main[-1]):
            main[-1].mark(Mark.HEDGED)
        if main and words_of(found[:3]) in (
            ["when", "i", "was"],
            ["when", "we", "were"],
        ):
            main[-1].mark(Mark.LONG_AGO)
        if is_aside or not (clause.verb or clause.groups):
            others.append(clause)
            continue
        if main and not (clause.subject or clause.speaker):
            clause.subject, clause.speaker = main[-1].subject, main[-1].speaker
            for mark in (Mark.UNREAL, Mark.USED_TO):
                if main[-1].has(mark) and not clause.has(Mark.CHANGE):
                    clause.mark(mark)
        if main and main[-1].verb in SWITCHING | {"leave", "part", "stop"}:
            clause.mark(Mark.CHANGE)
        main.append(clause)
    # "Big day, I moved to Leeds" opens with words that claim nothing.
    while len(main) > 1 and not (main[0].verb or main[0].groups[0].is_new):
        others.append(main.pop(0))
    if any(map(_only_tells_of_a_move, main)):
        # "I'm in Austin now, moved last month".
        for clause in main:
            clause.marks.setdefault(Mark.CHANGE, []).append("moved")
    is_taken_back = hedges.is_taken_back(tokens)
    for clause in main:
        _catch_marks(clause, others, main)
        if is_taken_back:
            clause.mark(Mark.HEDGED)
    return main, others


def _only_tells_of_a_move(clause: Clause) -> bool:
    has_no_goal = all(group.link == "for" for group in clause.groups)
    return clause.verb == "move" and has_no_goal


def _deny(clause: Clause) -> None:
    """Only a plain claim has an opposite: "I never said I quit" tells nothing."""
    if clause.is_negated or clause.verb in EVENTS or clause.has(Mark.CHANGE):
        clause.mark(Mark.UNREAL)
    clause.is_negated = not clause.is_negated


def _catch_marks(clause: Clause, others: list[Clause], main: list[Clause]) -> None:
    for other in [*others, *main]:
        is_opening = not other.verb and other in others
        is_condition = {"if", "unless"}.intersection(other.marks.get(Mark.UNREAL, []))
        for mark in list(other.marks):
            if is_opening or mark in CATCHING or (is_condition and mark == Mark.UNREAL):
                clause.mark(mark)


def _change_in(clause: Clause, filling: Filling) -> Change:
    names_the_old = clause.group("insteadof", "not") is not None
    is_choice = clause.verb == "prefer"
    if clause.verb in SWITCHING or clause.has(Mark.INSTEAD) or names_the_old:
        return Change.SWITCH
    if clause.has(Mark.CHANGE):
        return Change.SWITCH if is_choice else Change.MARKED
    # To get a car is not to give one up, but to start a job is.
    has_begun = clause.has(Mark.BEGAN) or clause.verb in ("start", "join")
    if is_choice or (has_begun and filling.slot.name in WHOLE_SLOTS | {"school"}):
        return Change.MARKED
    return Change.NONE


def _slot_claim(clause: Clause, filling: Filling, named: list[Token]) -> Claim:
    slot, value = filling.slot, filling.value
    others = [
        group
        for group in clause.groups
        if (clause.is_negated or group.link not in BESIDE_THE_POINT)
        and not any(group is used for used in filling.used)
        and group.tokens is not named
    ]
    is_list = any(group.link in ("and", "or") for group in others[:1])
    context = filling.context | {term for group in others for term in group.terms}
    context -= slot.noun_terms | {"everyth"}
    setting = context & SETTINGS
    is_extra = clause.has(Mark.EXTRA)
    is_hedged = hedges.moves_a_part(clause, filling, named)
    if slot.name == "plan":
        # "Spotify Premium" is another product's plan.
        setting |= filling.context - slot.noun_terms
    if slot.name in WHOLE_SLOTS and not clause.is_negated:
        days = [token for group in others for token in group.tokens if token.is_day]
        is_extra = is_extra or bool(days or context & SIDE_WORK)
        is_hedged = is_hedged or hedges.has_loose_ends(filling, others)
        context, setting = set(), set()
    if slot.name == HOME and clause.speaker == "we" and clause.verb in ("base", "be"):
        # It may be their firm that is based there.
        context = {"we"}
    if slot.name.startswith("count:") and clause.verb == "have":
        setting = context & (SETTINGS | BEINGS) or setting
    # "The number is" may be anybody's.
    is_anybodys = bool(named) and named is clause.subject and clause.speaker == "the"
    return Claim(
        slot.name,
        value.terms,
        affirmed=not clause.is_negated,
        is_clear=filling.is_clear and not (is_anybodys and slot.needs == Change.NONE),
        is_hedged=is_hedged,
        needs=slot.needs,
        change=_change_in(clause, filling),
        context=frozenset(context - MEASURES - setting),
        setting=frozenset(setting),
        is_extra=is_extra,
        is_several=is_list,
        scale=value.scale,
        areas=value.areas,
        wording=value.wording,
        expects=filling.sorts_expected,
    )


def _named_by_predicate(clause: Clause) -> list[Filling]:
    found: dict[str, Filling] = {}
    for way in WAYS_TO_FILL:
        for filling in way(clause):
            found.setdefault(filling.slot.name, filling)
    return [filling for filling in found.values() if filling.value.terms]


def _fillings(clause: Clause) -> tuple[list[Filling], list[Token], list[Token]]:
    """The clause's fillings, the words that name their slot, and those of its owner."""
    named, groups = attributes.attribute_in(clause)
    found = attributes.fillings(clause, named, groups)
    is_group = bool(clause.subject) and clause.subject[-1].term in attributes.GROUPS
    is_object = bool(named) and named is not clause.subject
    owner, _ = attributes.split_owner(named)
    if not (is_group or is_object):
        if found:
            return found, named, owner
        return _named_by_predicate(clause), [], clause.subject
    if BEINGS.intersection(terms_of(named)):
        return found, named, owner
    # "Our team uses Jira" is about us, but "our firm moved to Cork" isn't my move.
    is_my_job = is_object and named[-1].term in JOB_NOUNS
    taken = {filling.slot.name for filling in found}
    if not is_my_job:
        taken |= WHOLE_SLOTS
    general = _named_by_predicate(clause)
    found += [filling for filling in general if filling.slot.name not in taken]
    return found, named, owner


def _claims_of(clause: Clause, found: list[Claim], owner: list[Token]) -> list[Claim]:
    """The slots' claims and the clause's others, as its marks qualify them."""
    kind, names = being_in(owner)
    is_one_of_many = bool(kind & BEINGS - SOLE_BEINGS - PARENTS) and not names
    claims = []
    for claim in found:
        # "My friend lives in Riga" may be another friend.
        needs = max(claim.needs, Change.MARKED) if is_one_of_many else claim.needs
        claims.append(replace(claim, owner=kind or names, names=names, needs=needs))

    kind, names = being_in(clause.subject)
    is_us = kind <= attributes.GROUPS and not names
    subject = frozenset() if is_us else kind or names
    predicate = predicate_of(clause)
    change = Change.MARKED if clause.has(Mark.CHANGE, Mark.BEGAN) else Change.NONE
    claims.append(
        replace(predicate, owner=subject, names=names or predicate.names, change=change)
    )
    if clause.is_negated:
        claims += [replace(claim, owner=subject) for claim in lacks(clause)]
    else:
        for claim in endings(clause):
            is_death = clause.verb == "die"
            claims.append(claim if is_death else replace(claim, owner=subject))
    return [_qualified(claim, clause) for claim in claims]


def _qualified(claim: Claim, clause: Clause) -> Claim:
    if clause.has(Mark.HEDGED):
        claim = replace(claim, is_hedged=True)
    is_event = clause.verb in EVENTS or clause.has(Mark.BEGAN)
    is_passing = clause.has(Mark.PASSING) and not is_event
    if clause.has(Mark.USED_TO):
        # It ends only the very same: the dog that one used to have is another dog.
        is_same = not claim.slot.startswith("do:") or not clause.groups
        is_clear = claim.affirmed and is_same
        return replace(claim, affirmed=False, is_clear=is_clear, is_history=True)
    if clause.has(Mark.LONG_AGO):
        return replace(claim, is_clear=False, expects=frozenset(), is_history=True)
    if is_passing or clause.has(Mark.TEMPORARY):
        return replace(claim, is_clear=False, expects=frozenset(), is_extra=True)
    return claim


def _is_about_now(clause: Clause) -> bool:
    is_pronoun = bool(clause.subject) and clause.subject[0].word in SUBJECTS
    is_pronoun = is_pronoun or clause.speaker in SOMEONE_ELSES
    is_twice_denied = clause.has(Mark.USED_TO) and clause.is_negated
    return not (clause.has(Mark.UNREAL, Mark.PAST) or is_pronoun or is_twice_denied)


def _cues(tokens: list[Token], claims: list[Claim]) -> frozenset[str]:
    cues = {token.term for token in tokens if token.word not in STOP_WORDS}
    for claim in claims:
        cues |= claim.value
        if claim.slot in lexicon.SLOTS:
            cues |= lexicon.SLOTS[claim.slot].cues
        elif claim.slot == UNKNOWN:
            cues.add("use")
    cues.update(*(lexicon.SPELLINGS.get(cue, ()) for cue in list(cues)))
    return frozenset(cues)


def read(statement: str) -> Reading:
    # What isn't read may say anything, so only the same text is the same fact.
    if len(statement) > LONGEST_READ:
        return Reading((), statement)
    plain = restated(statement)
    disowned = disowned_in(plain)
    as_written = tokenize(disowned or plain)
    tokens = as_statement(as_written)
    main, others = _clauses(tokens)
    if disowned and main:
        _deny(main[0])
    claims: list[Claim] = []
    slots_by_clause = []
    number = 0
    for clause in main:
        found, named, owner = _fillings(clause)
        in_slots = [_slot_claim(clause, filling, named) for filling in found]
        slots_by_clause.append((found, named, owner))
        if _is_about_now(clause):
            of_clause = _claims_of(clause, in_slots, owner)
            claims += [replace(claim, clause=number) for claim in of_clause]
        # "I changed jobs and …" only leads up to the fact, and is outdated with it.
        leads_up = clause.verb in SWITCHING | {"leave"} and not found
        if not leads_up or clause is main[-1]:
            number += 1
    gist, covers = gists_of(main, others, slots_by_clause)
    if not main:
        return Reading((), statement)
    if tokens is not as_written and not any(
        claim.slot in lexicon.SLOTS for claim in claims
    ):
        # "I have two" is another fact after another question.
        gist, covers = statement, frozenset()
    is_meant_to_end = any(clause.has(Mark.TEMPORARY) for clause in main)
    return Reading(
        tuple(claims),
        gist,
        covers,
        clauses=number,
        cues=_cues(tokens, claims),
        tells_of_change=not is_meant_to_end and _tells_of_change(main, claims),
        is_for_a_time=any(clause.has(Mark.PASSING, Mark.TEMPORARY) for clause in main),
    )


def _tells_of_change(main: list[Clause], claims: list[Claim]) -> bool:
    for clause in main:
        is_event = clause.verb in EVENTS and not clause.has(Mark.UNREAL)
        if is_event or (clause.is_negated and clause.has(Mark.CHANGE)):
            return True
    return any(
        claim.change
        and claim.has_one_value
        and claim.is_clear
        and claim.slot != UNKNOWN
        for claim in claims
    )


def main_claim(statement: str) -> Claim:
    claims = [claim for claim in read(statement).claims if claim.slot != UNKNOWN]
    if not claims:
        return Claim("", frozenset(), affirmed=True, needs=Change.IMPOSSIBLE)
    slot = claims[0].slot
    if ":" in slot:
        # These are made of the user's words, which a stored slot must not hold.
        slot = f"{term_code(slot):08x}"
    return replace(claims[0], slot=slot)
