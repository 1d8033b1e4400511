"""Destructive actions that are counted first, and then confined to what was counted.

A tally keeps a mark of each row as it stood. A row whose mark has moved by the time
its turn comes is spared.
"""

import hashlib
import time
from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from memoryhub.accounts.actors import EVERYTHING, Actor
from memoryhub.accounts.locks import lock_owner
from memoryhub.audit import log as audit
from memoryhub.conversations import sessions
from memoryhub.conversations.models import Message, Session
from memoryhub.core import pacing
from memoryhub.core.database import batches
from memoryhub.core.errors import Conflict, Gone, NotFound
from memoryhub.memories import editing
from memoryhub.memories.models import Memory
from memoryhub.ownership.registry import OwnedModel, listed_dependants
from memoryhub.privacy import deletion, losses
from memoryhub.privacy.models import Tally

Action = Tally.Action
Status = Tally.Status
MODELS: dict[str, OwnedModel] = {
    Action.DELETE_SESSIONS: Session,
    Action.DELETE_MESSAGES: Message,
    Action.DELETE_MEMORIES: Memory,
    Action.MUTE_MEMORIES: Memory,
}
LIFETIME = timedelta(days=1)
# How long a request works before it leaves the rest to the background.
REQUEST_SECONDS = 10
# A tally that has made no progress for this long has lost its process.
ABANDONED = timedelta(minutes=1)
SAVE_EVERY = timedelta(seconds=2)
OUTDATED = "The count is out of date, so nothing was done. Here it is again."


def _marks(model: OwnedModel, pks: Collection[int]) -> dict[str, str]:
    """A digest of each row's state, and of all that would go with it."""
    marks = {}
    for batch in batches(pks):
        states: dict[int, list[Any]] = defaultdict(list)
        for part, path in {model: "pk", **listed_dependants(model)}.items():
            rows = part.objects.filter(**{f"{path}__in": batch}).order_by("pk")
            marker = part.ownership.change_marker or "pk"
            for pk, *state in rows.values_list(path, "id", marker):
                states[pk].append([part.ownership.kind, *state])
        for pk, state in states.items():
            marks[str(pk)] = hashlib.sha256(repr(state).encode()).hexdigest()[:12]
    return marks


def _fact_marks(fact_pks: Collection[int]) -> dict[str, str]:
    """A mark for each fact: when it was stated, which a correction moves."""
    marks = {}
    for batch in batches(fact_pks):
        facts = Memory.objects.filter(pk__in=batch)
        for pk, stated_at in facts.values_list("pk", "stated_at"):
            marks[str(pk)] = stated_at.isoformat()
    return marks


def count(
    actor: Actor, action: Action, rows: QuerySet[Any]
) -> tuple[Tally, losses.Losses]:
    """Notes the rows as they are now, and says what the action would cost."""
    model = MODELS[action]
    # Marked first, so that whatever changes while it is counted is spared.
    marks = _marks(model, list(rows.order_by("pk").values_list("pk", flat=True)))
    lost = losses.of(model, [int(pk) for pk in marks])
    tally = Tally.objects.create(
        project=actor.project,
        action=action,
        author=actor.name,
        author_pk=actor.pk,
        total=len(marks),
        marks=marks,
        fact_marks=_fact_marks(lost.fact_pks),
    )
    return tally, lost


def _is_as_counted(tally: Tally, pk: int) -> bool:
    model = MODELS[tally.action]
    if _marks(model, [pk]).get(str(pk)) != tally.marks[str(pk)]:
        return False
    facts = _fact_marks(losses.facts_lost_with(model, [pk]))
    return facts.items() <= tally.fact_marks.items()


