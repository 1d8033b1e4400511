"""How facts are stated, changed and taken back in English."""

import re
from datetime import date
from pathlib import Path

from memoryhub.language.base import Facts
from memoryhub.language.candidates import Candidate
from memoryhub.language.en import lasting
from memoryhub.language.en.claims import asking, hedges, lexicon, reading
from memoryhub.language.en.commands import forget, permission, targets
from memoryhub.language.en.extractor import messages, quoting
from memoryhub.language.en.vocabulary import content_terms, topics
from memoryhub.language.meanings import Claim, Reading, Target
from memoryhub.language.verdicts import Judge

SLOT_TOPICS = {
    "name": "identity",
    "nickname": "identity",
    "age": "identity",
    "home": "location",
    "employer": "work",
}
FRAMING = frozenset(
    content_terms(
        "user named called currently now own also recently years old live work job "
        "employer like love enjoy prefer favorite name pet diet"
    )
)
SOMEONE_ELSE = re.compile(
    r"(?:my|our) (?:\w+ )??(\w+)(?:'s \w+)? (?:is|has|was|had|\w+s|\w+ed)\b",
    re.IGNORECASE,
)
OTHER_PEOPLE = frozenset(
    content_terms(
        "friend colleague coworker boss manager neighbor roommate client teacher doctor"
    )
)


class EnglishFacts(Facts):
    examples = Path(__file__).with_name("examples") / "clauses"
    remember_word = "remember"
    slot_topics = SLOT_TOPICS
    sort_examples = lexicon.SORT_EXAMPLES
    framing_terms = FRAMING

    def extract(
        self, sentences: list[str], judge: Judge, turn_before: list[str]
    ) -> list[Candidate]:
        return messages.extract(sentences, judge, turn_before)

    def claim_of(self, statement: str) -> Claim:
        return reading.main_claim(statement)

    def read(self, statement: str) -> Reading:
        return reading.read(statement)

    def is_hedged(self, statement: str, message: str) -> bool:
        return hedges.is_hedged_in(statement, message)

    def as_meant(self, statement: str, message: str) -> str:
        return hedges.as_meant_in(statement, message)

    def is_about_another(self, asked: str, statement: str) -> bool:
        return asking.is_about_another(asked, statement)

    def makes_exception(self, sentences: list[str]) -> bool:
        return any(map(forget.has_exception, sentences))

    def last_day(
        self, statement: str, said_on: date, *, is_temporary: bool
    ) -> date | None:
        try:
            return lasting.last_day(statement, said_on, is_temporary=is_temporary)
        except (ValueError, OverflowError):
            # The words name a day that the calendar doesn't have.
            return None

    def target_of(self, order: str) -> Target:
        return targets.target_of(order)

    def permits_forgetting(self, sentences: list[str]) -> bool:
        return permission.permits_forgetting(sentences)

    def split_off_quoted(self, text: str) -> tuple[str, list[str]]:
        return quoting.split_off_quoted(text)

    def is_about_someone_else(self, clause: str, fact_terms: set[str]) -> bool:
        subject = SOMEONE_ELSE.match(clause)
        if subject is None:
            return False
        subject_terms = set(content_terms(subject[1]))
        if subject_terms <= fact_terms:
            return False
        is_of_the_household = {"family", "pets"}.intersection(topics(subject[1]))
        return bool(subject_terms & OTHER_PEOPLE or is_of_the_household)
