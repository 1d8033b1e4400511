"""Decides whether an English clause states something lasting about the user."""

import re
from enum import Enum

from memoryhub.language.candidates import Reason
from memoryhub.language.en.dates import RELATIVE_DATE
from memoryhub.language.en.extractor import cues
from memoryhub.language.en.vocabulary import content_terms, topics

LIFE_TOPICS = {"work", "location", "education", "health", "family", "media"}
# A remark in passing is short. Someone who goes into this much detail is telling of
# their life.
DETAILED = 7


class Keep(Enum):
    SURELY = "surely"
    DOUBTFULLY = "doubtfully"


def is_specific(clause: str) -> bool:
    """Whether the clause has a number, a name or a date."""
    return bool(
        cues.QUANTITY.search(clause)
        or cues.PROPER_NOUN.search(clause)
        or RELATIVE_DATE.search(clause)
    )


def _takes_a_fact_for_granted(core: str, clause: str) -> bool:
    """As in "I need to leave by 6 for my shift at Mercy Hospital"."""
    is_personal = (
        cues.MINE.search(core)
        or cues.ONGOING.match(core)
        or cues.RECOLLECTION.search(core)
    )
    has_detail = is_specific(clause) or cues.RECOLLECTION.search(core)
    return bool(is_personal and has_detail) and len(content_terms(core)) >= DETAILED - 2


def _why_not(core: str, clause: str) -> Reason | None:
    if cues.REQUEST.search(core):
        if cues.ONGOING.match(core) and (topics(core) or is_specific(core)):
            return None
        return Reason.REQUEST
    if cues.UNREAL.search(core):
        return Reason.HYPOTHETICAL
    has_substance = is_specific(clause) and len(content_terms(core)) > 3
    if cues.ABOUT_THE_CHAT.search(core) or (
        cues.CHATTER.search(core) and not has_substance
    ):
        return Reason.SMALL_TALK
    is_about_life = bool(LIFE_TOPICS.intersection(topics(core)))
    if cues.FLEETING.search(core) and not (
        is_about_life and re.search("right now|at the moment|for now", core)
    ):
        return Reason.PASSING
    if cues.TROUBLE.search(core) or cues.INTENTION.search(core):
        return Reason.PASSING
    return None


def _judge_statement(core: str, clause: str) -> Keep | Reason:
    core = cues.THEN_COMMANDS.sub("", core)
    if reason := _why_not(core, clause):
        if reason == Reason.HYPOTHETICAL or (
            reason == Reason.REQUEST and cues.ERRAND.search(core)
        ):
            return reason
        dated = RELATIVE_DATE.search(clause) and cues.PROPER_NOUN.search(clause)
        is_plan = cues.INTENTION.search(core) and (
            dated or (LIFE_TOPICS.intersection(topics(core)) and is_specific(clause))
        )
        if is_plan or _takes_a_fact_for_granted(core, clause):
            return Keep.DOUBTFULLY
        return reason
    terms = content_terms(core)
    is_bare = not re.match(
        rf"{cues.AM} \w|{cues.DO}(?: \w+)? (?:an? \w|\w+s$)|{cues.WE} (?:don't \w+"
        rf"|{cues.STANDING_VERB})$",
        core,
        re.I,
    )
    if not terms or (len(terms) == 1 and is_bare and not topics(core)):
        return Reason.SMALL_TALK
    if not (
        is_specific(clause)
        or cues.LASTING.search(clause)
        or cues.LASTING.search(core)
        or topics(core)
        or len(terms) >= DETAILED
    ):
        return Reason.PASSING
    return Keep.DOUBTFULLY if cues.UNSURE.search(core) else Keep.SURELY


def judge(clause: str) -> Keep | Reason:
    """Says how surely to keep a clause, or why not to. Its quotations are hidden."""
    if cues.NAMING.match(clause):
        return Keep.SURELY
    if cues.HYPOTHETICAL.match(clause):
        return Reason.HYPOTHETICAL
    if cues.QUESTION.match(clause) or clause.endswith(("?", "？")):
        return Reason.QUESTION
    if hedge := cues.HEDGE.match(clause):
        verdict = judge(clause[hedge.end() :])
        return Keep.DOUBTFULLY if isinstance(verdict, Keep) else verdict
    if subject := cues.OWN_SUBJECT.match(clause):
        return _judge_statement(subject["core"], clause)
    if cues.BARE_NEWS.match(clause) and is_specific(clause):
        return _judge_statement(f"I {clause}", clause)
    if cues.COMMAND.match(clause):
        return Reason.REQUEST
    if cues.ABOUT_THE_CHAT.search(clause):
        return Reason.SMALL_TALK
    if cues.INVOLVES_SELF.search(clause) and not cues.TROUBLE.search(clause):
        if cues.IS_MINE.match(clause):
            return Keep.SURELY
        if is_specific(clause) and not re.search(
            r"\bI(?:'ll|'d| will| would| can(?!')| should| need| want)\b", clause
        ):
            return Keep.SURELY if cues.QUANTITY.search(clause) else Keep.DOUBTFULLY
        if (
            cues.MINE.search(clause)
            and cues.HAPPENED.search(clause)
            and len(content_terms(clause)) >= DETAILED
        ):
            return Keep.DOUBTFULLY
    return Reason.QUOTED if '"Q' in clause else Reason.NOT_PERSONAL
