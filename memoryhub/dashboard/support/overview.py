"""The first page: what needs a person, what is failing, and the last 30 days."""

import time
from datetime import date, timedelta
from typing import Any

from django.core.cache import cache
from django.db.models import Case, Count, QuerySet, When
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from memoryhub.accounts.actors import Permission
from memoryhub.conversations.sessions import messages_for, sessions_for
from memoryhub.core import health
from memoryhub.dashboard.shared.filters import start_of
from memoryhub.dashboard.shared.screen import PageRequest, link, screen
from memoryhub.grading.queues import queues
from memoryhub.memories.scopes import memories_for
from memoryhub.pipeline.embedding import progress
from memoryhub.privacy.erasure import UNFINISHED
from memoryhub.providers.embeddings.embedder import embedder

DAYS = 30
CHART_HEIGHT = 100
BAR_SPACING = 10
SLOW_SECONDS = 0.1
CACHED_SECONDS = 300


def _counts_by_day(rows: QuerySet[Any], field: str, first: date) -> list[int]:
    """How many rows fall on each day, in the viewer's zone."""
    since = f"{field}__gte"
    # By comparison, since on SQLite TruncDate calls Python for every row. The latest
    # day is tried first, and rows dated in the future get the unused number DAYS.
    day_numbers = [
        When(**{since: start_of(first, days_later=number)}, then=number)
        for number in reversed(range(DAYS + 1))
    ]
    recent = rows.filter(**{since: start_of(first)}).annotate(day=Case(*day_numbers))
    counts = dict(recent.values_list("day").annotate(count=Count("pk")).order_by())
    return [counts.get(number, 0) for number in range(DAYS)]


def _chart(title: str, rows: QuerySet[Any], field: str) -> dict[str, Any]:
    first = timezone.localdate() - timedelta(days=DAYS - 1)
    counts = _counts_by_day(rows, field, first)
    tallest = max(*counts, 1)
    bars = []
    for number, count in enumerate(counts):
        # An empty day still shows as a line.
        height = max(round(CHART_HEIGHT * count / tallest), 1)
        bar = {
            "day": first + timedelta(days=number),
            "count": count,
            "x": BAR_SPACING * number,
            "y": CHART_HEIGHT - height,
            "height": height,
        }
        bars.append(bar)
    return {
        "title": title,
        "bars": bars,
        "total": sum(counts),
        "most": max(counts),
        "first": first,
    }


def _charts(request: PageRequest, with_tests: bool) -> list[dict[str, Any]]:
    zone = timezone.get_current_timezone_name()
    key = f"charts:{request.actor.project.pk}:{with_tests}:{zone}"
    charts = cache.get(key)
    if charts:
        return charts
    started = time.perf_counter()
    messages = messages_for(request.actor)
    facts = memories_for(request.actor)
    if not with_tests:
        messages = messages.exclude(session__user__is_test=True)
        facts = facts.exclude(user__is_test=True)
    charts = [
        _chart("Messages", messages, "created_at"),
        _chart("Facts", facts, "stated_at"),
    ]
    # A small project's charts are current; a large one's may be five minutes old.
    if time.perf_counter() - started > SLOW_SECONDS:
        cache.set(key, charts, CACHED_SECONDS)
    return charts


@screen(Permission.READ, or_on_test_users=True)
def overview(request: PageRequest) -> HttpResponse:
    actor = request.actor
    with_tests = bool(request.GET.get("tests"))
    if not actor.may(Permission.READ):
        return redirect(link(request, "playground"))
    waiting = {name: rows.count() for name, rows in queues(actor).items()}
    shown = {
        "flags": waiting["flags"],
        "facts": waiting["doubts"] + waiting["conflicts"],
        "erasures": actor.project.erasures.filter(status__in=UNFINISHED).count(),
        "failures": health.failures(),
        "embedding": progress(),
        "embedder": embedder(),
        "charts": _charts(request, with_tests),
        "with_tests": with_tests,
        "is_empty": not sessions_for(actor).exclude(user__is_test=True).exists(),
    }
    return render(request, "support/overview.html", shown)
