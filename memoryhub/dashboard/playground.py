"""Settings, chat and inspector, side by side."""

import json
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.accounts.users import ensure_user
from memoryhub.agents import versions
from memoryhub.audit import log as audit
from memoryhub.chat import turn
from memoryhub.chat.outcome import Relay
from memoryhub.conversations.incoming import parse_messages
from memoryhub.core.errors import Refusal
from memoryhub.core.ids import new_id
from memoryhub.dashboard import snippets
from memoryhub.dashboard.bench import Bench, test_users
from memoryhub.dashboard.conversations import with_previews
from memoryhub.dashboard.dialogs import bound, dialog, notify
from memoryhub.dashboard.replies import explanation_of
from memoryhub.dashboard.screen import (
    PageRequest,
    action,
    form_screen,
    link,
    one,
    screen,
    whole_number,
)
from memoryhub.dashboard.transcripts import Entry, stretch
from memoryhub.learning.learner import UNFINISHED
from memoryhub.memories.scopes import memories_for
from memoryhub.workbench import sandbox
from memoryhub.workbench.models import Fork

TO_TELL = [
    "My name is Alice and I live in Lisbon",
    "Remember I prefer dark mode",
    "I'm vegetarian",
]
TO_ASK = ["What's my name?", "What do you know about me?"]


def _inspected(request: PageRequest, entries: list[Entry]) -> dict[str, Any]:
    replies = [entry for entry in entries if entry.message.context_id]
    chosen = next(
        (e for e in replies if str(e.message.seq) == request.GET.get("turn")),
        replies[-1] if replies else None,
    )
    if chosen is None:
        return {}
    asked = [
        entry
        for entry in entries
        if entry.message.role == "user" and entry.message.seq < chosen.message.seq
    ]
    shown = {"inspected": chosen.message, "asked": asked[-1] if asked else None}
    return shown | explanation_of(request.actor, chosen.message.context)


def _snippets(
    request: PageRequest, bench: Bench, entries: list[Entry]
) -> dict[str, str]:
    said = [
        entry.message.text for entry in entries if entry.message.role == "user"
    ] or TO_TELL[:1]
    body = {
        "agent": bench.version.agent.name,
        "version": bench.query()["version"],
        "user_id": bench.user.external_id,
    }
    body = {name: value for name, value in body.items() if value} | {
        "session_id": bench.session_id,
        "message": said[-1],
    }
    return {
        "curl": snippets.curl(request, "chat", body),
        "python": snippets.python(request, "chat", body),
    }


@screen(Permission.PLAY)
def playground(request: PageRequest) -> HttpResponse:
    bench = Bench.of(request)
    if "session" not in request.GET:
        return redirect(link(request, "playground", **bench.query()))
    entries = (
        stretch(bench.session, before=bench.session.last_seq + 1).entries
        if bench.session
        else []
    )
    if bench.user.copy_of and not bench.user.copy_of.is_test:
        audit.record(
            request.actor, "fork.view", f"user:{bench.user.pk}", user=bench.user.copy_of
        )
    facts = list(
        memories_for(request.actor)
        .filter(user=bench.user)
        .exclude(content="")
        .order_by("-updated_at")[:50]
    )
    in_sandbox = Fork.objects.filter(
        request.actor.visible(via="session__", of=test_users(request.actor))
    )
    forks = in_sandbox.select_related("session").order_by("-pk")
    shown = {
        "bench": bench,
        "session": bench.session,
        "entries": entries,
        "facts": facts,
        "suggestions": [] if entries else TO_ASK if facts else TO_TELL,
        "is_learning": any(entry.message.learning in UNFINISHED for entry in entries),
        "unanswered": entries[-1].message
        if entries and entries[-1].message.role == "user"
        else None,
        "sessions": with_previews(
            list(bench.user.sessions.order_by("-last_message_at")[:8])
        ),
        "fork": forks.filter(session__user=bench.user).first(),
        "forks": forks[:8],
        "state": link(request, "playground", **bench.query()).partition("?")[2],
        "new_session": link(
            request, "playground", **bench.query(session=new_id("ses"))
        ),
        "latest": versions.latest_version(bench.version.agent).number,
    }
    shown |= (
        bench.choices()
        | _inspected(request, entries)
        | _snippets(request, bench, entries)
    )
    return render(request, "playground/page.html", shown)


