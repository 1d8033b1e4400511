"""Splits a statement into words, with one spelling for those that mean the same."""

import re
from typing import NamedTuple

from memoryhub.language.en.claims import lexicon
from memoryhub.language.en.dates import MONTHS, NUMBERS, WEEKDAYS
from memoryhub.language.en.stemming import stem
from memoryhub.language.words import fold

TOKEN = re.compile(
    r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"
    r"|\b[A-Za-z][\w-]{0,62}\.(?:com|org|net|io|ai|dev|app|co(?:\.uk)?)\b"
    r"|(?:(?<![\w.])[-+])?\d+(?:[.,:/-]\d+)*(?:(?:st|nd|rd|th)\b)?"
    r"|'s\b|[^\W\d_]+(?:\+\+|#)?|(?<= )-(?= )|[^\w\s'\"“”-]"
)
CONTRACTIONS = [
    (re.compile(pattern, re.IGNORECASE), spelled_out)
    for pattern, spelled_out in [
        (r"\b(?:can'?t|cannot)\b", "can not"),
        (r"\bwon'?t\b", "will not"),
        (r"\b(do|does|did|is|are|was|were|have|has|had|would|could)n'?t\b", r"\1 not"),
        (r"\bi'?m\b", "I am"),
        (r"\bive\b", "I have"),
        (r"'ve\b", " have"),
        (r"'re\b", " are"),
        (r"'ll\b", " will"),
        (r"'d\b", " would"),
        (r"\b(it|that|he|she|what|who|where|when)'s\b", r"\1 is"),
        (r"(?<=s)'(?= )", "'s"),
        (r"^(?:the )?user(?:'s)\b", "my"),
        (r"^(?:the )?user\b", "I"),
        (r"\b(dr|mr|mrs|ms|st|prof)\.", r"\1"),
    ]
]
DIGITS = {word: str(number) for number, word in enumerate(NUMBERS, 1)}
SPANS = frozenset("day days week weeks month months year years".split())
NUMBER = re.compile(r"[-+]?\d[\d.,:/-]*")
YEAR = re.compile(r"(?:19|20)\d\d")
ORDINAL_ENDING = re.compile(r"(?<=\d)(?:st|nd|rd|th)$")


class Token(NamedTuple):
    word: str
    term: str
    # It has a capital that its place in the sentence doesn't explain.
    is_name: bool = False

    @property
    def is_number(self) -> bool:
        return bool(NUMBER.fullmatch(self.word))

    @property
    def is_day(self) -> bool:
        return self.word.removesuffix("s") in WEEKDAYS or self.word in MONTHS

    @property
    def placeholder(self) -> str:
        """What stands for this word in a phrase of the lists."""
        if self.word in SPANS:
            return "SPAN"
        if self.word in WEEKDAYS:
            return "WEEKDAY"
        if self.word in MONTHS:
            return "MONTH"
        if YEAR.fullmatch(self.word):
            return "YEAR"
        if self.is_number:
            return "NUMBER"
        return self.word


def token_for(word: str) -> Token:
    return Token(word, stem([word])[0])


def words_of(tokens: list[Token]) -> list[str]:
    return [token.word for token in tokens]


def terms_of(tokens: list[Token]) -> list[str]:
    return [token.term for token in tokens]


def _reworded(words: list[tuple[str, bool]]) -> list[tuple[str, bool]]:
    keys = [word for word, _ in words]
    result: list[tuple[str, bool]] = []
    position = 0
    while position < len(words):
        length, rewordings = lexicon.REWORDINGS.at(keys, position)
        word, is_name = words[position]
        if length:
            result += [(part, is_name and position > 0) for part in rewordings[0]]
        else:
            same = lexicon.SAME_WORDS.get(word) or DIGITS.get(word) or word
            result += [(part, is_name) for part in same.split()]
        position += length or 1
    return result


def tokenize(statement: str) -> list[Token]:
    text = " ".join(statement.replace("’", "'").split()).rstrip(".!。 ")
    if text.isupper():
        text = text.lower()
    for pattern, spelled_out in CONTRACTIONS:
        text = pattern.sub(spelled_out, text)
    words = []
    begins_sentence = True
    for written in TOKEN.findall(text):
        telling = written[1:] if begins_sentence else written
        has_capital = telling != telling.lower() and written != "I"
        word = ORDINAL_ENDING.sub("", fold(written))
        words.append(
            (word if has_capital else lexicon.TYPOS.get(word, word), has_capital)
        )
        begins_sentence = written in ".!?"
    words = _reworded(words)
    terms = stem(word for word, _ in words)
    return [
        Token(word, term, is_name)
        for (word, is_name), term in zip(words, terms, strict=True)
    ]
