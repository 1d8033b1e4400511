"""Floors under the quality of learning, on a sample of the everyday cases."""

import pytest

from benchmarks.everyday import FOLDER, missed, read_cases, try_kind

# For each kind: how many of its first cases are tried, and how many must be right with
# the embedding model and without one.
FLOORS = {
    "lasting": (30, 26, 24),
    "passing": (30, 27, 26),
    "answer": (10, 8, 7),
    "change": (12, 9, 8),
    "unchanged": (12, 12, 12),
}


@pytest.mark.sqlite
@pytest.mark.slow
@pytest.mark.parametrize("kind", FLOORS)
@pytest.mark.parametrize("with_embeddings", [True, False])
def test_everyday_messages_reach_their_floor(api, settings, kind, with_embeddings):
    count, floor, floor_by_words = FLOORS[kind]
    if not with_embeddings:
        settings.MEMORYHUB_EMBEDDING_MODEL = "none"
        floor = floor_by_words
    cases = read_cases(FOLDER / "development.jsonl")
    first = [case for case in cases if case["kind"] == kind][:count]
    misses = missed(try_kind(api, kind, first))
    assert count - len(misses) >= floor, "\n".join(map(str, misses))
