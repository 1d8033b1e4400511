"""Carries out an approved erasure. Every step can be repeated, so it resumes after any interruption."""

import threading
from collections.abc import Iterator

from django.conf import settings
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
from memoryhub.core.health import tolerate
from memoryhub.memories import indexing
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import scope_key
from memoryhub.ownership.registry import owned_models, rows_of
from memoryhub.privacy import inventory, storage
from memoryhub.privacy.models import Erasure
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.recall.similarity import entries_in_store
from memoryhub.recall.user_index import evict_stale
from memoryhub.stores import plugins, removals
from memoryhub.stores.backends import NamedBackend, history_key
from memoryhub.stores.models import PendingRemoval
from memoryhub.transfer.imports.uploads import remove_finished_files

BATCH = 500
RETRYING = "The erasure goes on when it returns."
_running = threading.Lock()


def _marks(erasure: Erasure) -> Iterator[str]:
    for user_id in EndUser.objects.filter(pk__in=erasure.user_pks).values_list(
        "external_id", flat=True
    ):
        yield erased_user_mark(erasure.project_id, user_id)
    for session in in_order(
        Session.objects.filter(user__in=erasure.user_pks).select_related("user")
    ):
        assert session.user is not None
        yield erased_session_mark(erasure.project_id, session.external_id)
        spoken = (
            session.messages.filter(replaced=False)
            .exclude(origin="tool")
            .order_by("seq")
        )
        for first in range(0, session.last_seq + 1, BATCH):
            turns = spoken.filter(seq__range=(first, first + BATCH)).values_list(
                "role", "fingerprints"
            )
            yield from exchange_marks(
                erasure.project_id, session.user.external_id, turns
            )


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


def _erased_histories(erasure: Erasure, backend: NamedBackend) -> list[str]:
    """Asks the backend what it holds, so this finds an entry whatever put it there."""
    prefix = history_key(erasure.project.name, "")
    found = []
    for keys in batches(backend.list(prefix)):
        marks = {
            erased_session_mark(erasure.project_id, key.removeprefix(prefix)): key
            for key in keys
        }
        found += [
            marks[mark]
            for mark in ErasedMark.objects.filter(digest__in=marks).values_list(
                "pk", flat=True
            )
        ]
    return found


def _check_stores(erasure: Erasure) -> dict[str, int | None]:
    """How many entries each store still has, after one more try at removing them. None if it won't say."""
    left: dict[str, int | None] = {
        "database": sum(inventory.count(erasure.user_pks).values())
    }
    for name in set(erasure.backends).intersection(settings.AGENT_MEMORY_BACKENDS):
        part, backend = removals.part_name("history", name), NamedBackend(name)
        left[part] = None
        with tolerate(part, RETRYING):
            strays = _erased_histories(erasure, backend)
            for key in strays:
                backend.delete(key)
            left[part] = len(_erased_histories(erasure, backend)) if strays else 0
    if indexing.has_external_store() and embedder().state != "off":
        agents = [None, *erasure.project.agents.values_list("pk", flat=True)]
        scopes = [
            scope_key(erasure.project_id, user, agent)
            for user in erasure.user_pks
            for agent in agents
        ]
        left[indexing.store_part()] = None
        with tolerate(indexing.store_part(), RETRYING):
            for ref in entries_in_store(scopes):
                plugins.call(indexing.external_store().delete, ref)
            left[indexing.store_part()] = len(entries_in_store(scopes))
    return left


def _obstacles(erasure: Erasure) -> list[str]:
    pending = PendingRemoval.objects.filter(user_pk__in=erasure.user_pks)
    removals.drain(pending)
    if blocked := set(pending.values_list("kind", "store", "holder")):
        return sorted(
            {
                "Another running process still holds a history in its memory."
                if holder
                else f"The {removals.part_name(kind, store)} can't be reached."
                for kind, store, holder in blocked
            }
        )
    remove_finished_files()
    if erasure.project.uploads.filter(has_file=True, status="cancelled").exists():
        return ["An uploaded file is still on another machine."]
    erasure.checks = _check_stores(erasure)
    if unclean := sorted(
        (part, left) for part, left in erasure.checks.items() if left != 0
    ):
        return [
            f"The {part} still holds entries."
            if left
            else f"The {part} can't be reached."
            for part, left in unclean
        ]
    return [] if storage.scrub_files() else [storage.BLOCKED]


def advance(erasure_pk: int) -> Erasure:
    """Does all that can be done now. The erasure is complete, or says what it is waiting for."""
    with _running:
        erasure = Erasure.objects.select_related("project").get(pk=erasure_pk)
        if erasure.status != Erasure.Status.RUNNING:
            return erasure
        _mark_sessions(erasure)
        _delete_rows(erasure)
        evict_stale()
        erasure.waiting_for = _obstacles(erasure)
        if not erasure.waiting_for:
            erasure.status, erasure.completed_at = (
                Erasure.Status.COMPLETE,
                timezone.now(),
            )
        with transaction.atomic():
            fields = {
                name: getattr(erasure, name)
                for name in ("status", "completed_at", "waiting_for", "checks")
            }
            saved = Erasure.objects.filter(
                pk=erasure.pk, status=Erasure.Status.RUNNING
            ).update(**fields)
            if saved and erasure.completed_at:
                actor = system_actor(erasure.project, "erasure")
                audit.record(
                    actor,
                    "erasure.complete",
                    erasure.public_id,
                    subject=erasure.subject,
                    counts=erasure.counts,
                )
        return erasure


def check_again(actor: Actor, erasure: Erasure) -> None:
    """Asks every store once more, as after a restore. A complete erasure reopens if one of them fails."""
    actor.require(Permission.ADMINISTER)
    audit.record(actor, "erasure.check", erasure.public_id, subject=erasure.subject)
    if erasure.status == Erasure.Status.COMPLETE and (obstacles := _obstacles(erasure)):
        reopened = {
            "status": Erasure.Status.RUNNING,
            "completed_at": None,
            "waiting_for": obstacles,
        }
        Erasure.objects.filter(pk=erasure.pk).update(checks=erasure.checks, **reopened)
    advance(erasure.pk)


def resume_all() -> None:
    for pk in Erasure.objects.filter(status=Erasure.Status.RUNNING).values_list(
        "pk", flat=True
    ):
        advance(pk)
