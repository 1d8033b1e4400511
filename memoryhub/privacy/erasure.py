"""Requests, previews and approves the erasure of a user. `eraser` carries it out."""

from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.locks import lock_user
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.users import find_user
from memoryhub.audit import log as audit
from memoryhub.conversations.lookup import search_messages
from memoryhub.conversations.models import Note, Session
from memoryhub.core.database import in_order, limit_lock_waits
from memoryhub.core.errors import Conflict, NotFound
from memoryhub.core.queue import Job, enqueue
from memoryhub.memories.models import Memory
from memoryhub.privacy import inventory
from memoryhub.privacy.ledger import entries, lines, mirror
from memoryhub.privacy.models import Erasure, LedgerEntry
from memoryhub.stores import lasting
from memoryhub.text.masking import EMAIL
from memoryhub.transfer.imports.uploads import withdraw
from memoryhub.webhooks.models import Event
from memoryhub.webhooks.outbox import emit

Status = Erasure.Status
UNFINISHED = (Status.REQUESTED, Status.RUNNING)
# A request that holds a user's lock needs far less, unless its process is suspended.
LOCK_PATIENCE_MS = 10_000
BEYOND_REACH = (
    "Backups, and exports that were downloaded earlier.",
    "Model and embedding providers that were sent this user's text.",
    "On PostgreSQL, dead rows until they are vacuumed and the write-ahead log until "
    "it is recycled.",
    "Redis's snapshot and append-only files, until Redis next rewrites them.",
    "Mentions of this person in other users' data.",
)
AFTER_A_RESTORE = (
    "An older backup still holds this user's data. Restoring it with the ledger of "
    "erasures repeats this erasure; restoring it without brings the data back."
)


def erasures_for(actor: Actor, user_id: str = "") -> QuerySet[Erasure]:
    actor.require(Permission.REQUEST_ERASURE)
    found = actor.project.erasures.all()
    if user_id:
        return found.filter(subject=audit.subject_digest(actor.project.pk, user_id))
    return found


def find_erasure(actor: Actor, erasure_id: str) -> Erasure:
    if erasure := erasures_for(actor).filter(public_id=erasure_id).first():
        return erasure
    raise NotFound("There is no such erasure in this project.")


def beyond_reach(erasure: Erasure) -> list[str]:
    stores = [
        f"The {name} long-term store, which has no delete method and keeps its copies "
        "of this user's memories."
        for name in lasting.holding(erasure.user_pks)
    ]
    return [*BEYOND_REACH, *stores]


def receipt(erasure: Erasure) -> dict[str, Any]:
    return {
        "id": erasure.public_id,
        "status": erasure.status,
        "counts": erasure.counts,
        "percent_done": erasure.percent_to_show,
        "waiting_for": erasure.waiting_for,
        "checks": erasure.checks,
        "beyond_reach": beyond_reach(erasure),
        "after_a_restore": AFTER_A_RESTORE,
        "requested_by": erasure.requested_by,
        "approved_by": erasure.decided_by,
        "created_at": erasure.created_at,
        "completed_at": erasure.completed_at,
    }


def ledger_text(actor: Actor) -> str:
    """The whole installation's ledger, since a backup holds every project."""
    actor.require(Permission.ADMINISTER)
    every_line = [lines.line_of(one) for one in in_order(LedgerEntry.objects.all())]
    audit.record(actor, "ledger.export", erasures=len(every_line))
    return "".join(every_line)


def announce(event: Event, erasure: Erasure) -> None:
    screen = ("erasure", erasure.public_id)
    emit(event, erasure.project_id, screen, erasure_id=erasure.public_id)


def user_to_erase(actor: Actor, user_id: str) -> EndUser:
    actor.require(Permission.REQUEST_ERASURE)
    if user := find_user(actor, user_id):
        return user
    raise NotFound(
        "There is no such user in this project. They may have been erased already.",
        field="user_id",
    )


def _what_goes(actor: Actor, user_pks: list[int]) -> dict[str, int]:
    # There is no telling whom a file mentions, so every one that is still stored goes.
    uploads = actor.project.uploads.filter(has_file=True).count()
    return inventory.count(user_pks) | {"uploads": uploads}


def _uncounted(actor: Actor, user: EndUser) -> Erasure:
    actor.require(Permission.REQUEST_ERASURE)
    return Erasure(
        project=actor.project,
        subject=audit.subject_digest(actor.project.pk, user.external_id),
        user_pks=inventory.with_copies(user),
        status=Status.PREVIEW,
        requested_by=actor.name,
    )


