"""Reads the daily totals, summed by day, by week or by agent version.

The cost depends on the number of days, and not on the number of conversations. Call
`counting.catch_up` first, for what has changed in the last seconds.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import Any

from django.db.models import Q, Sum

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.quality import days
from memoryhub.quality.marks import FIGURES
from memoryhub.quality.models import DailyCounts, DailyTokens
from memoryhub.quality.prices import PricedModel, cost_at, prices_of
from memoryhub.quality.rates import Rate
from memoryhub.signals.sweep import has_backlog

GROUPINGS = {"day": ("day",), "week": ("week",), "version": ("agent", "version")}
BASES = {"rated_good": "rated", "rated_bad": "rated", "passed": "graded"}
TOKEN_COLUMNS = ("prompt_tokens", "cached_tokens", "completion_tokens")


@dataclass(frozen=True)
class Scope:
    """Which conversations are meant. Both days are included, and None means any."""

    agent: str | None = None
    version: int | None = None
    since: date | None = None
    until: date | None = None

    def condition(self) -> Q:
        lookups = {
            "agent": self.agent,
            "version": self.version,
            "day__gte": self.since,
            "day__lte": self.until,
        }
        return Q(**{key: value for key, value in lookups.items() if value is not None})

    def within(self, first: date, last: date) -> "Scope":
        return replace(
            self,
            since=max(first, self.since or first),
            until=min(last, self.until or last),
        )


@dataclass(frozen=True)
class Spending:
    """What one model used for one purpose."""

    purpose: str
    priced: PricedModel
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int
    # None if the model has no price.
    cost: Decimal | None


@dataclass
class Figures:
    scope: Scope
    # By the names in `FIGURES`. The deleted ones are among the counted.
    counts: Counter[str] = field(default_factory=Counter)
    deleted: Counter[str] = field(default_factory=Counter)
    spending: list[Spending] = field(default_factory=list)
    # True while older conversations await the search for signals.
    lacks_signals: bool = False

    def remaining(self, figure: str) -> int:
        """How many of the counted conversations a list still finds."""
        return self.counts[figure] - self.deleted[figure]

    @staticmethod
    def base_of(figure: str) -> str:
        """The figure that this one's rate is a share of."""
        return BASES.get(figure, "conversations")

    def rate(self, figure: str) -> Rate:
        return Rate(self.counts[figure], self.counts[self.base_of(figure)])

    @property
    def week(self) -> date | None:
        return days.monday_of(self.scope.since) if self.scope.since else None

    @property
    def prompt_tokens(self) -> int:
        return sum(part.prompt_tokens for part in self.spending)

    @property
    def completion_tokens(self) -> int:
        return sum(part.completion_tokens for part in self.spending)

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @property
    def known_cost(self) -> Decimal:
        """The cost of the models that have a price."""
        return sum((part.cost or Decimal() for part in self.spending), Decimal())

    @property
    def cost(self) -> Decimal | None:
        """None if any of the models has no price."""
        if any(part.cost is None for part in self.spending):
            return None
        return self.known_cost


def combined(scope: Scope, parts: Iterable[Figures]) -> Figures:
    whole = Figures(scope)
    for part in parts:
        whole.counts.update(part.counts)
        whole.deleted.update(part.deleted)
        whole.spending += part.spending
        whole.lacks_signals |= part.lacks_signals
    return whole


def _narrowed(scope: Scope, by: str, key: tuple[Any, ...]) -> Scope:
    if by == "day":
        return scope.within(key[0], key[0])
    if by == "week":
        return scope.within(key[0], key[0] + days.WEEK - days.DAY)
    if by == "version":
        return replace(scope, agent=key[0], version=key[1])
    return scope


def _grouped(actor: Actor, scope: Scope, by: str) -> list[Figures]:
    actor.require(Permission.READ)
    columns = GROUPINGS.get(by, ())
    wanted = Q(project=actor.project) & scope.condition()
    lacks_signals = has_backlog(actor.project.pk)
    groups: dict[tuple[Any, ...], Figures] = {}

    def group_of(row: dict[str, Any]) -> Figures:
        key = tuple(row[column] for column in columns)
        if key not in groups:
            groups[key] = Figures(
                _narrowed(scope, by, key), lacks_signals=lacks_signals
            )
        return groups[key]

    counts = DailyCounts.objects.filter(wanted).values(*columns, "is_deleted")
    for row in counts.annotate(*(Sum(name) for name in FIGURES)):
        sums = {name: row[f"{name}__sum"] for name in FIGURES}
        # A day is left with zeros when its conversations go on another day.
        if any(sums.values()):
            group_of(row).counts.update(sums)
            if row["is_deleted"]:
                group_of(row).deleted.update(sums)

    prices = prices_of(actor.project)
    kinds = ("purpose", "connection", "model")
    tokens = DailyTokens.objects.filter(wanted).values(*columns, *kinds)
    summed = tokens.annotate(*(Sum(name) for name in TOKEN_COLUMNS))
    for row in summed.order_by(*kinds):
        prompt, cached, completion = (row[f"{name}__sum"] for name in TOKEN_COLUMNS)
        priced = PricedModel(row["connection"], row["model"])
        cost = None
        if price := prices.get(priced):
            cost = cost_at(price, prompt=prompt, cached=cached, completion=completion)
        group_of(row).spending.append(
            Spending(row["purpose"], priced, prompt, cached, completion, cost)
        )
    return [groups[key] for key in sorted(groups)]


def figures_by(actor: Actor, scope: Scope, by: str) -> list[Figures]:
    """One for each day, week or version that has any, the earliest first."""
    groups = _grouped(actor, scope, by)
    if by == "version":
        # Version 0 holds the sessions that have never had a message.
        return [group for group in groups if group.scope.version]
    return groups


def figures_of_all(actor: Actor, scope: Scope) -> Figures:
    return combined(scope, _grouped(actor, scope, by=""))


def extent(actor: Actor, scope: Scope) -> tuple[date | None, date | None]:
    """The first and the last day that have had conversations."""
    counts = DailyCounts.objects.filter(scope.condition(), project=actor.project)
    in_order = counts.order_by("day").values_list("day", flat=True)
    return in_order.first(), in_order.last()
