"""The queue: flagged replies, then doubtful facts, then possible conflicts. One key decides and advances."""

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
from memoryhub.dashboard.replies import explanation_of
from memoryhub.dashboard.screen import PageRequest, action, link, screen, whole_number
from memoryhub.dashboard.transcripts import lay_out
from memoryhub.memories import editing
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import memories_for

Status = Memory.Status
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
    end = flag.message.seq + 2 if flag.message else flag.session.last_seq
    nearby = list(flag.session.messages.filter(seq__lte=end).order_by("-seq")[:7])[::-1]
    shown = {
        "session": flag.session,
        "entries": lay_out(nearby),
        "notes": flag.session.notes.order_by("-pk")[:5],
    }
    return shown | explanation_of(actor, flag.message.context if flag.message else None)


@screen(Permission.REVIEW)
def review(request: PageRequest) -> HttpResponse:
    waiting = queues(request.actor)
    counts = {name: rows.count() for name, rows in waiting.items()}
    skip = whole_number(request.GET, "skip") or 0
    skip = skip if skip < sum(counts.values()) else 0
    shown: dict[str, Any] = {
        "counts": counts,
        "total": sum(counts.values()),
        "skip": skip,
    }
    position = skip
    for name, rows in waiting.items():
        if position < counts[name] and (item := rows.order_by("pk")[position:].first()):
            user = item.session.user if name == "flags" else item.user
            audit.record(
                request.actor,
                "review.view",
                str(item) if name != "flags" else f"session:{item.session_id}",
                user=user,
            )
            shown |= {
                "queue": name,
                "item": item,
                "person": user,
                "verdicts": VERDICTS[name],
            }
            shown |= _flag_evidence(request.actor, item) if name == "flags" else {}
            break
        position -= counts[name]
    return render(request, "review.html", shown)


@action(Permission.REVIEW)
def decide(request: PageRequest, queue: str, pk: int) -> HttpResponse:
    actor, verdict = request.actor, request.POST.get("verdict", "")
    if verdict not in VERDICTS.get(queue, {}):
        raise Invalid("That is not a verdict for this kind of item.")
    try:
        if (item := queues(actor)[queue].filter(pk=pk).first()) is None:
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
    except (Conflict, NotFound) as refusal:
        messages.warning(request, refusal.message)
    return redirect(
        link(request, "review", skip=request.POST.get("skip", "").lstrip("0"))
    )
