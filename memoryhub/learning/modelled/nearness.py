"""How near a fact is to what was said, in words and in meaning, in any language."""

import re
from collections.abc import Collection

from memoryhub.language.words import UNSPACED
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.text.terms import content_terms, index_terms

# Both were chosen on the "tuning" rows of tests/learning/extractions.tsv.
LEAST_SHARE = 0.2
LEAST_MARGIN = 0.3
# Short words are mostly grammar, so a term counts by its length, up to this.
FULL_WEIGHT = 7
# Two forms of one word begin alike for at least, and need to for at most, this long.
SHORTEST_ROOT = 3
LONGEST_ROOT = 5
IS_UNSPACED = re.compile(f"[{UNSPACED}]")
HAN = re.compile("[\u3400-\u9fff]")
HIRAGANA = re.compile("[\u3040-\u309f]+")
KOREAN_WORD = re.compile("([\uac00-\ud7af]{2})[\uac00-\ud7af]+")
JOINS_PREFIXES = re.compile("[\u05d0-\u05ea\u0620-\u064a]")
# Every fact is in the first person, so sharing its opening pronoun shows nothing.
OPENING_PRONOUN = re.compile(r"\A(?:[^\W\d]{1,3} |[我私][的はの]?)(?=\w)")


def _weight(term: str) -> int:
    if any(character.isdigit() for character in term):
        return FULL_WEIGHT
    return min(len(term), FULL_WEIGHT)


def _are_forms_of_one_word(ours: str, theirs: str) -> bool:
    shorter, longer = sorted((ours, theirs), key=len)
    if not shorter.isalpha():
        return False
    root = min(max(len(shorter) - 1, SHORTEST_ROOT), LONGEST_ROOT)
    if shorter.isascii():
        # Three of 26 letters are too often alike by chance.
        root = max(root, SHORTEST_ROOT + 1)
    if len(shorter) >= root and shorter[:root] == longer[:root]:
        return True
    if len(shorter) <= SHORTEST_ROOT:
        return False
    # Hebrew and Arabic join a preposition to the word as one letter.
    if len(shorter) >= LONGEST_ROOT and JOINS_PREFIXES.match(shorter):
        return shorter[1:] in longer
    # As a part of a compound.
    return shorter in longer


def telling_terms(text: str) -> list[str]:
    """The text's terms, without the endings that Japanese and Korean spell out."""
    stems = KOREAN_WORD.sub(r"\1", text)
    terms = content_terms(stems)
    return [term for term in terms if not HIRAGANA.fullmatch(term)] or terms


class Wording:
    """The terms of a text, for asking how much of a fact it holds."""

    def __init__(self, *texts: str) -> None:
        self._terms = set(index_terms("\n".join(texts)))

    def credit(self, term: str) -> float:
        """1 if the text has a form of the term, and less for a part of it."""
        if term in self._terms:
            return 1
        if IS_UNSPACED.match(term):
            # The term is a pair of characters, and each Han one has a meaning.
            return len(self._terms.intersection(HAN.findall(term))) / len(term)
        return any(_are_forms_of_one_word(term, theirs) for theirs in self._terms)

    def share_of(self, terms: Collection[str]) -> float:
        """How much of the terms the text holds, from 0 to 1."""
        total = sum(map(_weight, terms))
        held = sum(_weight(term) * self.credit(term) for term in terms)
        return held / max(total, 1)


def is_near_in_words(fact: str, quote: str, said: str, background: str) -> bool:
    """`said` is the quote's sentence and question.

    The fact may take words from the `background`, to name what "he" or "it" meant.
    They count neither for it nor against it.
    """
    terms = telling_terms(OPENING_PRONOUN.sub("", fact))
    known = Wording(background)
    news = [term for term in terms if known.credit(term) < 1]
    wording = Wording(said)
    if max(wording.share_of(terms), wording.share_of(news)) >= LEAST_SHARE:
        return True
    # A short answer, such as "M", is whole in the fact that spells it out.
    return Wording(fact).share_of(content_terms(quote) or index_terms(quote)) == 1


def is_near_in_meaning(fact: str, said: str) -> bool:
    """False where no embedding model can tell.

    A model finds any two texts alike in a script that it doesn't know. So the fact must
    be nearer to what was said than to the same letters backwards.
    """
    vectors = embedder().embed([fact, said, said[::-1]])
    if vectors is None:
        return False
    of_fact, of_said, of_nonsense = vectors
    return float(of_fact @ of_said - of_fact @ of_nonsense) >= LEAST_MARGIN