def preview(actor: Actor, user: EndUser) -> Erasure:
    """An unsaved erasure, with the counts of what it would remove."""
    erasure = _uncounted(actor, user)
    erasure.counts = _what_goes(actor, erasure.user_pks)
    return erasure


def _address_of(user: EndUser) -> str:
    if not user.email and EMAIL.fullmatch(user.external_id):
        return user.external_id
    return user.email


def mentions_elsewhere(actor: Actor, user: EndUser) -> dict[str, int]:
    """Counts other people's records that hold the user's e-mail address.

    An erasure leaves those alone.
    """
    address = _address_of(user)
    if not address:
        return {}
    own = inventory.with_copies(user)
    # The search index knows words only, so its finds are checked for the exact text.
    candidates = search_messages(actor, address, as_phrase=True)
    with_text = candidates.annotate(raw=Cast("body", TextField()))
    messages = with_text.filter(raw__icontains=address)
    memories = Memory.objects.filter(project=actor.project, content__icontains=address)
    notes = Note.objects.filter(session__project=actor.project, text__icontains=address)
    namesakes = Q(email__iexact=address) | Q(external_id__iexact=address)
    return {
        "messages": messages.exclude(session__user__in=own).count(),
        "memories": memories.exclude(user__in=own).count(),
        "notes": notes.exclude(session__user__in=own).count(),
        "users": actor.project.users.filter(namesakes).exclude(pk__in=own).count(),
    }


def request_erasure(actor: Actor, user: EndUser) -> Erasure:
    """Opens a request, or returns the one that is open already."""
    return _open_request(actor, user, preview(actor, user))


@transaction.atomic
def _open_request(actor: Actor, user: EndUser, erasure: Erasure) -> Erasure:
    limit_lock_waits(LOCK_PATIENCE_MS)
    lock_user(user.pk, even_if_erasing=True)
    earlier = actor.project.erasures.filter(
        subject=erasure.subject, status__in=UNFINISHED, user_pks__0=user.pk
    ).first()
    if earlier:
        return earlier
    erasure.status = Status.REQUESTED
    erasure.save()
    audit.record(actor, "erasure.request", erasure.public_id, user=user)
    announce(Event.ERASURE_REQUESTED, erasure)
    return erasure


def _lock_for_decision(actor: Actor, erasure: Erasure) -> Erasure:
    actor.require(Permission.ADMINISTER)
    limit_lock_waits(LOCK_PATIENCE_MS)
    undecided = actor.project.erasures.filter(pk=erasure.pk, status=Status.REQUESTED)
    locked = undecided.select_for_update().first()
    if locked is None:
        raise Conflict("This request has already been decided.")
    locked.decided_by = actor.name
    return locked


@transaction.atomic
def decline(actor: Actor, erasure: Erasure) -> None:
    erasure = _lock_for_decision(actor, erasure)
    erasure.status = Status.DECLINED
    erasure.save()
    audit.record(actor, "erasure.decline", erasure.public_id, subject=erasure.subject)


@transaction.atomic
def approve(actor: Actor, erasure: Erasure) -> Erasure:
    """Starts the erasure. From its commit on, nothing can be stored for the user."""
    erasure = _lock_for_decision(actor, erasure)
    users = EndUser.objects.select_for_update(no_key=True)
    user = users.filter(pk=erasure.user_pks[0]).first()
    if user:
        erasure.user_pks = inventory.with_copies(user)
    EndUser.objects.filter(pk__in=erasure.user_pks).update(erasing=True)
    sessions = Session.objects.filter(user__in=erasure.user_pks)
    used = sessions.values_list("backend", flat=True).distinct()
    erasure.backends = sorted({"database", *used} - {""})
    erasure.counts = _what_goes(actor, erasure.user_pks)
    erasure.status = Status.RUNNING
    withdraw(
        actor.project.uploads.all(),
        "An erasure removed the stored file. Upload it again.",
    )
    erasure.save()
    audit.record(actor, "erasure.approve", erasure.public_id, subject=erasure.subject)
    entries.record(erasure, user)
    transaction.on_commit(mirror.update)
    enqueue(Job.ERASE, erasure.pk)
    return erasure


@transaction.atomic
def erase_user(actor: Actor, user: EndUser) -> Erasure:
    """Requests and approves at once: an admin needs nobody else's approval."""
    actor.require(Permission.ADMINISTER)
    # The approval does the counting.
    erasure = _open_request(actor, user, _uncounted(actor, user))
    if erasure.status == Status.REQUESTED:
        return approve(actor, erasure)
    return erasure