def _act_on(actor: Actor, tally: Tally, row: Any) -> bool:
    """Carries the action out on one row, unless it has changed."""
    if isinstance(row, Session):
        return deletion.delete_session(
            actor, row, only_if=lambda: _is_as_counted(tally, row.pk)
        )
    with pacing.step():
        if isinstance(row, Message):
            sessions.lock(row.session)
        else:
            lock_owner(row.project_id, row.user_id)
        if not _is_as_counted(tally, row.pk):
            return False
        if isinstance(row, Message):
            deletion.delete_message(actor, row)
        elif tally.action == Action.MUTE_MEMORIES:
            editing.edit_memory(actor, row, status=Memory.Status.MUTED)
        else:
            editing.delete_memory(actor, row)
    return True


def _work(actor: Actor, tally: Tally, seconds: float) -> None:
    """Goes on from where the tally stands, until it is done or the time is up."""
    model = MODELS[tally.action]
    progress = ["done", "spared", "gone", "status", "worked_at"]
    deadline = time.monotonic() + seconds
    # Oldest first, so that a user's rows come before any copies that follow them.
    for pk in sorted(map(int, tally.marks))[tally.handled :]:
        try:
            if _act_on(actor, tally, model.objects.get(pk=pk)):
                tally.done += 1
            else:
                tally.spared += 1
        except (model.DoesNotExist, NotFound, Gone):
            tally.gone += 1
        if time.monotonic() > deadline:
            break
        if timezone.now() - (tally.worked_at or tally.created_at) > SAVE_EVERY:
            tally.worked_at = timezone.now()
            tally.save(update_fields=progress)

    tally.worked_at = None
    if tally.handled == tally.total:
        tally.status = Status.DONE
        tally.marks = {}
        tally.fact_marks = {}
        progress += ["marks", "fact_marks"]
        if tally.total > 1:
            numbers = {
                "counted": tally.total,
                "done": tally.done,
                "spared": tally.spared,
            }
            audit.record(actor, f"bulk.{tally.action}", counts=numbers)
    tally.save(update_fields=progress)


def confirm(actor: Actor, action: Action, public_id: str) -> Tally:
    """Carries out what this person counted. A large tally ends in the background."""
    theirs = actor.project.tallies.filter(
        public_id=public_id, action=action, author_pk=actor.pk
    )
    is_first = theirs.filter(status=Status.COUNTED).update(
        status=Status.RUNNING, worked_at=timezone.now()
    )
    tally = theirs.first()
    if tally is None:
        raise Conflict(OUTDATED)
    if is_first:
        _work(actor, tally, REQUEST_SECONDS)
    return tally


def resume_all() -> None:
    """Takes up what requests left, or a killed process dropped."""
    running = Tally.objects.filter(status=Status.RUNNING)
    unattended = running.exclude(worked_at__gt=timezone.now() - ABANDONED)
    for pk in list(unattended.values_list("pk", flat=True)):
        if unattended.filter(pk=pk).update(worked_at=timezone.now()):
            tally = Tally.objects.select_related("project").get(pk=pk)
            actor = Actor(
                tally.project, "staff", tally.author_pk, tally.author, EVERYTHING
            )
            _work(actor, tally, seconds=float("inf"))


def drop_old() -> None:
    old = Tally.objects.filter(created_at__lt=timezone.now() - LIFETIME)
    old.exclude(status=Status.RUNNING).only("pk").delete()


def outcome(*tallies: Tally) -> str:
    """What was done, with its numbers, for tallies of one action."""
    total = sum(tally.total for tally in tallies)
    done = sum(tally.done for tally in tallies)
    spared = sum(tally.spared for tally in tallies)
    gone = sum(tally.gone for tally in tallies)
    action = tallies[0].action
    verb = "Muted" if action == Action.MUTE_MEMORIES else "Deleted"
    label = MODELS[action].ownership.label
    sentences = [
        f"{verb} {done:,} of the counted {label} ({total:,}).",
        f"Spared {spared:,} that had changed since the count.",
    ]
    if gone:
        sentences.append(f"Found {gone:,} already gone.")
    left = total - done - spared - gone
    if left:
        sentences.append(
            f"The other {left:,} follow in the background, and the audit log will "
            "have the final numbers."
        )
    return " ".join(sentences)
