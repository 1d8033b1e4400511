"""The queue: flagged replies, then doubtful facts, then possible conflicts."""

from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.audit import log as audit
from memoryhub.conversations import review as reviews
from memoryhub.conversations.models import Flag
from memoryhub.core.errors import Conflict, Invalid, NotFound
from memoryhub.dashboard.shared.explaining import explanation_of
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    action,
    link,
    screen,
    whole_number,
)
from memoryhub.dashboard.support.transcripts import lay_out
from memoryhub.memories import editing
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import memories_for

Status = Memory.Status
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


def queues(actor: Actor) -> dict[str, QuerySet[Any]]:
    facts = memories_for(actor).exclude(user__is_test=True)
    return {
        "flags": reviews.flags_for(actor).filter(verdict=Flag.Verdict.OPEN),
        "doubts": facts.filter(status=Status.PENDING),
        "conflicts": facts.filter(
            conflicts_with__isnull=False,
            status=Status.ACTIVE,
            conflicts_with__status=Status.ACTIVE,
        ),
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
    waiting = queues(request.actor)
    counts = {name: rows.count() for name, rows in waiting.items()}
    total = sum(counts.values())
    skip = whole_number(request.GET, "skip") or 0
    if skip >= total:
        skip = 0
    shown: dict[str, Any] = {"counts": counts, "total": total, "skip": skip}
    # The queues count as one list. If an item has just gone, the next queue's is shown.
    position = skip
    for name, rows in waiting.items():
        if position < counts[name]:
            item = rows.order_by("pk")[position:].first()
            if item is not None:
                shown |= _present(request.actor, name, item)
                break
        position = max(position - counts[name], 0)
    return render(request, "support/review.html", shown)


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
    skip = whole_number(request.POST, "skip")
    return redirect(link(request, "review", skip=skip or None))
