"""Review serves one item at a time: a conversation to grade, a flag, or a fact."""

from dataclasses import replace
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.audit import log as audit
from memoryhub.conversations import review as reviews
from memoryhub.conversations.models import Flag, Session
from memoryhub.conversations.sessions import sessions_for
from memoryhub.core.errors import Conflict, Invalid, NotFound
from memoryhub.dashboard.quality import review_tabs, scorecard
from memoryhub.dashboard.shared.explaining import explanation_of
from memoryhub.dashboard.shared.screen import PageRequest, action, screen
from memoryhub.dashboard.support.transcripts import lay_out
from memoryhub.grading import claims
from memoryhub.grading.queues import queues, serve
from memoryhub.memories import editing

MESSAGES_SHOWN = 7
MESSAGES_AFTER = 2
VERDICTS = {
    "flags": {"wrong": "The reply was wrong", "fine": "The reply was fine"},
    "doubts": {"active": "Keep it as a fact", "muted": "Don't use it"},
    "conflicts": {
        "newer": "Only the newer holds",
        "older": "Only the older holds",
        "both": "Both hold",
    },
}


def _flag_evidence(actor: Actor, flag: Flag) -> dict[str, Any]:
    """The messages around a flag, the notes, and what went into a flagged reply."""
    end = flag.session.last_seq
    context = None
    if flag.message:
        end = flag.message.seq + MESSAGES_AFTER
        context = flag.message.context
    newest_first = flag.session.messages.filter(seq__lte=end).order_by("-seq")
    messages_shown = list(newest_first[:MESSAGES_SHOWN])
    messages_shown.reverse()
    shown = {
        "session": flag.session,
        "entries": lay_out(messages_shown),
        "notes": flag.session.notes.order_by("-pk")[:5],
    }

    return shown | explanation_of(actor, context)


def _present(actor: Actor, queue: str, item: Any) -> dict[str, Any]:
    """What the page shows of one item. Records that it was seen."""
    shown = {"queue": queue, "item": item, "verdicts": VERDICTS[queue]}
    if queue == "flags":
        person = item.session.user
        target = f"session:{item.session_id}"
        shown |= _flag_evidence(actor, item)
    else:
        person = item.user
        target = item.public_id
    audit.record(actor, "review.view", target, user=person)
    return shown | {"person": person}


@screen(Permission.REVIEW)
def review(request: PageRequest) -> HttpResponse:
    place = review_tabs.place_in(request.GET)
    served = serve(request.actor, place.queues, place.skip)
    if served is None:
        shown = review_tabs.frame(request, place)
        return render(request, "quality/review.html", shown)
    place = replace(place, skip=served.skip)
    if isinstance(served.item, Session):
        return scorecard.show(request, served.item, place, queue=served.queue)
    shown = review_tabs.frame(request, place, served.queue)
    shown |= _present(request.actor, served.queue, served.item)
    return render(request, "quality/review.html", shown)


@action(Permission.REVIEW)
def keep(request: PageRequest, queue: str, pk: int) -> HttpResponse:
    """Renews the claim of an open page. Answers with a notice if it came too late."""
    actor = request.actor
    if queue in VERDICTS:
        waiting = queues(actor)[queue]
    else:
        waiting = sessions_for(actor).filter(grade=None)
    item = waiting.filter(pk=pk).first()
    notice = "This one no longer waits for a verdict."
    if item:
        claims.renew(actor, item)
        notice = ""
        if holder := claims.holder_of(actor, item):
            notice = f"{holder} took this one over while you were away."
    return render(request, "quality/review_frame.html#taken", {"notice": notice})


def _apply_verdict(actor: Actor, queue: str, pk: int, verdict: str) -> None:
    item = queues(actor)[queue].filter(pk=pk).first()
    if item is None:
        raise Conflict("A colleague has already decided that one.")
    if queue == "flags":
        reviews.decide_flag(actor, item, verdict)
    elif queue == "doubts":
        editing.edit_memory(
            actor,
            item,
            status=verdict,
            reason="Reviewed",
            expected_version=item.version,
        )
    else:
        editing.settle_conflict(actor, item, keep=verdict)


@action(Permission.REVIEW)
def decide(request: PageRequest, queue: str, pk: int) -> HttpResponse:
    verdict = request.POST.get("verdict", "")
    if verdict not in VERDICTS.get(queue, {}):
        raise Invalid("That is not a verdict for this kind of item.")
    try:
        _apply_verdict(request.actor, queue, pk, verdict)
    except (Conflict, NotFound) as refusal:
        messages.warning(request, refusal.message)
    return redirect(review_tabs.place_in(request.POST).address(request))
