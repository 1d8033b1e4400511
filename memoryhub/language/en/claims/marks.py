"""Finds the phrases that say how a statement holds: "now", "also", "might"."""

from enum import StrEnum
from itertools import product

from memoryhub.language.en.claims import lexicon
from memoryhub.language.en.claims.tokens import Token, words_of

LONGEST_MARK = 6
AFTER_OVER = frozenset({"to", "at", "in", "from", "as"})
DATING = frozenset("is are born ends starts begins renews expires falls".split())
# These are marks unless a number follows.
BEFORE_NO_NUMBER = frozenset({"over", "may"})


class Mark(StrEnum):
    """The lists in words.toml say what most of these mean."""

    FILLER = "filler"
    CHANGE = "change"
    INSTEAD = "instead"
    RECENT = "recent"
    LONG_AGO = "long_ago"
    PASSING = "passing"
    TEMPORARY = "temporary"
    EXTRA = "extra"
    UNREAL = "unreal"
    # These come from the verb's form.
    PAST = "past"
    USED_TO = "used_to"
    BEGAN = "began"
    # This comes from the clauses around it.
    HEDGED = "hedged"


def _mark_at(tokens: list[Token], start: int) -> tuple[int, str]:
    first = tokens[start]
    following = tokens[start + 1 : start + 2]
    # "Just Eat" and "May" are names.
    if first.is_name:
        return 0, ""
    # "She left a note".
    if not following and words_of(tokens[start - 1 : start]) in (["a"], ["an"]):
        return 0, ""
    if first.word in BEFORE_NO_NUMBER and following and following[0].is_number:
        return 0, ""
    if first.word == "over" and following and following[0].word not in AFTER_OVER:
        # "Tea over coffee", unlike "moved over to".
        length, marks = lexicon.MARKS.at(words_of(tokens[start : start + 3]), 0)
        return (length, marks[0]) if length > 1 else (0, "")
    if not lexicon.MARKS.may_begin({first.word, first.placeholder}):
        return 0, ""
    window = tokens[start : start + LONGEST_MARK]
    spellings = [dict.fromkeys([token.word, token.placeholder]) for token in window]
    found = [lexicon.MARKS.at(keys, 0) for keys in product(*spellings)]
    length, marks = max(found, key=lambda match: match[0])
    return length, marks[0] if marks else ""


def split_off_marks(tokens: list[Token]) -> tuple[list[Token], dict[Mark, list[str]]]:
    """The other tokens, and the words of each kind of mark."""
    rest: list[Token] = []
    marks: dict[Mark, list[str]] = {}
    position = 0
    while position < len(tokens):
        length, mark = _mark_at(tokens, position)
        is_value = _is_value_of_be(rest, tokens, position + length)
        if length and not (mark == Mark.RECENT and is_value):
            phrase = tokens[position : position + length]
            marks.setdefault(Mark(mark), []).extend(words_of(phrase))
            position += length
        else:
            rest.append(tokens[position])
            position += 1
    return rest, marks


def _is_value_of_be(before: list[Token], tokens: list[Token], end: int) -> bool:
    """Whether a time is what is said, as in "is on Monday" or "born on May 3"."""
    goes_on_with_number = end < len(tokens) and tokens[end].is_number
    return goes_on_with_number or bool(DATING.intersection(words_of(before[-1:])))
