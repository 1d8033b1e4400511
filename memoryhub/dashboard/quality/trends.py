"""The Overview's trends: the last days, set beside as many days before them."""

from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any

from memoryhub.dashboard.quality import charts
from memoryhub.dashboard.quality import figure_cells as cells
from memoryhub.dashboard.quality import figure_words as words
from memoryhub.dashboard.quality.charts import Point
from memoryhub.dashboard.shared.screen import PageRequest
from memoryhub.quality import days, report
from memoryhub.quality.comparing import Verdict, shifts_between
from memoryhub.quality.prices import currency_of
from memoryhub.quality.report import Figures, Scope

# Each rate's title, and what it is a share of.
RATES = {
    "rated_bad": ("Rated bad", "of rated conversations"),
    "no_reply": ("Failed replies", "of conversations"),
    "with_signals": ("With a signal", "of conversations"),
    "passed": ("Passed review", "of graded conversations"),
}


@dataclass(frozen=True)
class Period:
    by_day: dict[date, Figures]
    whole: Figures

    def last(self, length: int) -> Figures:
        kept = list(self.by_day)[-length:]
        scope = Scope(since=kept[0], until=kept[-1])
        return report.combined(scope, (self.by_day[day] for day in kept))


def periods(request: PageRequest, length: int) -> tuple[Period, Period]:
    """The period before, and the one that ends today."""
    first = days.today() - (2 * length - 1) * days.DAY
    every_day = [first + number * days.DAY for number in range(2 * length)]
    scope = Scope(since=first, until=every_day[-1])
    found = report.figures_by(request.actor, scope, "day")
    stored = {figures.scope.since: figures for figures in found}

    def period(its_days: list[date]) -> Period:
        by_day = {
            day: stored.get(day) or Figures(scope.within(day, day)) for day in its_days
        }
        its_scope = scope.within(its_days[0], its_days[-1])
        return Period(by_day, report.combined(its_scope, by_day.values()))

    return period(every_day[:length]), period(every_day[length:])


def _growth(points: list[Point]) -> str:
    """Leaves out today and its counterpart, since today isn't over."""
    before = sum(point.earlier for point in points[:-1])
    now = sum(point.value for point in points[:-1])
    if not before:
        return "Too little came before to compare"
    change = round(100 * (now - before) / before)
    if not change:
        return "Level with the days before"
    direction = "Up" if change > 0 else "Down"
    return f"{direction} {abs(change):,}% on the days before"


@dataclass
class Trends:
    request: PageRequest
    before: Period
    now: Period

    def cards(self) -> list[dict[str, Any]]:
        conversations = self._counted("Conversations", "conversations")
        return [conversations, *map(self._rate, RATES), self._cost()]

    def _pairs(self) -> list[tuple[date, Figures, Figures]]:
        now = self.now.by_day
        return list(zip(now, now.values(), self.before.by_day.values(), strict=True))

    def _counted(self, title: str, figure: str) -> dict[str, Any]:
        points = [
            Point(
                day,
                figures.counts[figure],
                earlier.counts[figure],
                cells.count_of(self.request, figures, figure).address,
            )
            for day, figures, earlier in self._pairs()
        ]
        count = cells.count_of(self.request, self.now.whole, figure)
        return {
            "title": title,
            "figure": f"{count.number:,}",
            "address": count.address,
            "deleted": count.deleted,
            "remark": _growth(points),
            "chart": charts.lay_out(points, "{:,.0f}".format),
        }

    def _rate(self, figure: str) -> dict[str, Any]:
        title, of_what = RATES[figure]
        card = self._counted(title, figure)
        card["tone"] = "good" if figure == "passed" else "bad"
        before, now = self.before.whole.rate(figure), self.now.whole.rate(figure)
        if not now.total:
            noun = of_what.removeprefix("of ")
            return card | {"remark": f"No {noun} in this period"}
        card["remark"] = f"{words.percent(now.share)} {of_what}"
        if before.total:
            card["remark"] += f", against {words.percent(before.share)} before"
        for shift in shifts_between(self.before.whole, self.now.whole, RATES):
            if shift.figure == figure:
                verdict = Verdict.WORSE if shift.is_worse else Verdict.BETTER
                card["finding"] = words.FINDINGS[verdict]
        return card

    def _cost(self) -> dict[str, Any]:
        """Tokens stand in for the cost while a price is missing."""
        before, now = self.before.whole, self.now.whole
        currency = currency_of(self.request.actor.project)
        cell = cells.cost_cell(self.request, now, currency)
        if before.cost is None or now.cost is None:
            points = [Point(day, a.tokens, b.tokens) for day, a, b in self._pairs()]
            return {
                "title": "Tokens",
                "figure": cell["compact_tokens"],
                "address": cell["address"],
                "remark": "Their cost is unknown, since a model has no price",
                "chart": charts.lay_out(points, words.compact),
            }
        points = [
            Point(day, float(figures.known_cost), float(earlier.known_cost))
            for day, figures, earlier in self._pairs()
        ]
        written = partial(words.money, currency=currency)
        remark = _growth(points)
        if not now.tokens:
            remark = "No model has counted any tokens in this period"
        return {
            "title": "Cost",
            "figure": cell["cost"],
            "address": cell["address"],
            "remark": remark,
            "chart": charts.lay_out(points, written, whole_numbers=False),
        }
