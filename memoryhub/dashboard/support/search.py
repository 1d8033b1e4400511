"""One box for a user, a session or words that someone quoted."""

import re
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, prefetch_related_objects
from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.users import users_called, users_resembling
from memoryhub.audit import log as audit
from memoryhub.conversations.lookup import QUOTES, messages_saying
from memoryhub.conversations.models import Message, Session
from memoryhub.conversations.passages import searchable_text
from memoryhub.conversations.sessions import sessions_for
from memoryhub.core import limits
from memoryhub.core.querying.narrowing import Narrowed
from memoryhub.core.querying.paging import Page
from memoryhub.dashboard.shared.screen import PageRequest, link, narrowed_page, screen
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import memories_saying
from memoryhub.text.sentences import shorten

FEW = 8
SNIPPET_LENGTH = 240
# How many characters a snippet shows before the match.
LEAD_IN = 60


@dataclass(frozen=True)
class Found:
    # Those whose id or address was given, and not just a part of it or their name.
    exact_users: list[EndUser]
    users: list[EndUser]
    sessions: list[Session]
    memories: list[Memory]
    messages: Page
    as_phrase: bool

    def owners(self) -> list[EndUser | None]:
        return [
            *self.users,
            *(session.user for session in self.sessions),
            *(memory.user for memory in self.memories),
            *(message.session.user for message in self.messages.rows),
        ]


def _first_match(whole: str, text: str) -> int:
    """Where the text stands, or else one of its longest words."""
    longest_words = sorted(text.split(), key=len, reverse=True)[:5]
    for part in [text, *longest_words]:
        match = re.search(re.escape(part), whole, re.IGNORECASE)
        if match:
            return match.start()
    return 0


def _snippet(message: Message, text: str) -> str:
    whole = searchable_text(message)
    start = _first_match(whole, text) - LEAD_IN
    if start <= 0:
        return shorten(whole, SNIPPET_LENGTH)
    # Begins at a word, if one begins soon.
    space = whole.find(" ", start, start + LEAD_IN // 2)
    if space != -1:
        start = space + 1
    return "…" + shorten(whole[start:], SNIPPET_LENGTH)


def _newest(found: Narrowed[Any]) -> list[Any]:
    return list(found.for_page(["-id"], None, FEW).order_by("-id")[:FEW])


def _find(request: PageRequest, text: str, *, with_tests: bool) -> Found:
    def hidden(path_to_user: str) -> Q:
        """Matches the rows of test users, unless those were asked for."""
        if with_tests:
            return Q()
        return Q(**{f"{path_to_user}is_test": True})

    actor = request.actor
    exact_users = list(users_called(actor, text).exclude(hidden(""))[:FEW])
    users = exact_users
    if not users:
        users = _newest(users_resembling(actor, text).where(~hidden("")))
    sessions = sessions_for(actor).filter(external_id=text).exclude(hidden("user__"))
    memories = _newest(memories_saying(actor, text).where(~hidden("user__")))
    prefetch_related_objects(memories, "user")
    # As a phrase first, and failing that, as words in any order.
    for as_phrase in (True, False):
        messages = messages_saying(actor, text, as_phrase=as_phrase)
        messages = messages.where(~hidden("session__user__"))
        page = narrowed_page(request, messages, "session__user", size=25)
        if page.rows:
            break
    return Found(
        exact_users=exact_users,
        users=users,
        sessions=list(sessions.select_related("user")),
        memories=memories,
        messages=page,
        as_phrase=as_phrase,
    )


def _only_result(request: PageRequest, text: str, found: Found) -> str | None:
    """The address of the one record that was meant, if there is no doubt."""
    if "cursor" in request.GET or "all" in request.GET or found.messages.next_cursor:
        return None
    said = [row for row in found.messages.rows if row.origin != Message.Origin.BUILTIN]
    if len(found.exact_users) == 1 and not found.sessions:
        user = found.exact_users[0]
        # Other words beside the address may be a quotation from a message.
        if not said or text.lower() in (user.external_id.lower(), user.email.lower()):
            return link(request, "user", user.pk)
    if found.sessions and not found.exact_users:
        return link(request, "conversation", found.sessions[0].pk)
    if len(said) == 1 and not found.users:
        return link(
            request, "conversation", said[0].session_id, at=said[0].seq, mark=text
        )
    return None


@screen(Permission.READ)
def search(request: PageRequest) -> HttpResponse:
    typed = request.GET.get("q", "").strip()
    limits.check_size(typed, limits.QUERY_BYTES, field="The search")
    text = typed.strip(QUOTES).strip()
    if not text:
        return render(request, "support/search.html")
    with_tests = bool(request.GET.get("tests"))
    found = _find(request, text, with_tests=with_tests)
    owners = found.owners()
    audit.record(request.actor, "search", shown=owners, results=len(owners))
    address = _only_result(request, text, found)
    if address:
        return redirect(address)
    shown = {
        "text": text,
        "searched": typed,
        "users": found.users,
        "has_more_users": len(found.users) == FEW,
        "sessions": found.sessions,
        "memories": found.memories,
        "hits": [(row, _snippet(row, text)) for row in found.messages.rows],
        "page": found.messages,
        "as_phrase": found.as_phrase,
        "with_tests": with_tests,
    }
    return render(request, "support/search.html", shown)
