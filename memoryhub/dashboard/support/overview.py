"""The first page: what needs a person, what is failing, and the last 30 days."""

import time
from datetime import timedelta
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
from memoryhub.dashboard.support.review import queues
from memoryhub.memories.scopes import memories_for
from memoryhub.pipeline.embedding import progress
from memoryhub.privacy.erasure import UNFINISHED
from memoryhub.providers.embeddings.embedder import embedder

DAYS = 30
CHART_HEIGHT = 100
SLOW_SECONDS = 0.1


def _chart(title: str, rows: QuerySet[Any], field: str) -> dict[str, Any]:
    first = timezone.localdate() - timedelta(days=DAYS - 1)
    days = [first + timedelta(days=number) for number in range(DAYS)]
    # By comparison, since on SQLite TruncDate calls Python for every row.
    # Number DAYS takes future dates.
    since = [
        When(**{f"{field}__gte": start_of(first, days_later=n)}, then=n)
        for n in range(DAYS, -1, -1)
    ]
    recent = rows.filter(**{f"{field}__gte": start_of(first)}).annotate(
        day=Case(*since)
    )
    by_day = dict(recent.values_list("day").annotate(count=Count("pk")).order_by())
    counts = [by_day.get(number, 0) for number in range(DAYS)]
    heights = [
        max(round(CHART_HEIGHT * count / max(*counts, 1)), 1) for count in counts
    ]
    bars = [
        {
            "day": day,
            "count": count,
            "x": 10 * number,
            "y": CHART_HEIGHT - height,
            "height": height,
        }
        for number, (day, count, height) in enumerate(
            zip(days, counts, heights, strict=True)
        )
    ]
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
    if charts := cache.get(key):
        return charts
    started = time.perf_counter()
    messages, facts = messages_for(request.actor), memories_for(request.actor)
    if not with_tests:
        messages = messages.exclude(session__user__is_test=True)
        facts = facts.exclude(user__is_test=True)
    charts = [
        _chart("Messages", messages, "created_at"),
        _chart("Facts", facts, "stated_at"),
    ]
    # A small project's charts are current; a large one's may be five minutes old.
    if time.perf_counter() - started > SLOW_SECONDS:
        cache.set(key, charts, 300)
    return charts


@screen(Permission.READ, or_on_test_users=True)
def overview(request: PageRequest) -> HttpResponse:
    actor, with_tests = request.actor, bool(request.GET.get("tests"))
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
