"""Judges how strong a memory's claim on the profile is, with no language model."""

from enum import IntEnum
from typing import Any

from memoryhub.classifier.classifier import FOREIGN, classifier_for
from memoryhub.core.database import Vector
from memoryhub.language.registry import current_language
from memoryhub.language.verdicts import DOUBTFUL, Kind, Verdict
from memoryhub.memories.models import Memory

# A longer text is a document, and no fact.
LONGEST_FACT = 600
# From this chance by its words, a text is taken to be in another language.
LEAST_FOREIGN = 0.1
# A need that is missed does more harm than a preference that is taken for one.
LEAST_NEED = 0.35


class Tier(IntEnum):
    """The highest goes first when the profile overflows."""

    NONE = 0
    # People and things in their life.
    BACKGROUND = 1
    # Who they are, what they like, and what holds for a while.
    STANDING = 2
    # Health, diet, access and hard limits.
    NEED = 3
    PINNED = 4


def _by_text(memory: Any, vector: Vector | None) -> Tier:
    language = current_language()
    if language.facts.examples is None:
        # Nothing can judge it, but somebody thought it worth keeping.
        return Tier.STANDING
    classifier = classifier_for(language.facts.examples)
    text = memory.content
    verdict = Verdict(text, classifier.chances(text, vector))
    is_need = verdict.chances[Kind.NEED] >= LEAST_NEED * verdict.worth

    if verdict.worth < DOUBTFUL:
        if classifier.by_words(text).get(FOREIGN, 0) >= LEAST_FOREIGN:
            # It can't be read, but somebody thought it worth keeping.
            return Tier.NEED if is_need else Tier.STANDING
        if memory.origin == Memory.Origin.GIVEN:
            return Tier.NONE
    elif is_need:
        return Tier.NEED
    elif verdict.kind in (Kind.STANDING, Kind.PREFERENCE):
        return Tier.STANDING

    if memory.until:
        return Tier.STANDING
    is_event = memory.event_date or language.dates.tells_time(text)
    return Tier.NONE if is_event else Tier.BACKGROUND


def tier_of(memory: Any, vector: Vector | None) -> Tier:
    """Takes a memory, or a row with its fields, and its vector if it has one.

    Variables, and what all users share, are in a profile only if they are pinned.
    """
    if memory.in_profile or memory.read_mode == Memory.ReadMode.SYSTEM_PROMPT:
        return Tier.PINNED
    if memory.in_profile is False or memory.name or memory.user_id is None:
        return Tier.NONE
    if not memory.content or len(memory.content) > LONGEST_FACT:
        return Tier.NONE
    return _by_text(memory, vector)
