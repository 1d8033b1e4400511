"""Relearning a user, with a preview, and reprocessing one conversation."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from memoryhub.accounts.actors import Permission
from memoryhub.accounts.models import EndUser
from memoryhub.audit import log as audit
from memoryhub.dashboard.shared.dialogs import notify
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    action,
    form_screen,
    go,
    link,
    whole_number,
)
from memoryhub.dashboard.support import conversations, users
from memoryhub.relearning import runs
from memoryhub.relearning.planning import Plan
from memoryhub.relearning.rehearsal import Outdated, Rehearsal

# How long one request reads. The page then sends the next.
READING_SECONDS = 3
REPROCESSING_SECONDS = 10


def _finish(request: PageRequest, rehearsal: Rehearsal, done: str) -> None:
    try:
        plan = Plan(rehearsal)
        runs.carry_out(request.actor, plan)
    finally:
        rehearsal.discard()
    notify(request, f"{done}: {runs.summary(plan.counts)}.")
    if plan.without_verdict:
        messages.warning(
            request,
            "Messages left as they were, for want of a model's answer: "
            f"{len(plan.without_verdict):,}.",
        )


def _take_step(request: PageRequest, person: EndUser) -> str:
    """Does what the pressed button asks, and returns the address to go to."""
    step = request.POST.get("step")
    here = link(request, "relearn-user", person.pk)
    if step == "begin":
        runs.read_for(runs.begin(request.actor, person), READING_SECONDS)
        return here
    rehearsal = Rehearsal.of(person)
    # A colleague may have begun another, whose preview this person hasn't seen.
    shown_pk = whole_number(request.POST, "rehearsal")
    if rehearsal is None or rehearsal.stand_in.pk != shown_pk:
        raise Outdated
    if step == "cancel":
        rehearsal.discard()
    elif step == "apply" and rehearsal.is_finished():
        _finish(request, rehearsal, "Relearned")
    else:
        runs.read_for(rehearsal, READING_SECONDS)
        return here
    return link(request, "user", person.pk)


def _state_of(rehearsal: Rehearsal | None) -> dict[str, Any]:
    if rehearsal is None:
        return {}
    try:
        rehearsal.check_current()
        if rehearsal.is_finished():
            return {"rehearsal": rehearsal, "plan": Plan(rehearsal)}
    except Outdated:
        return {}
    return {"rehearsal": rehearsal, "read": rehearsal.count_read()}


@form_screen(Permission.WRITE, or_on_test_users=True)
def relearn(request: PageRequest, pk: int) -> HttpResponse:
    person = users.find(request, pk)
    request.actor.require(Permission.WRITE, person)
    if request.method == "POST":
        try:
            return go(request, _take_step(request, person))
        except Outdated as refusal:
            messages.warning(request, refusal.message)
            return go(request, link(request, "relearn-user", pk))
    shown = _state_of(Rehearsal.of(person))
    if "plan" in shown:
        audit.record(request.actor, "user.view", f"user:{pk}", user=person)
        shown["summary"] = runs.summary(shown["plan"].counts)
    return render(request, "support/users/relearn.html", {"person": person, **shown})


@action(Permission.WRITE, or_on_test_users=True)
def reprocess(request: PageRequest, pk: int) -> HttpResponse:
    """Relearns one conversation at once, or on the user's page if that takes long."""
    session = conversations.find(request, pk)
    if session.user is None:
        messages.warning(request, "This conversation has no user to learn about.")
        return go(request, link(request, "conversation", pk))
    rehearsal = runs.begin(request.actor, session.user, session)
    runs.read_for(rehearsal, REPROCESSING_SECONDS)
    if not rehearsal.is_finished():
        return go(request, link(request, "relearn-user", session.user.pk))
    _finish(request, rehearsal, "The conversation was read again")
    return go(request, link(request, "conversation", pk))
