"""How English cuts into complaints, and what makes two questions the same."""

import re
from pathlib import Path

from memoryhub.language.asking import Question
from memoryhub.language.base import Trouble
from memoryhub.language.en.stemming import STOP_WORDS, stem
from memoryhub.language.words import words

EXAMPLES = Path(__file__).with_name("examples")

CLAUSE_BREAK = re.compile(
    r"[,;:…—–()]+|\.{2,}|\s-\s|[.!?]+(?=[a-z])"
    r"|\b(?:but|though|although|however|because|and|so)\s+"
    r"(?=(?:i|im|ive|you|u|we|it|its|this|that|now|can|could|please)\b)",
    re.IGNORECASE,
)
# Where a new statement may begin in a message that has no punctuation.
FRESH_START = re.compile(
    r"(?<!\bif)(?<!\bwhen)(?<!\bthat)(?<!\bcan)(?<!\bcould)(?<!\bdo)(?<!\bdid)\s"
    r"(?=(?:i|im|ive|this is|get me|let me|can i|can you|can u|you are|ur)\b)",
    re.IGNORECASE,
)
RUN_ON_WORDS = 12

# What a question is after, however that is put.
WANTED = {
    "price": r"how much|costs?|price",
    "duration": r"how long",
    "number": r"how many",
    "time": r"when|what (?:time|date|day)",
    "place": r"where'?s?",
    "reason": r"why|how come",
    "person": r"who'?s?",
    "way": r"how (?:do|can|to|should|would)|(?:a|any) way to",
}
WANTED_PATTERNS = {name: re.compile(rf"\b(?:{way})\b") for name, way in WANTED.items()}
# The same words then ask for something new each time.
ASKS_FOR_MORE = re.compile(
    r"\b(?:another|else|others?|different|next|continue|go on|(?:me|some|any|one) more"
    r"|more (?:options|please|ideas)|try again|joke|random)\b"
)
# The agent asked first, so saying the request again is no complaint.
CONFIRMS = re.compile(r"\b(?:proceed|go ahead|i confirm)\b")
SWITCHED = re.compile(r"\b(?:turn|switch|check|log|sign|opt)\b.*?\b(on|off|in|out)\b")
# These only frame a question, or press it.
FRAMING = STOP_WORDS | frozenset(
    """
    again yet still already ask asked asking said say tell know wonder wondering whether
    want need like get got give able allowed possible just really actually exactly now
    ok okay yes well hi hello hey thanks thank sorry pls plz u ur
    """.split()
)


class EnglishTrouble(Trouble):
    complaints = EXAMPLES / "complaints"
    replies = EXAMPLES / "replies"

    def clauses_of(self, sentence: str) -> list[str]:
        clauses = []
        for clause in CLAUSE_BREAK.split(sentence):
            clauses.append(clause)
            if len(clause.split()) >= RUN_ON_WORDS:
                clauses += FRESH_START.split(clause)
        return [clause.strip() for clause in clauses if clause.strip()]

    def question_in(self, sentence: str) -> Question | None:
        text = sentence.lower().replace("’", "'")
        if ASKS_FOR_MORE.search(text) or CONFIRMS.search(text):
            return None
        wanted = set(SWITCHED.findall(text))
        for name, pattern in WANTED_PATTERNS.items():
            text, count = pattern.subn(" ", text)
            if count:
                wanted.add(name)
        own = [word for word in words(text) if word not in FRAMING]
        return Question(frozenset(stem(own)), frozenset(wanted))
