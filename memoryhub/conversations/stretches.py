"""Cuts a text into passages, and finds the search terms and the traits of each."""

import re
from enum import IntFlag
from typing import NamedTuple

from memoryhub.language.registry import current_language
from memoryhub.text.sentences import passage_spans
from memoryhub.text.terms import encode_terms, index_terms

# A note in brackets, such as an attachment's caption, may follow the question.
FINAL_QUESTION = re.compile(r"[?？]\s*(?:\[[^\[\]]*\]\s*)?$")
# A capital inside a sentence, but not one that addresses someone: "Thanks, Ann".
NAME = re.compile(r"\b[a-z]+ [\"“]?[A-Z][a-z]")
# Many times quicker to look for, since it starts with a fixed character.
END_OF_NAME = re.compile(r" (?=[\"“A-Z])(?<=[a-z] )")
# With these limits, a `Glossary` takes about 8 MB.
MOST_WORDS = 50_000
LONGEST_AVERAGE = 20


class Trait(IntFlag):
    """What ranking wants to know of a passage. The values are stored."""

    ASKS = 1
    ENDS_ASKING = 2
    TELLS_TIME = 4
    FIRST_PERSON = 8
    NAMES = 16


class Stretch(NamedTuple):
    """The fields of a passage that follow from its text alone."""

    start: int
    end: int
    terms: str
    traits: int


def _has_name(text: str) -> bool:
    end = END_OF_NAME.search(text)
    return bool(end and NAME.search(text, text.rfind(" ", 0, end.start()) + 1))


def _traits(text: str, tells_time: bool, is_first_person: bool) -> int:
    found = []
    if "?" in text or "？" in text:
        found.append(Trait.ASKS)
        if FINAL_QUESTION.search(text):
            found.append(Trait.ENDS_ASKING)
    if tells_time:
        found.append(Trait.TELLS_TIME)
    if is_first_person:
        found.append(Trait.FIRST_PERSON)
    if _has_name(text):
        found.append(Trait.NAMES)
    return sum(found)


def _analyse(passage: str) -> tuple[str, int]:
    language = current_language()
    tells_time = language.dates.tells_time(passage)
    is_first_person = language.search.is_first_person(passage)
    terms = encode_terms(index_terms(passage))
    return terms, _traits(passage, tells_time, is_first_person)


class Glossary(dict[str, str]):
    """The encoded terms of each word that has been met, as split at spaces.

    With it, many texts are analysed several times faster. It holds users' words, so
    it lasts only as long as one import.
    """

    def __init__(self) -> None:
        self._language = current_language()
        self._of_time: set[str] = set()
        self._first_person: set[str] = set()

    def __missing__(self, word: str) -> str:
        if self._language.dates.may_tell_time(word):
            self._of_time.add(word)
        if self._language.search.is_first_person(word):
            self._first_person.add(word)
        self[word] = terms = encode_terms(index_terms(word))
        return terms

    def analyse(self, passage: str) -> tuple[str, int]:
        words = passage.split()
        # Such as Chinese, or data: its long runs would never be met again.
        if len(passage) > LONGEST_AVERAGE * len(words):
            return _analyse(passage)
        if len(self) > MOST_WORDS:
            for remembered in (self, self._of_time, self._first_person):
                remembered.clear()
        terms = " ".join(filter(None, map(self.__getitem__, words)))
        tells_time = False
        if not self._of_time.isdisjoint(words):
            tells_time = self._language.dates.tells_time(passage)
        is_first_person = not self._first_person.isdisjoint(words)
        return terms, _traits(passage, tells_time, is_first_person)


def stretches_of(text: str, glossary: Glossary | None = None) -> list[Stretch]:
    analyse = _analyse if glossary is None else glossary.analyse
    return [
        Stretch(start, end, *analyse(text[start:end]))
        for start, end in passage_spans(text)
    ]
