"""Figures on quality and cost as CSV."""

from collections.abc import Iterator
from typing import Any

from memoryhub.accounts.actors import Actor
from memoryhub.quality.comparing import compare_versions
from memoryhub.quality.prices import currency_of
from memoryhub.quality.report import Figures, Scope, figures_by
from memoryhub.signals.models import Signal
from memoryhub.transfer.exports.tables import csv_lines

COUNTS = (
    "conversations",
    "rated_good",
    "rated_bad",
    "graded",
    "passed",
    "with_signals",
    *Signal.Name.values,
)
RATES = ("rated_bad", "passed", "with_signals", "no_reply")
UNKNOWN = "unknown"


def _rate_cells(figures: Figures) -> dict[str, Any]:
    """Each rate in per cent, with its interval. Empty where nothing was counted."""
    cells = {}
    for name in RATES:
        rate = figures.rate(name)
        low, high = rate.interval
        for ending, share in (("percent", rate.share), ("low", low), ("high", high)):
            cells[f"{name}_{ending}"] = round(100 * share, 1) if rate.total else ""
    return cells


def _cells(figures: Figures, by: str, currency: str) -> dict[str, Any]:
    scope = figures.scope
    place: dict[str, Any] = {"agent": scope.agent, "version": scope.version}
    if by == "week":
        place = {"week": figures.week, "agent": scope.agent}
    return {
        **place,
        "first_day": scope.since,
        "last_day": scope.until,
        **{name: figures.counts[name] for name in COUNTS},
        "since_deleted": figures.deleted["conversations"],
        **_rate_cells(figures),
        "prompt_tokens": figures.prompt_tokens,
        "completion_tokens": figures.completion_tokens,
        # A word, since a spreadsheet takes an empty cell for zero.
        "cost": UNKNOWN if figures.cost is None else f"{figures.cost:.6f}",
        "currency": currency,
    }


def export_figures(actor: Actor, scope: Scope, by: str) -> Iterator[str]:
    found = figures_by(actor, scope, by)
    currency = currency_of(actor.project)
    header = list(_cells(Figures(scope), by, currency))
    rows = [list(_cells(figures, by, currency).values()) for figures in found]
    if by == "version":
        verdicts = {one.after.scope: one.verdict for one in compare_versions(found)}
        header.append("against_previous")
        for row, figures in zip(rows, found, strict=True):
            row.append(verdicts.get(figures.scope, ""))
    return csv_lines([header, *rows])
