"""One box for a user, a session or words that someone quoted."""

import re

from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.accounts.users import users_called, users_like
from memoryhub.audit import log as audit
from memoryhub.conversations.lookup import search_messages
from memoryhub.conversations.models import Message
from memoryhub.conversations.passages import searchable_text
from memoryhub.conversations.sessions import sessions_for
from memoryhub.core import limits
from memoryhub.dashboard.screen import PageRequest, link, page_of, screen
from memoryhub.memories.scopes import memories_saying
from memoryhub.text.sentences import shorten

FEW = 8
QUOTES = "\"'“”‘’„«»"


def _snippet(message: Message, text: str) -> str:
    whole = searchable_text(message)
    places = (
        re.search(re.escape(part), whole, re.IGNORECASE)
        for part in [text, *sorted(text.split(), key=len)[::-1][:5]]
    )
    start = max(next((place.start() for place in places if place), 0) - 60, 0)
    start = whole.find(" ", start, start + 30) + 1 or start if start else 0
    return "…" * bool(start) + shorten(whole[start:], 240)


@screen(Permission.READ)
def search(request: PageRequest) -> HttpResponse:
    actor, typed, with_tests = (
        request.actor,
        request.GET.get("q", "").strip(),
        bool(request.GET.get("tests")),
    )
    limits.check_size(typed, limits.QUERY_BYTES, field="The search")
    if not (text := typed.strip(QUOTES).strip()):
        return render(request, "search.html")
    hidden = Q() if with_tests else Q(user__is_test=True)
    shown_users = Q() if with_tests else Q(is_test=False)
    exact_users = list(users_called(actor, text).filter(shown_users)[:FEW])
    users = exact_users or list(
        users_like(actor, text).filter(shown_users).order_by("-pk")[:FEW]
    )
    sessions = list(
        sessions_for(actor)
        .exclude(hidden)
        .filter(external_id=text)
        .select_related("user")
    )
    memories = list(
        memories_saying(actor, text).exclude(hidden).select_related("user")[:FEW]
    )
    for as_phrase in (True, False):
        found = search_messages(actor, text, as_phrase=as_phrase).select_related(
            "session__user"
        )
        page = page_of(
            request,
            found if with_tests else found.exclude(session__user__is_test=True),
            size=25,
        )
        if page.rows:
            break
    owners = [
        *users,
        *(row.user for row in sessions),
        *(row.user for row in memories),
        *(row.session.user for row in page.rows),
    ]
    audit.record(actor, "search", shown=owners, results=len(owners))

    said = [
        message for message in page.rows if message.origin != Message.Origin.BUILTIN
    ]
    if not ("cursor" in request.GET or "all" in request.GET or page.next_cursor):
        if len(exact_users) == 1 and not sessions:
            return redirect(link(request, "user", exact_users[0].pk))
        if sessions and not exact_users:
            return redirect(link(request, "conversation", sessions[0].pk))
        if len(said) == 1 and not users:
            return redirect(
                link(
                    request, "conversation", said[0].session_id, at=said[0].seq, q=text
                )
            )
    hits = [(message, _snippet(message, text)) for message in page.rows]
    shown = {
        "text": text,
        "users": users,
        "sessions": sessions,
        "memories": memories,
        "hits": hits,
        "page": page,
    }
    return render(
        request,
        "search.html",
        shown | {"as_phrase": as_phrase, "with_tests": with_tests},
    )
