"""Judges texts on an absolute scale, since a ranking has a best even if none fits.

Each argument has a value for each text. `similarity` is the cosine to the query, or
NaN where there is no vector. `coverage` is the share of the query's telling terms that
the text holds. `on_topic` says whether the two have a topic in common.
"""

from collections.abc import Collection, Sequence

import numpy as np
from django.conf import settings
from numpy.typing import ArrayLike, NDArray

from memoryhub.recall.queries.query import Query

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
# A day that fits makes up this much of what a text's evidence lacks.
DATE_WEIGHT = 0.25


def term_shares(
    query: Query, terms: Sequence[str], telling: Collection[str]
) -> NDArray[np.float64]:
    """What each term (a column) adds to the coverage of each thing that is asked.

    The first row is for the query's own `telling` terms, and the others are for the
    earlier turns. A text's coverage is that of its best row.
    """
    rows = [[(term in telling) / max(len(telling), 1) for term in terms]]
    for turn in query.earlier:
        if turn.decides:
            share = turn.weight / max(len(turn.terms), 1)
            rows.append([share * (term in turn.terms) for term in terms])
    return np.array(rows)


def is_near(similarity: ArrayLike) -> NDArray[np.bool_]:
    """Which texts one shared word would make relevant."""
    close = np.asarray(similarity, dtype=float)
    bar = settings.MEMORYHUB_MIN_SIMILARITY
    return np.isnan(close) | (close >= bar - WORD_ALLOWANCE)


def is_relevant(
    similarity: ArrayLike, coverage: ArrayLike, on_topic: ArrayLike = False
) -> NDArray[np.bool_]:
    """Which texts have anything to do with the query."""
    bar = settings.MEMORYHUB_MIN_SIMILARITY
    close = np.asarray(similarity, dtype=float)
    shared = np.asarray(coverage, dtype=float)
    has_no_vector = np.isnan(close)
    by_word = (shared > 0) & is_near(close)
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


def with_date(fit: NDArray[np.float64], day_fit: ArrayLike) -> NDArray[np.float64]:
    """The evidence of texts, raised by how well their days fit the query's."""
    return fit + DATE_WEIGHT * np.asarray(day_fit) * (1 - fit)
