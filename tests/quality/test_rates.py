import random
from collections import Counter
from math import comb

import pytest

from memoryhub.quality.comparing import MEASURES, Verdict, compare_versions
from memoryhub.quality.rates import Rate, chance_of_gap
from memoryhub.quality.report import Figures, Scope


def version(number, conversations, agent="shop", **counts):
    scope = Scope(agent=agent, version=number)
    return Figures(scope, Counter(conversations=conversations, **counts))


def verdict(before, after):
    (comparison,) = compare_versions([before, after])
    return comparison.verdict


@pytest.mark.parametrize(
    ("rate", "interval"),
    [
        (Rate(2, 10), (0.057, 0.510)),
        (Rate(0, 35), (0, 0.099)),
        (Rate(35, 35), (0.901, 1)),
        (Rate(0, 0), (0, 1)),
    ],
)
def test_the_interval_is_wilsons(rate, interval):
    assert rate.interval == pytest.approx(interval, abs=0.001)


def test_the_chance_of_a_gap_is_twice_the_hypergeometric_tail():
    tail = sum(comb(12, k) * comb(15, 9 - k) for k in range(7, 10)) / comb(27, 9)
    assert chance_of_gap(Rate(2, 15), Rate(7, 12)) == pytest.approx(2 * tail)


def test_many_more_refusals_are_worse():
    assert verdict(version(1, 35), version(2, 35, refused=16)) == Verdict.WORSE


def test_two_of_ten_is_no_trend():
    assert verdict(version(1, 10), version(2, 10, refused=2)) == Verdict.TOO_FEW


def test_a_small_gap_among_many_is_no_clear_difference():
    before, after = version(1, 500, refused=20), version(2, 500, refused=26)
    assert verdict(before, after) == Verdict.NO_CLEAR_DIFFERENCE


def test_a_higher_pass_rate_is_better():
    before = version(1, 99, graded=40, passed=15)
    assert verdict(before, version(2, 99, graded=40, passed=38)) == Verdict.BETTER


def test_gains_beside_losses_are_mixed():
    before, after = version(1, 99, forgot=30), version(2, 99, refused=30)
    assert verdict(before, after) == Verdict.MIXED


def test_a_version_is_compared_with_its_own_agents_last_used_one():
    versions = [version(1, 9, "desk"), version(1, 9), version(2, 0), version(3, 9)]
    (comparison,) = compare_versions(versions)
    assert (comparison.before, comparison.after) == (versions[1], versions[3])


def test_equal_versions_are_called_different_at_most_once_in_twenty():
    chance = random.Random(1)

    def drawn(number):
        counts = {
            name: sum(chance.random() < 0.2 for _ in range(100)) for name in MEASURES
        }
        return version(number, 100, rated=100, graded=100, **counts)

    verdicts = Counter(verdict(drawn(1), drawn(2)) for _ in range(200))
    assert verdicts[Verdict.NO_CLEAR_DIFFERENCE] >= 190
