"""Judges texts on an absolute scale, since a ranking has a best even if none fits.

Each argument has a value for each text. `similarity` is the cosine to the query, or
NaN where there is no vector. `coverage` is the share of the query's telling terms that
the text holds. `on_topic` says whether the two have a topic in common.
"""

import numpy as np
from django.conf import settings
from numpy.typing import ArrayLike, NDArray

# How far a shared word, or a shared topic, lowers the similarity that is needed.
WORD_ALLOWANCE = 0.15
TOPIC_ALLOWANCE = 0.18
# With this coverage, no similarity is needed.
ENOUGH_COVERAGE = 0.5

MEANING_WEIGHT = 0.6
COVERAGE_WEIGHT = 0.27
TOPIC_WEIGHT = 0.1
# The similarity assumed of a text that has every term, but no vector.
ASSUMED_SIMILARITY = 0.6


def is_relevant(
    similarity: ArrayLike, coverage: ArrayLike, on_topic: ArrayLike = False
) -> NDArray[np.bool_]:
    """Which texts have anything to do with the query."""
    bar = settings.MEMORYHUB_MIN_SIMILARITY
    close = np.asarray(similarity, dtype=float)
    shared = np.asarray(coverage, dtype=float)
    has_no_vector = np.isnan(close)
    by_word = (shared > 0) & (has_no_vector | (close >= bar - WORD_ALLOWANCE))
    by_topic = np.asarray(on_topic) & (has_no_vector | (close >= bar - TOPIC_ALLOWANCE))
    return (close >= bar) | (shared >= ENOUGH_COVERAGE) | by_word | by_topic


def evidence(
    similarity: ArrayLike, coverage: ArrayLike, on_topic: ArrayLike = False
) -> NDArray[np.float64]:
    """How well each text fits, from 0 to 1, on one scale for memories and messages."""
    close = np.asarray(similarity, dtype=float)
    shared = np.asarray(coverage, dtype=float)
    assumed = ASSUMED_SIMILARITY * shared
    meaning = np.where(np.isnan(close), assumed, np.clip(close, 0, 1))
    return (
        MEANING_WEIGHT * meaning
        + COVERAGE_WEIGHT * shared
        + TOPIC_WEIGHT * np.asarray(on_topic)
    )
