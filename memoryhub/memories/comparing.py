"""Decides what a newer fact does to older ones: it repeats, replaces or leaves them.

Replacing takes positive evidence that both fill one slot. Less than that is a doubt.
"""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum

from memoryhub.language.meanings import EVERYTHING, UNKNOWN, Change, Claim, Reading
from memoryhub.memories.likeness import Likeness

# A bare number that is further than this from the old one measures something else.
WIDEST_RATIO = 1.5


class Verdict(IntEnum):
    UNRELATED = 0
    # They may not both hold. A person should look.
    DOUBT = 1
    # It is replaced, unless the newer fact could mean another just as well.
    PROBABLE = 2
    REPLACED = 3


def repeats(newer: Reading, older: Reading) -> bool:
    """Whether the newer says what the older does, and no more."""
    return newer.gist == older.gist or newer.gist in older.covers


def _terms(claim: Claim) -> frozenset[str]:
    return claim.value | claim.context | claim.setting


def _denied(denial: Claim, claim: Claim) -> Verdict:
    """What a denial does to something that was affirmed."""
    if denial.slot == EVERYTHING:
        is_meant = claim.owner == denial.value or bool(denial.names & claim.names)
        if not is_meant or (
            denial.names and claim.names and denial.names != claim.names
        ):
            return Verdict.UNRELATED
        return Verdict.PROBABLE
    is_reached = claim.slot == denial.slot or claim.slot in denial.reaches
    if not is_reached or denial.owner != claim.owner:
        return Verdict.UNRELATED
    if denial.value and not denial.value & claim.value:
        return Verdict.UNRELATED
    if denial.names and claim.names and not denial.names & claim.names:
        return Verdict.UNRELATED
    if not denial.value <= _terms(claim):
        return Verdict.UNRELATED
    if not _terms(denial) <= _terms(claim):
        # "Not after noon" narrows a habit, and leaves it.
        return Verdict.DOUBT if denial.change or denial.reaches else Verdict.UNRELATED
    # "I don't like cheese" may leave "I love blue cheese", unless it tells of a change.
    is_told = denial.change or denial.reaches or denial.is_history
    is_narrower = not claim.has_one_value and bool(claim.context - denial.context)
    is_exception = is_narrower and not is_told
    if claim.is_several or is_exception or (claim.is_extra and not denial.value):
        return Verdict.DOUBT
    if denial.is_particular and not denial.names & claim.names:
        return Verdict.PROBABLE
    return Verdict.REPLACED


def _affirmed_again(claim: Claim, denial: Claim) -> Verdict:
    """What affirming something does to its earlier denial."""
    plainly = replace(claim, is_several=False, is_extra=False)
    if _denied(replace(denial, change=Change.MARKED), plainly) < Verdict.PROBABLE:
        return Verdict.UNRELATED
    is_narrower = bool(_terms(claim) - _terms(denial)) and bool(denial.value)
    if denial.is_several or claim.is_extra or (is_narrower and not claim.change):
        return Verdict.DOUBT
    return Verdict.REPLACED


def _may_contain(newer: Claim, older: Claim) -> bool:
    """Whether one value may lie within the other, as a town does in a country."""
    if newer.scale == older.scale:
        return False
    if newer.areas and older.areas:
        return bool(newer.areas & older.areas)
    if newer.scale and older.scale:
        return True
    is_wide = {newer.scale, older.scale} & {"country", "region", "continent"}
    return bool(is_wide) or not newer.change


def _is_far_off(newer: Claim, older: Claim) -> bool:
    sizes = [" ".join(claim.value) for claim in (newer, older)]
    is_number = [size.replace(".", "", 1).isdecimal() for size in sizes]
    is_bare = newer.slot == "size" or (newer.slot == "age" and not newer.change)
    if not is_bare or newer.context or not any(is_number):
        return False
    if not all(is_number):
        return True
    smaller, larger = sorted(map(float, sizes))
    return larger > smaller * WIDEST_RATIO


