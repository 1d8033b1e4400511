"""The word n-grams by which a text is judged, with or without its vector."""

import re
from collections.abc import Mapping

from memoryhub.language.registry import current_language
from memoryhub.language.words import words

# Begins the feature of a single word.
WORD = "w:"
# Counted for each word that the examples hold at most once.
RARE_WORD = "rare"
LONGEST_READ = 1200
APOSTROPHE = re.compile("['’]")
NUMBER = re.compile(r"\d+")
NAME_INSIDE = re.compile(r"[a-z,] [A-Z][a-z]")
# "Any pets? A cat" is a question with its answer.
ANSWERED = re.compile(r"(?P<question>.+[?？])\s+(?P<answer>.*\w.*)", re.DOTALL)
STEM = 5
ENDING = 3
# A word of a class is paired with this many of the next such words.
CLASS_REACH = 3

# The class of each word that has one: "furious" and "livid" may both be "angry".
WordClasses = Mapping[str, str]


def _tokens(text: str) -> list[str]:
    # People leave apostrophes out, and one number is as good as another.
    return words(NUMBER.sub("0", APOSTROPHE.sub("", text)))


def _runs(tokens: list[str], length: int) -> list[str]:
    marked = ["^", *tokens, "$"]
    starts = range(len(marked) - length + 1)
    return [" ".join(marked[start : start + length]) for start in starts]


def _outline(tokens: list[str]) -> list[str]:
    """The grammar without the subject matter: "i moved to leeds" is "i _ to _"."""
    stop_words = current_language().vocabulary.stop_words
    outline: list[str] = []
    for token in tokens:
        if token in stop_words or token == "0":
            outline.append(token)
        elif outline[-1:] != ["_"]:
            outline.append("_")
    return outline


def _of_words(tokens: list[str]) -> list[str]:
    found = [WORD + token for token in tokens]
    for token in tokens:
        # Parts stand in for a word that is new or misspelt.
        if len(token) > STEM:
            found.append(f"stem:{token[:STEM]}")
        if len(token) > ENDING + 1:
            found.append(f"ending:{token[-ENDING:]}")
        if not token.isascii():
            found.append(f"script:{ord(max(token)) >> 8}")
    return found


def _of_phrasing(text: str, tokens: list[str]) -> list[str]:
    found = _runs(tokens, 2) + _runs(tokens, 3)
    found += [f"outline:{run}" for run in _runs(_outline(tokens), 3)]
    found += [f"early:{token}" for token in tokens[:4]]
    found.append(f"length:{len(tokens).bit_length()}")
    if NAME_INSIDE.search(text):
        found.append("name")
    return found


def _of_classes(tokens: list[str], classes: WordClasses) -> list[str]:
    names = [classes[token] for token in tokens if token in classes]
    found = [f"class:{name}" for name in names]
    for place, name in enumerate(names, start=1):
        found += [
            f"class:{name}>{later}" for later in names[place : place + CLASS_REACH]
        ]
    general = [f"<{classes[token]}>" if token in classes else token for token in tokens]
    return found + [run for run in _runs(general, 2) if "<" in run]


def features_of(text: str, classes: WordClasses | None = None) -> list[str]:
    """Each of the text's features, once."""
    text = text[:LONGEST_READ]
    tokens = _tokens(text)
    found = _of_words(tokens)
    if pair := ANSWERED.fullmatch(text):
        # "No" or "do you" means one thing in an exchange, and another alone.
        for part, said in pair.groupdict().items():
            own = _tokens(said)
            found += [f"{part}:{run}" for run in [*own, *_runs(own, 2)]]
        found.append("answered")
    else:
        found += _of_phrasing(text, tokens)
    if classes:
        found += _of_classes(tokens, classes)
    return list(dict.fromkeys(found))
