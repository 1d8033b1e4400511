"""The list, the transcript and its user, side by side."""

from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.audit import log as audit
from memoryhub.conversations import history
from memoryhub.conversations.models import Flag, Message, Session
from memoryhub.conversations.sessions import sessions_for
from memoryhub.dashboard.shared import filters
from memoryhub.dashboard.shared.dialogs import dialog, notify
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    action,
    form_screen,
    link,
    one,
    page_of,
    screen,
    whole_number,
)
from memoryhub.dashboard.support.transcripts import stretch
from memoryhub.learning.learner import reprocess
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import memories_for
from memoryhub.stores.backends import backend_names
from memoryhub.text.tokens import content_text
from memoryhub.transfer.exports.downloads import download
from memoryhub.transfer.exports.tables import export_conversations


class SessionFilter(filters.Filter):
    user = forms.CharField(label="User id or e-mail", required=False)
    agent = filters.options("Agent", [])
    since = filters.day_field("Active since")
    until = filters.day_field("Active until")
    flag = filters.options(
        "Flag", [("open", "Open"), ("any", "Ever flagged"), ("wrong", "Found wrong")]
    )
    backend = forms.ChoiceField(
        required=False,
        choices=lambda: [("", "Any"), *((n, n) for n in backend_names())],
    )
    tests = forms.BooleanField(label="Include test users", required=False)

    def rows(self) -> QuerySet[Session]:
        given = self.given
        lookups = {
            "agent__name": given.get("agent"),
            "backend": given.get("backend"),
            "last_message_at__gte": filters.start_of(given.get("since")),
            "last_message_at__lt": filters.start_of(given.get("until"), days_later=1),
        }
        found = sessions_for(self.actor, self.users()).filter(
            **{lookup: value for lookup, value in lookups.items() if value}
        )
        if "flag" in given:
            verdicts = {"open": [""], "wrong": ["wrong"], "any": Flag.Verdict.values}[
                given["flag"]
            ]
            found = found.filter(
                pk__in=Flag.objects.filter(verdict__in=verdicts).values("session")
            )
        return (
            found
            if given.get("tests") or "user" in given
            else found.exclude(user__is_test=True)
        )


def with_previews(sessions: list[Session]) -> list[tuple[Session, str, bool]]:
    """Each with its first question, and whether it has an open flag, in one query."""
    first = (
        Message.objects.filter(session=OuterRef("pk"), role="user")
        .order_by("seq")
        .values("body")[:1]
    )
    flagged = Exists(
        Flag.objects.filter(session=OuterRef("pk"), verdict=Flag.Verdict.OPEN)
    )
    rows = Session.objects.filter(pk__in=[session.pk for session in sessions])
    found = {pk: rest for pk, *rest in rows.values_list("pk", Subquery(first), flagged)}
    return [
        (
            session,
            content_text((found[session.pk][0] or {}).get("content")),
            found[session.pk][1],
        )
        for session in sessions
        if session.pk in found
    ]


def _listing(request: PageRequest) -> dict[str, Any]:
    form = SessionFilter(request)
    page = page_of(
        request,
        form.rows().select_related("user", "agent"),
        ["-last_message_at", "-id"],
        30,
    )
    kept = request.GET.copy()
    for name in ("at", "q"):
        kept.pop(name, None)
    return {
        "filter": form,
        "page": page,
        "rows": with_previews(page.rows),
        "list_query": kept.urlencode(),
    }


def find(request: PageRequest, pk: int) -> Session:
    return one(
        sessions_for(request.actor).select_related("user", "agent", "project"),
        "conversation",
        pk=pk,
    )


@screen(Permission.READ)
def conversations(request: PageRequest) -> HttpResponse:
    shown = _listing(request)
    audit.record(
        request.actor,
        "session.list",
        shown=[session.user for session in shown["page"].rows],
    )
    return render(request, "support/conversations/page.html", shown)


@screen(Permission.READ, or_on_test_users=True)
def conversation(request: PageRequest, pk: int) -> HttpResponse:
    session = find(request, pk)
    place = {
        name: whole_number(request.GET, name) or 0 for name in ("at", "before", "after")
    }
    shown: dict[str, Any] = {
        "session": session,
        "stretch": stretch(session, **place),
        "target": place["at"],
    }
    if request.htmx:
        audit.record(request.actor, "session.view", f"session:{pk}", user=session.user)
        return render(request, "support/conversations/transcript.html", shown)
    shown |= _listing(request)
    listed = [row.user for row in shown["page"].rows]
    audit.record(
        request.actor, "session.view", f"session:{pk}", user=session.user, shown=listed
    )
    shown |= {
        "notes": session.notes.order_by("-pk")[:50],
        "flags": session.flags.select_related("message").order_by("-pk")[:20],
    }
    if session.user:
        facts = (
            memories_for(request.actor)
            .filter(user=session.user, status=Memory.Status.ACTIVE)
            .exclude(content="")
        )
        others = session.user.sessions.exclude(pk=pk).order_by("-last_message_at")[:5]
        shown |= {
            "facts": facts.order_by("-stated_at")[:10],
            "others": with_previews(list(others)),
        }
    return render(request, "support/conversations/page.html", shown)


@action(Permission.WRITE, or_on_test_users=True)
def relearn(request: PageRequest, pk: int) -> HttpResponse:
    reprocess(request.actor, find(request, pk))
    notify(
        request,
        "The conversation was read again. Corrections and deletions stand.",
    )
    return redirect(link(request, "conversation", pk))


@form_screen(Permission.WRITE, or_on_test_users=True)
def clear_history(request: PageRequest, pk: int) -> HttpResponse:
    session = find(request, pk)
    return dialog(
        request,
        "Clear the agent's history?",
        lambda _: history.clear(request.actor, session),
        lead="The agent starts this conversation afresh. The transcript and the memories stay.",
        button="Clear history",
        done="The history is cleared.",
        then=link(request, "conversation", pk),
    )


@screen(Permission.EXPORT)
def export(request: PageRequest, pk: int | None = None) -> HttpResponseBase:
    if pk:
        rows = Session.objects.filter(pk=find(request, pk).pk)
    else:
        rows = SessionFilter(request).strictly().rows()
    if kind := request.GET.get("format"):
        pieces = export_conversations(request.actor, rows, kind)
        return download(pieces, f"conversations.{kind}")
    # Turns that a client replaced aren't exported.
    messages = Message.objects.filter(session__in=rows, replaced=False)
    counts = {"conversations": rows.count(), "messages": messages.count()}
    template = "support/conversations/export.html"
    if request.htmx:
        template += "#dialog"
    return render(request, template, {"counts": counts})