def _lines(exchange: turn.Exchange) -> Iterator[str]:
    try:
        with closing(Relay(exchange.answer(stream=True))) as relay:
            for piece in relay:
                yield json.dumps({"text": piece}) + "\n"
        yield json.dumps({"done": True, "stored": exchange.recorder is not None}) + "\n"
    except Refusal as refusal:
        yield json.dumps({"error": refusal.message}) + "\n"


@action(Permission.PLAY)
def send(request: PageRequest) -> HttpResponseBase:
    bench = Bench.of(request)
    asked = turn.ChatRequest(
        parse_messages(
            request.actor.project,
            [{"role": "user", "content": request.POST.get("message", "")}],
        ),
        bench.session_id,
        bench.user.external_id,
        bench.version.agent.name,
        bench.version.number,
        backend=bench.backend,
        model=bench.model,
    )
    lines = _lines(turn.begin(request.actor, asked))
    return StreamingHttpResponse(
        lines, content_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"}
    )


@action(Permission.EDIT_AGENTS)
def save_draft(request: PageRequest) -> HttpResponse:
    bench, expected = Bench.of(request), whole_number(request.POST, "latest")
    settings = versions.settings_of(bench.version) | {
        "instructions": request.POST.get("instructions", "")
    }
    settings |= {
        name: chosen
        for name in ("model", "backend")
        if (chosen := getattr(bench, name))
    }
    draft = versions.change_agent(
        request.actor,
        bench.version.agent,
        publish=False,
        expected_version=expected,
        **settings,
    )
    is_live = draft == bench.version.agent.published
    notify(
        request,
        "Nothing was changed."
        if is_live
        else f"Version {draft.number} is a draft. No customer sees it.",
    )
    return redirect(
        link(
            request,
            "playground",
            **bench.query(version=draft.number, model="", backend=""),
        )
    )


class NewUser(forms.Form):
    user_id = forms.CharField(
        label="Id", help_text="Test users stay out of support's lists and charts."
    )


@form_screen(Permission.PLAY)
def new_user(request: PageRequest) -> HttpResponse:
    bench = Bench.of(request)
    return dialog(
        request,
        "New test user",
        transaction.atomic(
            lambda data: ensure_user(request.actor, data["user_id"], is_test=True)
        ),
        form=bound(request, NewUser),
        button="Create",
        done="",
        then=lambda user: link(
            request, "playground", **bench.query(user=user.pk, session=None)
        ),
    )


@form_screen(Permission.PLAY)
def discard_user(request: PageRequest) -> HttpResponse:
    bench = Bench.of(request)

    def discard(_: Any) -> None:
        sandbox.discard(request.actor, bench.user)
        audit.record(
            request.actor, "user.delete", f"user:{bench.user.pk}", user=bench.user
        )

    return dialog(
        request,
        f"Discard {bench.user.label}?",
        discard,
        lead="Saved scenarios stay. It removes this test user's:",
        counts={
            "sessions": bench.user.sessions.count(),
            "memories": bench.user.memories.count(),
        },
        button="Discard",
        done="The test user is discarded.",
        then=link(request, "playground", **bench.query(user=None, session=None)),
        danger=True,
    )


@screen(Permission.PLAY)
def open_fork(request: PageRequest, pk: int) -> HttpResponse:
    fork = one(
        Fork.objects.filter(session__project=request.actor.project), "fork", pk=pk
    )
    return redirect(
        link(
            request,
            "playground",
            user=fork.session.user_id,
            session=fork.session.external_id,
        )
    )
