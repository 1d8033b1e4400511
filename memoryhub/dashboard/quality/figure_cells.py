"""Lays figures out for a table, each with the way to the conversations it counts."""

from dataclasses import dataclass
from typing import Any

from memoryhub.dashboard.quality import figure_words as words
from memoryhub.dashboard.shared.screen import PageRequest, link
from memoryhub.quality import days
from memoryhub.quality.comparing import Comparison, Shift
from memoryhub.quality.report import Figures, Scope
from memoryhub.signals.models import Signal

# The filter with which the list of conversations finds what each figure counts.
FILTERS: dict[str, dict[str, str]] = {
    "conversations": {},
    "rated": {"rating": "any"},
    "rated_good": {"rating": "good"},
    "rated_bad": {"rating": "bad"},
    "graded": {"verdict": "graded"},
    "passed": {"verdict": "passed"},
    "with_signals": {"signal": "any"},
    **{name: {"signal": name} for name in Signal.Name.values},
    "ungraded_bad": {"rating": "bad", "verdict": "ungraded"},
    "ungraded_no_reply": {"signal": "no_reply", "verdict": "ungraded"},
    "ungraded_signals": {"signal": "any", "verdict": "ungraded"},
}


def list_address(request: PageRequest, scope: Scope, figure: str) -> str:
    """With exact times, since the list would read days in the viewer's zone."""
    query: dict[str, Any] = {"agent": scope.agent, "version": scope.version}
    if scope.since:
        query["since"] = days.start_of(scope.since).isoformat()
    if scope.until:
        query["until"] = days.start_of(scope.until + days.DAY).isoformat()
    return link(request, "conversations", **FILTERS[figure], **query)


@dataclass(frozen=True)
class Count:
    number: int
    deleted: int
    # Empty if none of them is left to open.
    address: str


def count_of(request: PageRequest, figures: Figures, figure: str) -> Count:
    address = ""
    if figures.remaining(figure):
        address = list_address(request, figures.scope, figure)
    return Count(figures.counts[figure], figures.deleted[figure], address)


def rate_cell(
    request: PageRequest, figures: Figures, figure: str, *, scale: float
) -> dict[str, Any]:
    """`scale` is the share at the right end of the cell's bar."""
    rate = figures.rate(figure)
    low, high = rate.interval
    base = figures.base_of(figure)
    return {
        "label": words.LABELS[figure],
        "count": count_of(request, figures, figure),
        "total": count_of(request, figures, base),
        "total_noun": "" if base == "conversations" else base,
        "percent": words.percent(rate.share),
        "interval": words.interval(rate),
        "bar": {
            "low": f"{100 * low / scale:.1f}%",
            "high": f"{100 * high / scale:.1f}%",
            "point": f"{100 * rate.share / scale:.1f}%",
        },
    }


def scale_of(column: list[Figures], figure: str) -> float:
    """The highest end of any interval, so that a column's bars can be compared."""
    rates = (figures.rate(figure) for figures in column)
    return max((rate.interval[1] for rate in rates if rate.total), default=1.0)


def cost_cell(request: PageRequest, figures: Figures, currency: str) -> dict[str, Any]:
    scope = figures.scope
    cell = {
        "tokens": figures.tokens,
        "compact_tokens": words.compact(figures.tokens),
        "address": link(request, "quality-cost", **vars(scope)),
    }
    conversations = figures.counts["conversations"]
    if figures.cost is None:
        if figures.known_cost:
            cell["at_least"] = words.money(figures.known_cost, currency)
        return cell
    cell["cost"] = words.money(figures.cost, currency)
    if conversations:
        cell["each"] = words.money(figures.cost / conversations, currency)
    return cell


def _gap(shift: Shift) -> float:
    return abs(shift.after.share - shift.before.share)


def finding_of(
    request: PageRequest, comparison: Comparison, *, most_shifts: int | None = None
) -> dict[str, Any]:
    """What a comparison of two versions shows, with the ways to its evidence."""
    finding = words.FINDINGS[comparison.verdict]
    moved = comparison.shifts
    # "Any signal" only repeats what a single kind of signal shows.
    if any(shift.figure in Signal.Name.values for shift in moved):
        moved = [shift for shift in moved if shift.figure != "with_signals"]
    shifts = [
        {
            "label": words.LABELS[shift.figure],
            "movement": words.movement(shift),
            "address": count_of(request, comparison.after, shift.figure).address,
        }
        for shift in sorted(moved, key=_gap, reverse=True)[:most_shifts]
    ]
    return {
        "badge": finding.badge,
        "tone": finding.tone,
        "headline": words.headline(comparison),
        "shifts": shifts,
        "before": comparison.before.scope.version,
        "after": comparison.after.scope.version,
    }
