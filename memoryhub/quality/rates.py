"""Rates with their uncertainty, and whether two of them really differ."""

import math
from dataclasses import dataclass
from statistics import NormalDist

# How often chance alone may put the truth outside an interval, or pass for a change.
RISK = 0.05
Z = NormalDist().inv_cdf(1 - RISK / 2)


@dataclass(frozen=True)
class Rate:
    count: int
    total: int

    @property
    def share(self) -> float:
        return self.count / self.total if self.total else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which holds for small counts and for 0 of n."""
        if not self.total:
            return 0.0, 1.0
        centre = self.count + Z**2 / 2
        spread = Z * math.sqrt(self.count * (1 - self.share) + Z**2 / 4)
        scale = self.total + Z**2
        return max((centre - spread) / scale, 0.0), min((centre + spread) / scale, 1.0)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def chance_of_gap(one: Rate, other: Rate) -> float:
    """How often two equal rates would look this far apart: Fisher's exact test.

    The tail is doubled, since the gap could have gone either way.
    """
    if not one.total or not other.total:
        return 1.0
    lower, higher = sorted((one, other), key=lambda rate: rate.share)
    cases = lower.count + higher.count
    all_ways = _log_choose(lower.total + higher.total, cases)
    tail = 0.0
    for count in range(higher.count, min(cases, higher.total) + 1):
        ways = _log_choose(higher.total, count) + _log_choose(
            lower.total, cases - count
        )
        term = math.exp(ways - all_ways)
        tail += term
        # The terms only fall from here.
        if term <= tail * 1e-6:
            break
    return min(2 * tail, 1.0)


def differ(one: Rate, other: Rate, *, among: int = 1) -> bool:
    """Whether the gap is more than chance, if it is one of `among` tried."""
    return chance_of_gap(one, other) < RISK / among
