import random
from collections import Counter

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memoryhub.conversations.models import Session
from memoryhub.core.querying.narrowing import Narrowed
from memoryhub.grading import sampling
from tests.grading.desk import add_sessions

DRAWS = 300


@pytest.fixture
def gappy(project):
    """Ten rows: five side by side, and five that each follow a gap."""
    pks = [session.pk for session in add_sessions(project, 60)]
    return pks[:5] + pks[19::10]


@pytest.mark.parametrize(
    ("short_list", "tries", "rounds"),
    [(100, 20, 3), (2, 20, 3), (2, 4, 2)],
    ids=["read whole", "by random numbers", "by numbers that often run out"],
)
def test_every_row_has_the_same_chance(gappy, monkeypatch, short_list, tries, rounds):
    monkeypatch.setattr(sampling, "SHORT_LIST", short_list)
    monkeypatch.setattr(sampling, "TRIES_PER_ROUND", tries)
    monkeypatch.setattr(sampling, "MOST_ROUNDS", rounds)
    rows, chance = Narrowed(Session.objects.filter(pk__in=gappy)), random.Random(1)
    seen = Counter()
    for _ in range(DRAWS):
        drawn = sampling.draw(rows, 2, chance)
        assert len(set(drawn)) == 2
        seen.update(drawn)

    assert set(seen) == set(gappy)
    expected = DRAWS * 2 / len(gappy)
    chi_squared = sum((count - expected) ** 2 / expected for count in seen.values())
    # A fair draw exceeds this once in a thousand times.
    assert chi_squared < 27.9


def test_a_long_list_is_never_read_whole(project, monkeypatch):
    monkeypatch.setattr(sampling, "SHORT_LIST", 10)
    add_sessions(project, 50)
    with CaptureQueriesContext(connection) as queries:
        assert (
            len(sampling.draw(Narrowed(project.sessions.all()), 5, random.Random(1)))
            == 5
        )
    assert all("LIMIT" in one["sql"] or " IN (" in one["sql"] for one in queries)


def test_a_list_that_is_too_short_is_drawn_whole(gappy):
    rows = Narrowed(Session.objects.filter(pk__in=gappy))
    assert sorted(sampling.draw(rows, 11, random.Random(1))) == gappy
