"""A conversation's transcript, with the scorecard beside it."""

from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.audit import log as audit
from memoryhub.conversations.models import Session
from memoryhub.conversations.review import add_note
from memoryhub.core.errors import Conflict, Invalid, TooLarge
from memoryhub.dashboard.quality.review_tabs import Place, frame, place_in
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    action,
    form_screen,
    link,
    whole_number,
)
from memoryhub.dashboard.support.conversations import find
from memoryhub.dashboard.support.transcripts import stretch
from memoryhub.grading import assignments, claims, grades
from memoryhub.grading.checklists import checklist_of
from memoryhub.grading.models import Assignment, Grade
from memoryhub.grading.reviewers import reviewers_of

OPINION_PREFIX = "signal-"
NOTES_SHOWN = 5
# A form's `comment`, `missed` and `opinions`, as `grades.give` takes them.
Draft = dict[str, Any]


def _draft_in(posted: QueryDict) -> Draft:
    opinions = {
        name.removeprefix(OPINION_PREFIX): answer == "agree"
        for name, answer in posted.items()
        if name.startswith(OPINION_PREFIX) and answer in ("agree", "disagree")
    }
    return {
        "comment": posted.get("comment", ""),
        "missed": posted.getlist("missed"),
        "opinions": opinions,
    }


def _kept_draft(session: Session) -> Draft:
    drafts = Assignment.objects.filter(session=session).values_list("draft", flat=True)
    return drafts.first() or {}


def show(
    request: PageRequest,
    session: Session,
    place: Place,
    *,
    queue: str = "",
    **shown: Any,
) -> HttpResponse:
    """`shown` may hold a `draft` with its `error`, a `grade`, or why it is `taken`."""
    draft = shown.setdefault("draft", _kept_draft(session))
    opinions = draft.get("opinions", {})
    shown |= frame(request, place, queue) | {
        "is_served": bool(queue),
        "session": session,
        "stretch": stretch(session),
        "feedback": session.feedback.filter(message=None).first(),
        "notes": session.notes.order_by("-pk")[:NOTES_SHOWN],
        "checklist": checklist_of(request.actor.project),
        "signals": [
            {
                "field": OPINION_PREFIX + key,
                "signal": signal,
                "agrees": opinions.get(key),
            }
            for key, signal in grades.signals_of(session).items()
        ],
    }
    audit.record(
        request.actor, "review.view", f"session:{session.pk}", user=session.user
    )
    return render(request, "quality/scorecard.html", shown)


def _claim(actor: Actor, session: Session) -> str:
    """Claims the conversation, or else says who has it."""
    colleagues = reviewers_of(actor.project).exclude(pk=actor.staff_pk or 0)
    theirs = assignments.open_in(actor.project).filter(reviewer__in=colleagues)
    owner = theirs.filter(session=session).values_list("reviewer__username", flat=True)
    if owner:
        return f"This conversation is assigned to {owner[0]}."
    if claims.take(actor, session):
        return ""
    holder = claims.holder_of(actor, session) or "A colleague"
    return f"{holder} is grading this conversation now."


def _give(request: PageRequest, session: Session) -> HttpResponse:
    place = place_in(request.POST)
    draft = _draft_in(request.POST)
    try:
        given = grades.give(
            request.actor,
            session,
            request.POST.get("verdict", ""),
            checklist_version=whole_number(request.POST, "checklist"),
            **draft,
        )
    except grades.AlreadyGraded as refusal:
        messages.warning(request, refusal.message)
        # An empty comment is refused as a note, and is no loss.
        with suppress(Invalid):
            add_note(request.actor, session, draft["comment"])
            messages.warning(request, "Your comment is kept there as a note.")
        return redirect(place.address(request))
    except (Conflict, Invalid, TooLarge) as refusal:
        return show(request, session, place, draft=draft, error=refusal.message)
    return redirect(place.address(request, graded=given.pk))


@form_screen(Permission.REVIEW)
def grade(request: PageRequest, pk: int) -> HttpResponse:
    session = find(request, pk)
    if request.method == "POST":
        return _give(request, session)
    place = place_in(request.GET)
    if given := Grade.objects.filter(session=session).first():
        may_undo = grades.may_take_back(request.actor, given)
        return show(request, session, place, grade=given, may_undo=may_undo)
    return show(request, session, place, taken=_claim(request.actor, session))


@action(Permission.REVIEW)
def undo(request: PageRequest, pk: int) -> HttpResponse:
    session = find(request, pk)
    place = place_in(request.POST)
    try:
        grades.take_back(
            request.actor, session, grade_pk=whole_number(request.POST, "grade")
        )
    except Conflict as refusal:
        messages.warning(request, refusal.message)
    else:
        messages.success(request, "The grade is taken back.")
    return redirect(
        link(request, "grade", pk, only=place.only, skip=place.skip or None)
    )
