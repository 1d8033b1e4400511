"""Gathers what the playground's three panes show."""

from typing import Any

from memoryhub.agents import versions
from memoryhub.chat.intake import awaits_reply
from memoryhub.conversations.models import Session
from memoryhub.core.ids import new_id
from memoryhub.dashboard.shared import snippets
from memoryhub.dashboard.shared.explaining import explanation_of
from memoryhub.dashboard.shared.screen import PageRequest, link, page_of
from memoryhub.dashboard.support.previews import with_previews
from memoryhub.dashboard.support.transcripts import Entry, stretch
from memoryhub.dashboard.workbench.bench import Bench, test_users
from memoryhub.learning.learner import UNFINISHED
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import memories_for
from memoryhub.workbench import live_reply, trials
from memoryhub.workbench.models import Fork

LIST_SIZE = 8
MOST_FACTS = 50
TO_TELL = [
    "My name is Alice and I live in Lisbon",
    "Remember I prefer dark mode",
    "I'm vegetarian",
]
TO_ASK = ["What's my name?", "What do you know about me?"]

Shown = dict[str, Any]


def everything(request: PageRequest, bench: Bench) -> Shown:
    entries = []
    if bench.session:
        entries = stretch(bench.session, before=bench.session.last_seq + 1).entries
    remembered = memories_for(request.actor).filter(user=bench.user).exclude(content="")
    remembered = remembered.exclude(origin=Memory.Origin.DEFAULT)
    facts = list(remembered.order_by("-updated_at")[:MOST_FACTS])
    address = link(request, "playground", **bench.query())
    return {
        "bench": bench,
        "session": bench.session,
        "facts": facts,
        "state": address.partition("?")[2],
        "new_session": link(
            request, "playground", **bench.query(session=new_id("ses"))
        ),
        **_settings(request, bench),
        **_chat(bench, entries, facts),
        **_inspected_turn(request, entries),
        **_snippets(request, bench, entries),
    }


def _settings(request: PageRequest, bench: Bench) -> Shown:
    actor = request.actor
    in_sandbox = actor.visible(via="session__", of=test_users(actor))
    forks = Fork.objects.filter(in_sandbox)
    return {
        **bench.choices(),
        "forks": page_of(request, forks, size=LIST_SIZE),
        "fork": forks.filter(session__user=bench.user).order_by("-pk").first(),
        "sessions": _recent_sessions(request, bench),
        "latest": versions.latest_version(bench.version.agent),
        "remember_warning": _remember_warning(bench),
        "typed_prompt": bench.version.instructions,
    }


def _remember_warning(bench: Bench) -> str:
    model = bench.model or bench.version.model
    return versions.remember_warning(versions.adjusted(bench.version, {"model": model}))


def _recent_sessions(
    request: PageRequest, bench: Bench
) -> list[tuple[Session, str, str]]:
    """The user's sessions, each with its opening words and its address."""
    recent = bench.user.sessions.select_related("agent").order_by("-last_message_at")
    rows = []
    for session, opening, _ in with_previews(list(recent[:LIST_SIZE])):
        query = bench.query(session=session.external_id)
        if session.agent != bench.version.agent:
            query |= {"agent": session.agent.name, "version": None}
        rows.append((session, opening, link(request, "playground", **query)))
    return rows


def _chat(bench: Bench, entries: list[Entry], facts: list[Memory]) -> Shown:
    suggestions = []
    if not entries:
        suggestions = TO_ASK if facts else TO_TELL
    shown: Shown = {"entries": entries, "suggestions": suggestions}
    if bench.session and live_reply.is_being_written(bench.session):
        shown["is_replying"] = True
    elif bench.session and bench.version.memory:
        shown["is_unanswered"] = awaits_reply(bench.session)
    return shown


def _inspected_turn(request: PageRequest, entries: list[Entry]) -> Shown:
    """The reply that the address names, or else the newest, with its question."""
    shown: Shown = {
        "is_learning": any(entry.message.learning in UNFINISHED for entry in entries)
    }
    replies = [entry.message for entry in entries if entry.message.context_id]
    if not replies:
        return shown
    by_seq = {str(reply.seq): reply for reply in replies}
    reply = by_seq.get(request.GET.get("turn", ""), replies[-1])
    shown["inspected"] = reply
    for entry in entries:
        if entry.message.role == "user" and entry.message.seq < reply.seq:
            shown["asked"] = entry
    if reply.context:
        shown["said_before"] = trials.as_lines(reply.context)
    return shown | explanation_of(request.actor, reply.context)


def _snippets(request: PageRequest, bench: Bench, entries: list[Entry]) -> Shown:
    said = [entry.message.text for entry in entries if entry.message.role == "user"]
    body: dict[str, Any] = {"agent": bench.version.agent.name}
    if bench.version != bench.version.agent.published:
        body["version"] = bench.version.number
    body["user_id"] = bench.user.external_id
    body["session_id"] = bench.session_id
    body["message"] = said[-1] if said else TO_TELL[0]
    return {
        "curl": snippets.curl(request, "chat", body),
        "python": snippets.python(request, "chat", body),
    }
