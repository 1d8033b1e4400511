"""Carries out an approved erasure.

Every step can be repeated, so it resumes after any interruption.
"""

import threading
from collections.abc import Iterator

from django.db import transaction
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission, system_actor
from memoryhub.accounts.models import EndUser
from memoryhub.audit import log as audit
from memoryhub.chat.resend import exchange_marks
from memoryhub.conversations import history
from memoryhub.conversations.models import ErasedMark, Session
from memoryhub.conversations.sessions import erased_session_mark, erased_user_mark
from memoryhub.core import pacing
from memoryhub.core.database import batches, in_order
from memoryhub.memories import indexing
from memoryhub.memories.models import Memory
from memoryhub.ownership.registry import owned_models, rows_of
from memoryhub.privacy import checking
from memoryhub.privacy.erasure import announce
from memoryhub.privacy.models import Erasure
from memoryhub.quality import keeping
from memoryhub.recall.user_index import evict_stale
from memoryhub.webhooks.models import Event

BATCH = 500
Status = Erasure.Status
_running = threading.Lock()


def _marks_of_session(session: Session) -> Iterator[str]:
    assert session.user is not None
    yield erased_session_mark(session.project_id, session.external_id)
    spoken = session.messages.filter(replaced=False).exclude(origin="tool")
    for first in range(0, session.last_seq + 1, BATCH):
        # The stretches share a message, so that no exchange falls between two.
        stretch = spoken.filter(seq__range=(first, first + BATCH)).order_by("seq")
        turns = stretch.values_list("role", "fingerprints")
        yield from exchange_marks(session.project_id, session.user.external_id, turns)


def _marks(erasure: Erasure) -> Iterator[str]:
    for user in EndUser.objects.filter(pk__in=erasure.user_pks):
        yield erased_user_mark(erasure.project_id, user.external_id)
    sessions = Session.objects.filter(user__in=erasure.user_pks)
    for session in in_order(sessions.select_related("user")):
        yield from _marks_of_session(session)


def _mark_sessions(erasure: Erasure) -> None:
    """Leaves digests by which a resent conversation is refused."""
    for marks in batches(_marks(erasure), BATCH):
        with pacing.step():
            ErasedMark.objects.bulk_create(
                [ErasedMark(digest=mark) for mark in marks], ignore_conflicts=True
            )


def _delete_rows(erasure: Erasure) -> None:
    # Each before what it points to, so that no delete cascades into an unbounded one.
    for model in reversed(owned_models()):
        remaining = rows_of(model, erasure.user_pks).values_list("pk", flat=True)
        while pks := list(remaining[:BATCH]):
            with pacing.step():
                if model is Session:
                    for session in erasure.project.sessions.filter(pk__in=pks):
                        history.discard_stored(session)
                if model is Memory:
                    for memory in Memory.objects.filter(pk__in=pks).defer("vector"):
                        indexing.remove_from_store(memory)
                model.objects.filter(pk__in=pks).only("pk").delete()


@transaction.atomic
def _save_progress(erasure: Erasure) -> None:
    # Another process may have completed it meanwhile.
    still_running = Erasure.objects.filter(pk=erasure.pk, status=Status.RUNNING)
    saved = still_running.update(
        status=erasure.status,
        completed_at=erasure.completed_at,
        waiting_for=erasure.waiting_for,
        checks=erasure.checks,
    )
    if saved and erasure.status == Status.COMPLETE:
        audit.record(
            system_actor(erasure.project, "erasure"),
            "erasure.complete",
            erasure.public_id,
            subject=erasure.subject,
            counts=erasure.counts,
        )
        announce(Event.ERASURE_COMPLETED, erasure)


def advance(erasure_pk: int) -> Erasure:
    """Does all that can be done now.

    Afterwards the erasure is complete, or says what it is waiting for.
    """
    with _running:
        erasure = Erasure.objects.select_related("project").get(pk=erasure_pk)
        if erasure.status != Status.RUNNING:
            return erasure
        _mark_sessions(erasure)
        keeping.before_erasing(erasure.user_pks)
        _delete_rows(erasure)
        keeping.after_erasing()
        evict_stale()
        erasure.waiting_for = checking.obstacles(erasure)
        if not erasure.waiting_for:
            erasure.status = Status.COMPLETE
            erasure.completed_at = timezone.now()
        _save_progress(erasure)
        return erasure


def check_again(actor: Actor, erasure: Erasure) -> None:
    """Asks every store once more, as after a restore.

    A complete erasure reopens if one of them fails.
    """
    actor.require(Permission.ADMINISTER)
    audit.record(actor, "erasure.check", erasure.public_id, subject=erasure.subject)
    if erasure.status == Status.COMPLETE:
        obstacles = checking.obstacles(erasure)
        if obstacles:
            Erasure.objects.filter(pk=erasure.pk).update(
                status=Status.RUNNING,
                completed_at=None,
                waiting_for=obstacles,
                checks=erasure.checks,
            )
    advance(erasure.pk)


def resume_all() -> None:
    running = Erasure.objects.filter(status=Status.RUNNING)
    for pk in running.values_list("pk", flat=True):
        advance(pk)
