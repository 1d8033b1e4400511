"""The route that reports quality and cost, by week or by agent version."""

from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any, NotRequired, TypedDict

from memoryhub.accounts.actors import Permission
from memoryhub.agents.versions import find_agent
from memoryhub.api import fields
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.resources.records import Json
from memoryhub.api.schema import list_of
from memoryhub.api.shape import Shape
from memoryhub.quality import counting, days
from memoryhub.quality.comparing import compare_versions
from memoryhub.quality.prices import currency_of
from memoryhub.quality.report import Figures, Scope, figures_by
from memoryhub.recall.filters import check_times
from memoryhub.signals.models import Signal

INSTANT = timedelta(microseconds=1)


class Bound(fields.Moment):
    """A time. A day alone begins in the installation's zone, as figures do."""

    def to_internal_value(self, data: Any) -> datetime:
        moment = super().to_internal_value(data)
        with suppress(ValueError):
            return days.start_of(date.fromisoformat(data))
        return moment


class QualityQuery(Shape):
    by = fields.Choice(["week", "version"], help_text="week unless given")
    agent = fields.agent_name()
    since = Bound(help_text="From this time on. Its whole day counts")
    until = Bound(help_text="Before this time. A day that has begun by then counts")


class ComparisonOut(TypedDict):
    version: int
    verdict: str
    worse: list[str]
    better: list[str]


class FiguresOut(TypedDict):
    week: NotRequired[date | None]
    agent: NotRequired[str | None]
    version: NotRequired[int | None]
    against_previous: NotRequired[ComparisonOut | None]
    conversations: int
    deleted: int
    rated_good: int
    rated_bad: int
    no_reply: int
    graded: int
    passed: int
    with_signals: int
    signals: dict[str, int]
    prompt_tokens: int
    completion_tokens: int
    cost: float | None
    currency: str


def _figures_out(figures: Figures, currency: str) -> FiguresOut:
    counts = figures.counts
    return {
        "conversations": counts["conversations"],
        "deleted": figures.deleted["conversations"],
        "rated_good": counts["rated_good"],
        "rated_bad": counts["rated_bad"],
        "no_reply": counts["no_reply"],
        "graded": counts["graded"],
        "passed": counts["passed"],
        "with_signals": counts["with_signals"],
        "signals": {name: counts[name] for name in Signal.Name.values},
        "prompt_tokens": figures.prompt_tokens,
        "completion_tokens": figures.completion_tokens,
        "cost": None if figures.cost is None else float(figures.cost),
        "currency": currency,
    }


def _comparisons_out(versions: list[Figures]) -> dict[Scope, ComparisonOut]:
    return {
        one.after.scope: {
            "version": one.before.scope.version or 0,
            "verdict": one.verdict,
            "worse": [shift.figure for shift in one.shifts if shift.is_worse],
            "better": [shift.figure for shift in one.shifts if not shift.is_worse],
        }
        for one in compare_versions(versions)
    }


def _scope_of(call: Call) -> Scope:
    agent, since, until = map(call.query.get, ("agent", "since", "until"))
    check_times(since, until)
    if agent:
        # So that a misspelt name doesn't read as a quiet week.
        find_agent(call.actor.project, agent)
    return Scope(
        agent=agent,
        since=days.day_of(since) if since else None,
        until=days.day_of(until - INSTANT) if until else None,
    )


class Quality(Endpoint):
    @operation(
        "Read quality and cost by week or agent version",
        needs=Permission.READ,
        query=QualityQuery,
        returns=list_of(FiguresOut, paged=False),
    )
    def get(self, call: Call) -> Json:
        """The earliest comes first. `cost` is null if a model has no price."""
        scope = _scope_of(call)
        by = call.query.get("by", "week")
        counting.catch_up()
        found = figures_by(call.actor, scope, by)
        currency = currency_of(call.actor.project)
        comparisons = _comparisons_out(found) if by == "version" else {}
        results = []
        for figures in found:
            result = _figures_out(figures, currency)
            if by == "week":
                result["week"] = figures.week
            else:
                result["agent"] = figures.scope.agent
                result["version"] = figures.scope.version
                result["against_previous"] = comparisons.get(figures.scope)
            results.append(result)
        return {"results": results}
