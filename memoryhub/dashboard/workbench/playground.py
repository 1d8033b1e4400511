"""The playground's page, and its actions on prompts and test users."""

from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.users import ensure_user
from memoryhub.agents import versions
from memoryhub.agents.models import AgentVersion
from memoryhub.audit import log as audit
from memoryhub.core.errors import Conflict, Refusal
from memoryhub.dashboard.shared.dialogs import bound, dialog, notify
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    form_screen,
    link,
    one,
    screen,
    whole_number,
)
from memoryhub.dashboard.workbench import playground_panes as panes
from memoryhub.dashboard.workbench.bench import Bench
from memoryhub.workbench import sandbox
from memoryhub.workbench.models import Fork


def _address(request: PageRequest, bench: Bench, **changes: Any) -> str:
    return link(request, "playground", **bench.query(**changes))


def _page(request: PageRequest, bench: Bench, **extra: Any) -> HttpResponse:
    original = bench.user.copy_of
    if original and not original.is_test:
        audit.record(request.actor, "fork.view", f"user:{bench.user.pk}", user=original)
    shown = panes.everything(request, bench) | extra
    return render(request, "workbench/playground/page.html", shown)


@screen(Permission.PLAY)
def playground(request: PageRequest) -> HttpResponse:
    bench = Bench.of(request)
    if request.GET.get("session") != bench.session_id:
        return redirect(_address(request, bench))
    return _page(request, bench)


def _save_prompt(request: PageRequest, bench: Bench, prompt: str) -> AgentVersion:
    changes = {
        "instructions": prompt,
        "model": bench.model or bench.version.model,
        "backend": bench.backend or bench.version.backend,
    }
    latest = versions.latest_version(bench.version.agent)
    if whole_number(request.POST, "latest") not in (None, latest.number):
        # Saving twice is no conflict.
        wanted = versions.settings_of(bench.version) | changes
        if versions.settings_of(latest) == wanted:
            return latest
        raise Conflict(
            f"{latest.author or 'Someone'} saved version {latest.number} while you "
            "were editing. Your prompt is kept below. Save again to make it the next "
            "version.",
            field="version",
        )
    return versions.change_version(
        request.actor,
        bench.version,
        changes,
        publish=False,
        expected_version=latest.number,
    )


@form_screen(Permission.EDIT_AGENTS)
def save_draft(request: PageRequest) -> HttpResponse:
    """Saves the prompt. If that is refused, shows the page with it still typed."""
    bench = Bench.of(request)
    if request.method != "POST":
        return redirect(_address(request, bench))
    prompt = request.POST.get("instructions", "")
    try:
        draft = _save_prompt(request, bench, prompt)
    except Refusal as refusal:
        return _page(request, bench, typed_prompt=prompt, refusal=refusal)
    if draft == bench.version:
        notify(request, "Nothing was changed.")
    else:
        notify(request, f"Version {draft.number} is a draft. No customer sees it.")
    return redirect(
        _address(request, bench, version=draft.number, model="", backend="")
    )


class NewUser(forms.Form):
    user_id = forms.CharField(
        label="Id", help_text="Test users stay out of support's lists and charts."
    )


@form_screen(Permission.PLAY)
def new_user(request: PageRequest) -> HttpResponse:
    bench = Bench.of(request)

    @transaction.atomic
    def create(data: dict[str, Any]) -> EndUser:
        return ensure_user(request.actor, data["user_id"], is_test=True)

    return dialog(
        request,
        "New test user",
        create,
        form=bound(request, NewUser),
        button="Create",
        done="",
        then=lambda user: _address(request, bench, user=user.pk, session=None),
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
        then=_address(request, bench, user=None, session=None),
        danger=True,
    )


@screen(Permission.PLAY)
def open_fork(request: PageRequest, pk: int) -> HttpResponse:
    forks = Fork.objects.filter(session__project=request.actor.project)
    session = one(forks, "fork", pk=pk).session
    return redirect(
        link(request, "playground", user=session.user_id, session=session.external_id)
    )
