"""How facts are stated, changed and taken back in English."""

import re
from pathlib import Path

from memoryhub.language.base import Facts
from memoryhub.language.candidates import Candidate
from memoryhub.language.en import claims
from memoryhub.language.en.commands import permission, targets
from memoryhub.language.en.extractor import messages, quoting
from memoryhub.language.en.vocabulary import content_terms, topics
from memoryhub.language.meanings import Claim, Target
from memoryhub.language.verdicts import Judge

SLOT_TOPICS = {
    "name": "identity",
    "nickname": "identity",
    "age": "identity",
    "home": "location",
    "employer": "work",
}
# Words that only say which slot is meant.
SLOT_WORDS = frozenset(
    content_terms(
        "user name live based work job employer favorite " + " ".join(claims.FILLERS)
    )
)
NUMBER_WORD = re.compile(
    r"^(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelv|twice|onc)$"
)
GIVES_UP = re.compile(
    r"\b(?:sold|switched|quit|replaced|traded|gave (?:away|up)|got rid|no longer)\b",
    re.IGNORECASE,
)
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
    slot_terms = SLOT_WORDS
    framing_terms = FRAMING

    def extract(
        self, sentences: list[str], judge: Judge, turn_before: list[str]
    ) -> list[Candidate]:
        return messages.extract(sentences, judge, turn_before)

    def claim_of(self, statement: str) -> Claim:
        return claims.claim_of(statement)

    def target_of(self, order: str) -> Target:
        return targets.target_of(order)

    def permits_forgetting(self, sentences: list[str]) -> bool:
        return permission.permits_forgetting(sentences)

    def split_off_quoted(self, text: str) -> tuple[str, list[str]]:
        return quoting.split_off_quoted(text)

    def gives_up(self, statement: str) -> bool:
        return bool(GIVES_UP.search(statement))

    def is_number_word(self, term: str) -> bool:
        return bool(NUMBER_WORD.search(term))

    def is_about_someone_else(self, clause: str, fact_terms: set[str]) -> bool:
        subject = SOMEONE_ELSE.match(clause)
        if subject is None:
            return False
        subject_terms = set(content_terms(subject[1]))
        if subject_terms <= fact_terms:
            return False
        is_of_the_household = {"family", "pets"}.intersection(topics(subject[1]))
        return bool(subject_terms & OTHER_PEOPLE or is_of_the_household)
