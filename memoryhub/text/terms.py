"""Turns text into search terms, the same way for every database."""

import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from memoryhub.language.registry import current_language
from memoryhub.language.words import term_code, words

TermCodes = NDArray[np.uint32]

LONGEST_PHRASE = 24


def stem(found: Iterable[str]) -> list[str]:
    return current_language().vocabulary.stem(found)


def index_terms(text: str) -> list[str]:
    """Every term of the text, in order: what it can be found by."""
    return stem(words(text, single_characters=True))


def content_terms(text: str) -> list[str]:
    """The text's terms without stop words, each once."""
    return current_language().vocabulary.content_terms(text)


def query_terms(text: str) -> list[str]:
    """The terms to search for. Stop words count only if there is nothing else."""
    return content_terms(text) or list(dict.fromkeys(stem(words(text))))


def encode_terms(terms: Iterable[str]) -> str:
    """Terms as fixed-width codes, which both a text index and NumPy can read."""
    return " ".join(f"{term_code(term):08x}" for term in terms)


def encode_phrase(text: str) -> str:
    """Encodes a phrase that staff search for, for a database's text index."""
    terms = stem(words(text))
    return encode_terms(terms[:LONGEST_PHRASE])


def decode_terms(encoded: str) -> TermCodes:
    return np.frombuffer(bytes.fromhex(encoded), dtype=">u4").astype(np.uint32)


def canonical(text: str) -> str:
    """A form that is equal for two spellings of one statement.

    Signs and symbols count: "-5" is not "5".
    """
    folded = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    spelled_out = current_language().vocabulary.spell_out(folded)
    return " ".join(spelled_out.split()).rstrip(".!。 ") or spelled_out
