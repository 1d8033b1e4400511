"""The first page: what needs a person, what is failing, and how things are going."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from memoryhub.accounts.actors import Permission
from memoryhub.conversations.sessions import sessions_for
from memoryhub.core import health
from memoryhub.core.time_zones import named_or_default
from memoryhub.dashboard.quality import figure_cells as cells
from memoryhub.dashboard.quality import figure_words as words
from memoryhub.dashboard.quality.figures import is_up_to_date
from memoryhub.dashboard.quality.trends import Trends, periods
from memoryhub.dashboard.shared.screen import PageRequest, link, screen, whole_number
from memoryhub.grading.queues import waiting_counts
from memoryhub.pipeline.embedding import progress
from memoryhub.privacy.erasure import UNFINISHED
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.quality import report
from memoryhub.quality.comparing import Verdict, compare_versions
from memoryhub.quality.report import Figures, Scope

# In days: the periods that trends are offered for, and how long trouble stays listed.
LENGTHS = (7, 14, 30)
USUAL_LENGTH = 14
RECENT_DAYS = 7
SHIFTS_SHOWN = 2
# For each figure: its label, and its icon.
TROUBLES = {
    "ungraded_bad": ("Bad ratings", "circle-x"),
    "ungraded_no_reply": ("Failed replies", "triangle-alert"),
    "ungraded_signals": ("Signals", "activity"),
}


@dataclass(frozen=True)
class Need:
    label: str
    icon: str
    count: int
    remark: str
    address: str
    # The class that colours it, if there is anything to do.
    tone: str = "accent"


def _troubles(request: PageRequest, recent: Figures) -> list[Need]:
    """The last days' conversations that went badly, until somebody grades them."""
    return [
        Need(
            label,
            icon,
            recent.remaining(figure),
            f"Last {RECENT_DAYS} days, not graded",
            cells.list_address(request, recent.scope, figure),
            tone="bad",
        )
        for figure, (label, icon) in TROUBLES.items()
    ]


def _reviews(request: PageRequest) -> list[Need]:
    waiting = waiting_counts(request.actor)
    needs = []
    flags_address = link(request, "conversations", flag="open")
    facts_address = link(request, "memories", status="pending")
    facts = waiting["doubts"]
    if request.actor.may(Permission.REVIEW):
        flags_address = link(request, "review", only="flags")
        facts_address = link(request, "review", only="facts")
        facts += waiting["conflicts"]
        remark = "Sent to you to grade"
        if waiting["shared"]:
            remark = f"And {waiting['shared']:,} for anyone"
        address = link(request, "review")
        needs.append(
            Need("My reviews", "list-checks", waiting["mine"], remark, address)
        )
    return [
        *needs,
        Need("Open flags", "flag", waiting["flags"], "Raised by staff", flags_address),
        Need("Facts to review", "brain", facts, "Not yet certain", facts_address),
    ]


def _worse_versions(request: PageRequest) -> list[dict[str, Any]]:
    """The published versions that are doing worse than the ones before them."""
    agents = request.actor.project.agents
    published = set(agents.values_list("name", "published__number"))
    versions = report.figures_by(request.actor, Scope(), "version")
    return [
        cells.finding_of(request, one, most_shifts=SHIFTS_SHOWN)
        | {"agent": one.after.scope.agent}
        for one in compare_versions(versions)
        if (one.after.scope.agent, one.after.scope.version) in published
        and one.verdict == Verdict.WORSE
    ]


@screen(Permission.READ, or_on_test_users=True)
def overview(request: PageRequest) -> HttpResponse:
    actor = request.actor
    if not actor.may(Permission.READ):
        return redirect(link(request, "playground"))
    length = whole_number(request.GET, "days")
    if length is None or length not in LENGTHS:
        length = USUAL_LENGTH
    is_behind = not is_up_to_date(request)
    before, now = periods(request, length)
    has_figures = bool(before.whole.counts or now.whole.counts or now.whole.spending)
    real_sessions = sessions_for(actor).exclude(user__is_test=True)
    needs = _troubles(request, now.last(RECENT_DAYS)) + _reviews(request)
    shown = {
        "is_behind": is_behind,
        "is_empty": not has_figures and not real_sessions.exists(),
        "today": timezone.localdate(),
        "zone": str(named_or_default("")),
        "needs": needs,
        "has_needs": any(need.count for need in needs),
        "worse_versions": _worse_versions(request),
        "erasures": actor.project.erasures.filter(status__in=UNFINISHED).count(),
        "failures": health.failures(),
        "embedding": progress(),
        "embedder": embedder(),
        "length": length,
        "lengths": LENGTHS,
        "period": words.period_of(now.whole.scope),
        "trends": Trends(request, before, now).cards() if has_figures else [],
    }
    return render(request, "support/overview.html", shown)