def _other_value(newer: Claim, older: Claim) -> Verdict:
    """What one value does to another in the same slot."""
    if newer.needs == Change.IMPOSSIBLE or newer.is_extra:
        return Verdict.UNRELATED
    if newer.value <= older.value or older.value <= newer.value:
        return Verdict.UNRELATED
    if newer.names and older.names and not newer.names & older.names:
        return Verdict.UNRELATED
    narrowed = newer.context | newer.setting
    was_narrowed = older.context | older.setting
    if narrowed and was_narrowed and not narrowed & was_narrowed:
        return Verdict.UNRELATED
    if newer.change < newer.needs:
        is_usual = newer.needs == Change.SWITCH and not newer.change
        return Verdict.UNRELATED if is_usual else Verdict.DOUBT
    is_unsure = (
        newer.setting != older.setting
        or not newer.context <= older.context
        or older.is_extra
        or older.is_several
        or _may_contain(newer, older)
        or _is_far_off(newer, older)
    )
    if is_unsure:
        return Verdict.DOUBT
    if newer.needs == Change.NONE and newer.context == older.context:
        return Verdict.REPLACED
    return Verdict.PROBABLE if newer.change else Verdict.DOUBT


def _between(newer: Claim, older: Claim, likeness: Likeness) -> Verdict:
    if older.is_history or not (newer.affirmed or older.affirmed):
        return Verdict.UNRELATED
    if not newer.affirmed:
        verdict = _denied(newer, older)
    elif not older.affirmed:
        verdict = _affirmed_again(newer, older)
    elif newer.slot != older.slot or newer.owner != older.owner:
        verdict = Verdict.UNRELATED
    elif newer.slot == UNKNOWN:
        verdict = _by_likeness(newer, older, likeness)
    else:
        verdict = _other_value(newer, older)
    if verdict == Verdict.UNRELATED:
        return verdict
    if newer.is_hedged:
        return Verdict.DOUBT
    is_clear = newer.is_clear
    if newer.expects and (sort := likeness.sort_of(newer.wording)):
        is_clear = sort in newer.expects
    if older.expects and not older.is_clear:
        is_clear = is_clear and likeness.sort_of(older.wording) in older.expects
    return verdict if is_clear else Verdict.DOUBT


def _by_likeness(newer: Claim, older: Claim, likeness: Likeness) -> Verdict:
    """Two names that no list knows. Being alike shows a doubt, but no more."""
    if not newer.change or newer.value == older.value:
        return Verdict.UNRELATED
    if likeness.are_alike(newer.wording, older.wording):
        return Verdict.DOUBT
    return Verdict.UNRELATED


def _verdict(
    newer: Reading, older: Reading, likeness: Likeness
) -> tuple[Verdict, frozenset[str]]:
    """The verdict, and the terms that tell the thing that is meant from others."""
    by_clause = [Verdict.UNRELATED] * older.clauses
    identity: frozenset[str] = frozenset()
    for theirs in older.claims:
        for ours in newer.claims:
            verdict = _between(ours, theirs, likeness)
            by_clause[theirs.clause] = max(by_clause[theirs.clause], verdict)
            if ours.is_particular and theirs.is_several and verdict:
                identity |= {"several"}
            elif verdict == Verdict.PROBABLE:
                identity |= _identity(ours, theirs)
    if min(by_clause) < Verdict.PROBABLE:
        # A statement of two facts stays while one of them holds.
        return min(max(by_clause), Verdict.DOUBT), identity
    return min(by_clause), identity


def _identity(ours: Claim, theirs: Claim) -> frozenset[str]:
    if ours.slot == EVERYTHING or theirs.names:
        return theirs.names
    return _terms(theirs) - ours.value


def verdicts(
    newer: Reading, older: Sequence[Reading], likeness: Likeness
) -> list[Verdict]:
    """For each of the older facts: unrelated, in doubt, or replaced."""
    found = [_verdict(newer, reading, likeness) for reading in older]
    identities = [identity for _, identity in found if identity]
    is_ambiguous = any(
        not (one <= other or other <= one) or "several" in one
        for one in identities
        for other in identities
    )
    has_surer = any(verdict == Verdict.REPLACED for verdict, _ in found)
    has_value = any(claim.affirmed and claim.change for claim in newer.claims)
    if is_ambiguous or (has_surer and has_value):
        settled = Verdict.DOUBT
    else:
        settled = Verdict.REPLACED
    return [settled if verdict == Verdict.PROBABLE else verdict for verdict, _ in found]


def replaces(newer: Reading, older: Reading) -> bool:
    """Whether it does so by its words alone, with no other fact to consider."""
    return verdicts(newer, [older], Likeness()) == [Verdict.REPLACED]
