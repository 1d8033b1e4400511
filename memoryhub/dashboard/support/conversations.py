"""The Conversations screen: the list, a transcript and its user, side by side."""

from typing import Any
from urllib.parse import urlencode

from django.db.models import Min, QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render

from memoryhub.accounts.actors import Permission
from memoryhub.audit import log as audit
from memoryhub.browsing.outcomes import outcomes_of
from memoryhub.conversations import history
from memoryhub.conversations.lookup import QUOTES
from memoryhub.conversations.models import Message, Note, Session
from memoryhub.conversations.sessions import sessions_for
from memoryhub.dashboard.shared.dialogs import dialog, render_dialog
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    form_screen,
    link,
    narrowed_page,
    one,
    screen,
    whole_number,
)
from memoryhub.dashboard.support.conversation_filter import ConversationFilter
from memoryhub.dashboard.support.previews import with_previews
from memoryhub.dashboard.support.transcripts import stretch
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import memories_for
from memoryhub.signals.models import Signal
from memoryhub.transfer.exports.downloads import download
from memoryhub.transfer.exports.tables import export_conversations

LIST_SIZE = 30
ORDER = ("-last_message_at", "-id")
# A greater total is shown as this with a plus.
MOST_COUNTED = 1000
NOTES_SHOWN = 50
FLAGS_SHOWN = 20
FACTS_SHOWN = 10
OTHER_SESSIONS_SHOWN = 5


def _listing(request: PageRequest) -> dict[str, Any]:
    form = ConversationFilter(request)
    found = form.narrowed()
    page = narrowed_page(request, found, "user", "agent", order=ORDER, size=LIST_SIZE)
    total = found.count_up_to(MOST_COUNTED)
    outcomes = outcomes_of(page.rows)
    # The list's links keep its filter and its page, but not the place in a transcript.
    on_page = form.query()
    if request.GET.get("cursor"):
        on_page["cursor"] = request.GET["cursor"]
    return {
        "filter": form,
        "page": page,
        "rows": [(*row, outcomes[row.session.pk]) for row in with_previews(page.rows)],
        "total": min(total, MOST_COUNTED),
        "has_more": total > MOST_COUNTED,
        "chips": [
            (words, urlencode(form.query(without=name)))
            for name, words in form.in_words().items()
        ],
        "filter_values": form.query().items(),
        "filter_query": urlencode(form.query()),
        "list_query": urlencode(on_page),
    }


def _jumps(session: Session) -> list[tuple[str, str, int]]:
    """The label, the tone and the first message of each kind of mark on a message."""
    rated = session.feedback.exclude(message=None).values_list("rating")
    signals = session.signals.values_list("name")
    jumps = [
        (f"Rated {rating}", rating, seq)
        for rating, seq in rated.annotate(seq=Min("message__seq"))
    ]
    for name, seq in signals.annotate(seq=Min("message__seq")):
        jumps.append((str(Signal.Name(name).label), "warn", seq))
    return sorted(jumps, key=lambda jump: jump[2])


def newest_notes(session: Session) -> QuerySet[Note]:
    return session.notes.order_by("-pk")[:NOTES_SHOWN]


def _side_panel(request: PageRequest, session: Session) -> dict[str, Any]:
    flags = session.flags.select_related("message").order_by("-pk")
    shown: dict[str, Any] = {
        "notes": newest_notes(session),
        "jumps": _jumps(session),
        "flags": flags[:FLAGS_SHOWN],
        "feedback": session.feedback.filter(message=None).first(),
    }
    if session.user:
        facts = memories_for(request.actor).filter(user=session.user)
        facts = facts.filter(status=Memory.Status.ACTIVE).exclude(content="")
        shown["facts"] = facts.order_by("-stated_at")[:FACTS_SHOWN]
        others = session.user.sessions.exclude(pk=session.pk)
        others = others.order_by("-last_message_at")
        shown["others"] = with_previews(list(others[:OTHER_SESSIONS_SHOWN]))
    return shown


def find(request: PageRequest, pk: int) -> Session:
    sessions = sessions_for(request.actor).select_related("user", "agent", "project")
    return one(sessions, "conversation", pk=pk)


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
    """The whole screen, or for htmx only a further stretch of the transcript."""
    session = find(request, pk)
    at = whole_number(request.GET, "at") or 0
    before = whole_number(request.GET, "before") or 0
    after = whole_number(request.GET, "after") or 0
    shown: dict[str, Any] = {
        "session": session,
        "stretch": stretch(session, at=at, before=before, after=after),
        "target": at,
        "marked": request.GET.get("mark") or request.GET.get("q", "").strip(QUOTES),
    }
    if request.htmx:
        audit.record(request.actor, "session.view", f"session:{pk}", user=session.user)
        return render(request, "support/conversations/transcript.html", shown)
    shown |= _listing(request)
    listed = [row.user for row in shown["page"].rows]
    audit.record(
        request.actor, "session.view", f"session:{pk}", user=session.user, shown=listed
    )
    shown |= _side_panel(request, session)
    return render(request, "support/conversations/page.html", shown)


@form_screen(Permission.WRITE, or_on_test_users=True)
def clear_history(request: PageRequest, pk: int) -> HttpResponse:
    session = find(request, pk)
    return dialog(
        request,
        "Clear the agent's history?",
        lambda _: history.clear(request.actor, session),
        lead="The agent starts this conversation afresh. The transcript and the "
        "memories stay.",
        button="Clear history",
        done="The history is cleared.",
        then=link(request, "conversation", pk),
    )


@screen(Permission.EXPORT)
def export(request: PageRequest, pk: int | None = None) -> HttpResponseBase:
    filters = ""
    if pk:
        rows = Session.objects.filter(pk=find(request, pk).pk)
    else:
        chosen = ConversationFilter(request).strictly()
        rows, filters = chosen.rows(), chosen.in_a_sentence()
    kind = request.GET.get("format")
    if kind:
        pieces = export_conversations(request.actor, rows, kind)
        return download(pieces, f"conversations.{kind}")
    # Turns that a client replaced aren't exported.
    messages = Message.objects.filter(session__in=rows, replaced=False)
    counts = {"conversations": rows.count(), "messages": messages.count()}
    return render_dialog(
        request,
        "support/conversations/export.html",
        {"counts": counts, "filters": filters},
    )
