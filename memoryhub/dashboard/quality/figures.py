"""The Quality screen: figures by week or agent version, their cost, and their CSV."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from django import forms
from django.db import OperationalError
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.text import slugify

from memoryhub.accounts.actors import Permission
from memoryhub.agents.models import AgentVersion
from memoryhub.core.database import waiting_at_most
from memoryhub.core.errors import Invalid
from memoryhub.core.time_zones import named_or_default
from memoryhub.dashboard.quality import figure_cells as cells
from memoryhub.dashboard.quality import figure_words as words
from memoryhub.dashboard.shared import filters
from memoryhub.dashboard.shared.dialogs import render_dialog
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    link,
    one,
    screen,
    whole_number,
)
from memoryhub.dashboard.workbench.agent_form import differences
from memoryhub.quality import counting, days, report
from memoryhub.quality.comparing import Comparison, compare_versions
from memoryhub.quality.prices import currency_of
from memoryhub.quality.report import Figures, Scope
from memoryhub.signals.models import Signal
from memoryhub.signals.sweep import has_backlog
from memoryhub.transfer.exports.downloads import download
from memoryhub.transfer.exports.figures import export_figures

WEEKS_SHOWN = 12
COUNTING_SECONDS = 2
MAIN_RATES = ("rated_bad", "no_reply", "with_signals", "passed")
SIGNAL_RATES = [name for name in Signal.Name.values if name not in MAIN_RATES]
PURPOSES = {"chat": "Replies", "extraction": "Learning facts", "summary": "Summaries"}


def is_up_to_date(request: PageRequest) -> bool:
    """Counts what has changed, unless that is slow or the database takes no writes."""
    with suppress(OperationalError), waiting_at_most(1000 * COUNTING_SECONDS):
        if counting.catch_up(COUNTING_SECONDS):
            return not has_backlog(request.actor.project.pk)
    return False


class FiguresFilter(filters.Filter):
    by = forms.ChoiceField(
        required=False,
        choices=[("week", "week"), ("version", "version")],
        widget=forms.HiddenInput,
    )
    agent = filters.options("Agent", [])
    version = forms.IntegerField(
        required=False, min_value=1, max_value=2**31 - 1, widget=forms.HiddenInput
    )
    since = filters.day_field("From")
    until = filters.day_field("To")

    @property
    def grouping(self) -> str:
        return self.given.get("by", "week")

    def scope(self) -> Scope:
        scope = Scope(**{name: self.given.get(name) for name in vars(Scope())})
        if scope.since and scope.until and scope.since > scope.until:
            raise Invalid("The period ends before it begins. Swap From and To.")
        return scope


def _recent_weeks(request: PageRequest, scope: Scope) -> Scope:
    """Begins the scope a few weeks before its last figures, if it has earlier ones."""
    first, last = report.extent(request.actor, scope)
    if scope.since or not first or not last:
        return scope
    since = days.monday_of(min(last, days.today())) - (WEEKS_SHOWN - 1) * days.WEEK
    if since <= first:
        return scope
    return replace(scope, since=since)


def _difference_addresses(
    request: PageRequest, comparisons: list[Comparison], found: list[Figures]
) -> dict[Scope, str]:
    """For each version, the page of how it differs from the one it is compared with."""
    versions = AgentVersion.objects.filter(agent__project=request.actor.project)
    rows = versions.values_list("agent__name", "number", "pk")
    pks = {(agent, number): pk for agent, number, pk in rows}
    bases = {one.after.scope: one.before.scope.version for one in comparisons}
    addresses = {}
    for figures in found:
        scope = figures.scope
        if pk := pks.get((scope.agent or "", scope.version or 0)):
            base = bases.get(scope)
            addresses[scope] = link(request, "version-difference", pk, base=base)
    return addresses


def _rows(request: PageRequest, found: list[Figures]) -> list[dict[str, Any]]:
    currency = currency_of(request.actor.project)
    scales = {
        name: cells.scale_of(found, name) for name in (*MAIN_RATES, *SIGNAL_RATES)
    }

    def rate_cells(figures: Figures, names: Any) -> list[dict[str, Any]]:
        return [
            cells.rate_cell(request, figures, name, scale=scales[name])
            for name in names
        ]

    return [
        {
            "scope": figures.scope,
            "conversations": cells.count_of(request, figures, "conversations"),
            "rated_good": cells.count_of(request, figures, "rated_good"),
            "rates": rate_cells(figures, MAIN_RATES),
            "signals": rate_cells(figures, SIGNAL_RATES),
            "cost": cells.cost_cell(request, figures, currency),
        }
        for figures in found
    ]


def _by_week(request: PageRequest, found: list[Figures]) -> dict[str, Any]:
    rows = _rows(request, found)
    for row, figures in zip(rows, found, strict=True):
        since, until = figures.scope.since, figures.scope.until
        assert since and until
        row["title"] = words.span(since, until)
        row["address"] = link(request, "quality", by="version", **vars(figures.scope))
        if since <= days.today() <= until:
            row["note"] = "So far"
        elif until - since < days.WEEK - days.DAY:
            row["note"] = "Part of a week"
    return {"rows": rows[::-1]}


def _by_version(request: PageRequest, found: list[Figures]) -> dict[str, Any]:
    comparisons = compare_versions(found)
    addresses = _difference_addresses(request, comparisons, found)
    findings = {one.after.scope: cells.finding_of(request, one) for one in comparisons}
    for scope, finding in findings.items():
        finding["difference"] = addresses.get(scope)
    rows = _rows(request, found)
    for row in rows:
        scope = row["scope"]
        row["title"] = f"Version {scope.version}"
        row["note"] = scope.agent
        row["difference"] = addresses.get(scope)
        row["finding"] = findings.get(scope)
    rows.sort(key=lambda row: (row["scope"].agent, -row["scope"].version))
    # The later of an agent's findings replaces the earlier.
    newest = {scope.agent: finding for scope, finding in findings.items()}
    return {"rows": rows, "findings": list(newest.values())}


@screen(Permission.READ)
def quality(request: PageRequest) -> HttpResponse:
    form = FiguresFilter(request)
    asked = form.scope()
    shown: dict[str, Any] = {"is_behind": not is_up_to_date(request)}
    scope = asked
    if form.grouping == "week":
        scope = _recent_weeks(request, asked)
    found = report.figures_by(request.actor, scope, form.grouping)
    if form.grouping == "week":
        shown |= _by_week(request, found)
    else:
        shown |= _by_version(request, found)
    shown |= {
        "filter": form,
        "by": form.grouping,
        "asked": asked,
        "is_filtered": asked != Scope(),
        "is_cut_short": scope != asked,
        "period": words.period_of(scope),
        "zone": str(named_or_default("")),
        "main_labels": [words.LABELS[name] for name in MAIN_RATES],
        "signal_labels": [words.LABELS[name] for name in SIGNAL_RATES],
        "has_unknown_cost": any(figures.cost is None for figures in found),
        "week_address": link(request, "quality", **vars(asked)),
        "version_address": link(request, "quality", by="version", **vars(asked)),
        "csv_address": link(request, "quality-report", by=form.grouping, **vars(scope)),
    }
    return render(request, "quality/figures.html", shown)


@screen(Permission.READ)
def spreadsheet(request: PageRequest) -> HttpResponseBase:
    form = FiguresFilter(request)
    # A file can't say that it is behind, so this waits.
    counting.catch_up()
    scope = form.scope()
    lines = export_figures(request.actor, scope, form.grouping)
    return download(lines, _file_name(scope, form.grouping))


def _file_name(scope: Scope, grouping: str) -> str:
    """Names the agent and the period, so that two reports can be told apart."""
    parts = ["quality", slugify(scope.agent or ""), f"by-{grouping}"]
    if scope.since:
        parts.append(f"{scope.since}-to")
    parts.append(str(scope.until or days.today()))
    return f"{'-'.join(filter(None, parts))}.csv"


@screen(Permission.READ)
def cost(request: PageRequest) -> HttpResponse:
    """What the tokens of a period or a version were used for."""
    scope = FiguresFilter(request).scope()
    is_behind = not is_up_to_date(request)
    figures = report.figures_of_all(request.actor, scope)
    currency = currency_of(request.actor.project)
    parts = [
        {
            "purpose": PURPOSES.get(part.purpose, part.purpose),
            "spending": part,
            "cost": "" if part.cost is None else words.money(part.cost, currency),
        }
        for part in figures.spending
    ]
    shown = {
        "is_behind": is_behind,
        "scope": scope,
        "period": words.period_of(scope),
        "parts": parts,
        "figures": figures,
        "whole": cells.cost_cell(request, figures, currency),
        "conversations": cells.count_of(request, figures, "conversations"),
    }
    return render_dialog(request, "quality/cost.html", shown)


@screen(Permission.READ)
def difference(request: PageRequest, pk: int) -> HttpResponse:
    """How a version differs from an earlier one, for staff who can't open Agents."""
    versions = AgentVersion.objects.filter(agent__project=request.actor.project)
    version = one(versions.select_related("agent"), "version", pk=pk)
    earlier = version.agent.versions.filter(number__lt=version.number)
    if number := whole_number(request.GET, "base"):
        base: AgentVersion | None = one(earlier, "earlier version", number=number)
    else:
        base = earlier.order_by("-number").first()
    shown = {
        "version": version,
        "base": base,
        "differences": differences(base, version) if base else [],
    }
    return render_dialog(request, "quality/difference.html", shown)
