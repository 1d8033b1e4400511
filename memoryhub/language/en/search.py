"""How questions are asked in English, and what marks a message that may answer one."""

import re
from datetime import date
from pathlib import Path

from memoryhub.language.asking import Grievance, Name, NamedDays, Reliance
from memoryhub.language.base import Search
from memoryhub.language.en import follow_ups, grievances, names, periods
from memoryhub.language.en.claims.beings import BEINGS
from memoryhub.language.en.vocabulary import content_terms

# "What have I told you about my work?" is a query for "my work".
FRAME = re.compile(
    r"^\W*(?:(?:what|how much) (?:else )?(?:do|did|have|can) (?:you|i) (?:know"
    r"|remember|recall|tell|told"
    r"|say|said)"
    r"(?: you| me)? about|(?:do|can) you (?:know|remember|recall|tell me)"
    r"|tell me(?: about)?"
    r"|remind me(?: of| about)?)\b",
    re.IGNORECASE,
)
ASKING_WORDS = frozenset(
    content_terms(
        "know remember recall tell say anything everything far again else now"
    )
)
# Shared by too many statements to show, alone, that one answers the query.
WEAK_TERMS = ASKING_WORDS | frozenset(
    content_terms(
        "like love prefer preference favorite use thing kind type get go want need "
        "good best new make"
    )
)
ABOUT_WHAT_IS_KNOWN = re.compile(
    r"\b(?:know|remember|recall|told|about me|about myself|who am i)\b", re.IGNORECASE
)
# A count, all that has happened so far, a plural, a habit, or a judgement from all.
SEVERAL = re.compile(
    r"\bhow (?:many|often)\b|\b(?:what|which|where|who)\b.*\b(?:has|have)\b"
    r"|^(?:what|which)(?: \w+){0,3} \w+[^s\W]s (?:does|do|did|is|are|was|were)\b"
    r"|^what (?:are|were|do|does|might)\b|\b(?:both|all (?:the|my))\b"
    r"|^(?:would|list)\b",
    re.IGNORECASE,
)
LONGEST_QUESTION = 300
FIRST_PERSON = re.compile(r"\b(?:i|my|me|we|our)\b", re.IGNORECASE)
ABOUT_SELF = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b")


class EnglishSearch(Search):
    weak_terms = WEAK_TERMS
    weak_topics = frozenset({"preference"})
    name_ending = "['’]s"
    filler_terms = follow_ups.FILLER_TERMS
    goings_on_terms = frozenset(content_terms(periods.GOINGS_ON))
    self_terms = frozenset({"i", "my", "me", "we", "our"})
    listener_terms = frozenset({"you", "your"})
    ambiguous_months = frozenset({"may"})
    being_terms = frozenset(BEINGS)
    matters = Path(__file__).parent / "examples" / "matters.toml"

    def named_days(self, query: str, today: date) -> list[NamedDays]:
        return periods.named_days(query, today)

    def asks_for_several(self, query: str) -> bool:
        return bool(SEVERAL.search(query[:LONGEST_QUESTION]))

    def reliance_of(self, message: str) -> Reliance:
        return follow_ups.reliance_of(message)

    def names_in(self, text: str) -> list[Name]:
        return names.names_in(text)

    def subject_of(self, query: str) -> str:
        return FRAME.sub("", query)

    def asks_for_everything(self, query: str) -> bool:
        if not ABOUT_WHAT_IS_KNOWN.search(query):
            return False
        return set(content_terms(query)) <= ASKING_WORDS

    def is_first_person(self, text: str) -> bool:
        return bool(FIRST_PERSON.search(text))

    def tells_of_self(self, sentence: str) -> bool:
        return bool(ABOUT_SELF.search(sentence))

    def grievance_in(self, sentences: list[str]) -> Grievance:
        return grievances.grievance_in(sentences)

    def as_asked_by_user(self, question: str) -> str:
        return grievances.as_asked_by_user(question)
