"""The English vocabulary, as the other English modules and the interface use it."""

import re
from collections.abc import Iterable

from memoryhub.language.base import Vocabulary
from memoryhub.language.en import condensing, stemming
from memoryhub.language.en.topics import TOPIC_TERMS


class EnglishVocabulary(Vocabulary):
    stop_words = stemming.STOP_WORDS
    abbreviations = tuple(
        "Mr Mrs Ms Dr Prof St Mt Jr Sr vs e.g i.e a.m p.m approx Ave Apt No".split()
    )
    topic_terms = TOPIC_TERMS

    def stem(self, found: Iterable[str]) -> list[str]:
        return stemming.stem(found)

    def spell_out(self, text: str) -> str:
        text = re.sub(r"\bi've\b", "i have", text)
        return re.sub(r"\bi'm\b", "i am", text)

    def condense_passage(self, text: str) -> str:
        return condensing.condense_passage(text)

    def condense_query(self, text: str) -> str:
        return condensing.condense_query(text)


VOCABULARY = EnglishVocabulary()
content_terms = VOCABULARY.content_terms
topics = VOCABULARY.topics
