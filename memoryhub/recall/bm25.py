"""BM25 over one user's texts.

A database's own ranking would count other users' words, or none.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memoryhub.language.words import term_code
from memoryhub.text.terms import TermCodes, decode_terms

Scores = NDArray[np.float64]
Mask = NDArray[np.bool_]
SATURATION = 1.2
LENGTH_WEIGHT = 0.75
# An encoded term is eight hex digits and a space.
CODE_WIDTH = 9


@dataclass(frozen=True)
class Corpus:
    """The terms of many texts, as arrays."""

    # Every term of every text, one text after another.
    codes: TermCodes
    # For each of those terms, the number of the text that it is in.
    owners: NDArray[np.int32]
    # For each text, how many terms it has.
    lengths: NDArray[np.int64]

    @classmethod
    def of(cls, encoded: Sequence[str]) -> "Corpus":
        """Builds a corpus from each text's stored terms."""
        lengths = [(len(terms) + 1) // CODE_WIDTH for terms in encoded]
        codes = decode_terms(" ".join(encoded))
        return cls.joined(codes, np.array(lengths, dtype=np.int64))

    @classmethod
    def joined(cls, codes: TermCodes, lengths: NDArray[np.int64]) -> "Corpus":
        text_numbers = np.arange(len(lengths), dtype=np.int32)
        return cls(codes, np.repeat(text_numbers, lengths), lengths)

    def extended(self, kept: Mask, new: "Corpus") -> "Corpus":
        """The texts that are kept, and then the new ones."""
        return self.joined(
            np.concatenate([self.codes[kept[self.owners]], new.codes]),
            np.concatenate([self.lengths[kept], new.lengths]),
        )

    def counts(self, terms: Sequence[str]) -> Scores:
        """How often each term (a row) occurs in each text (a column)."""
        counts = np.zeros((len(terms), len(self.lengths)))
        for row, term in zip(counts, terms, strict=True):
            np.add.at(row, self.owners[self.codes == term_code(term)], 1.0)
        return counts

    def holds_any(self, terms: Iterable[str]) -> NDArray[np.bool_]:
        """Which texts hold at least one of the terms."""
        wanted = np.array([term_code(term) for term in terms], dtype=np.uint32)
        holders = self.owners[np.isin(self.codes, wanted)]
        return np.bincount(holders, minlength=len(self.lengths)) > 0

    @cached_property
    def relative_lengths(self) -> Scores:
        return self.lengths / max(self.lengths.mean(), 1)


def rarity(counts: Scores) -> Scores:
    """The inverse document frequency of each term, as a column."""
    holding = (counts > 0).sum(axis=1, keepdims=True)
    lacking = counts.shape[1] - holding
    return np.log(1 + (lacking + 0.5) / (holding + 0.5))


def weigh(counts: Scores, relative_lengths: Scores | float = 1.0) -> Scores:
    """Each term's BM25 score in each text."""
    damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * relative_lengths)
    return rarity(counts) * counts * (SATURATION + 1) / (counts + damping)
