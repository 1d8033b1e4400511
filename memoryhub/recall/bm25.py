"""BM25 over one user's texts. A database's own ranking would count other users' words, or none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from memoryhub.language.words import term_code
from memoryhub.text.terms import TermCodes, decode_terms

Scores = NDArray[np.float64]
SATURATION = 1.2
LENGTH_WEIGHT = 0.75
CODE_WIDTH = 9


@dataclass(frozen=True)
class Corpus:
    """Every term of every text in one array, with the number of the text that it is in."""

    codes: TermCodes
    owners: NDArray[np.int32]
    lengths: NDArray[np.int64]

    @classmethod
    def of(cls, encoded: Sequence[str]) -> "Corpus":
        lengths = np.array(
            [(len(terms) + 1) // CODE_WIDTH for terms in encoded], dtype=np.int64
        )
        return cls.joined(decode_terms(" ".join(encoded)), lengths)

    @classmethod
    def joined(cls, codes: TermCodes, lengths: NDArray[np.int64]) -> "Corpus":
        return cls(
            codes, np.repeat(np.arange(len(lengths), dtype=np.int32), lengths), lengths
        )

    def counts(self, terms: Sequence[str]) -> Scores:
        """A row for each term, and a column for each text."""
        counts = np.zeros((len(terms), len(self.lengths)))
        for row, term in zip(counts, terms, strict=True):
            np.add.at(row, self.owners[self.codes == term_code(term)], 1.0)
        return counts

    def holds_any(self, terms: Iterable[str]) -> NDArray[np.bool_]:
        wanted = np.array([term_code(term) for term in terms], dtype=np.uint32)
        return (
            np.bincount(
                self.owners[np.isin(self.codes, wanted)], minlength=len(self.lengths)
            )
            > 0
        )

    @cached_property
    def relative_lengths(self) -> Scores:
        return self.lengths / max(self.lengths.mean(), 1)


def rarity(counts: Scores) -> Scores:
    """A column, with a value for each term."""
    holding = (counts > 0).sum(axis=1, keepdims=True)
    return np.log(1 + (counts.shape[1] - holding + 0.5) / (holding + 0.5))


def weigh(counts: Scores, relative_lengths: Scores | float = 1.0) -> Scores:
    damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * relative_lengths)
    return rarity(counts) * counts * (SATURATION + 1) / (counts + damping)
