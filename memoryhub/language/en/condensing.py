"""Shortens English text for a local embedding model, whose time goes by the token."""

import re

from memoryhub.language.en.stemming import STOP_WORDS

POSSESSIVE = re.compile(r"['’]s$")
PUNCTUATION = ".,;:!?()[]\"'“”‘’*_-–—…"
SHORT_PASSAGE = 8
# In lower case only: "vitamin A" keeps its letter.
QUESTION_GRAMMAR = re.compile(
    r"(?<!\S)(?:the|an?|did|does|do|is|are|was|were|has|have) |[?.]$"
)


def condense_passage(text: str) -> str:
    """Drops stop words and punctuation, which are half of what people say.

    A short passage stays whole.
    """
    pieces = text.split()
    if len(pieces) <= SHORT_PASSAGE:
        return text
    kept = []
    for piece in pieces:
        word = POSSESSIVE.sub("", piece.strip(PUNCTUATION))
        if word and not STOP_WORDS.issuperset(re.split("['’]", word.lower())):
            kept.append(word)
    return " ".join(kept) or text


def condense_query(text: str) -> str:
    """Drops only articles and auxiliaries: "where" and "my" say what is wanted."""
    return QUESTION_GRAMMAR.sub("", text) or text
