"""Staff's notes and flags on conversations."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.audit import log as audit
from memoryhub.conversations import sessions
from memoryhub.conversations.announcing import announce
from memoryhub.conversations.models import Flag, Message, Note, Session
from memoryhub.core import limits
from memoryhub.core.errors import Conflict, Invalid
from memoryhub.webhooks.models import Event


def flags_for(actor: Actor) -> QuerySet[Flag]:
    return Flag.objects.filter(actor.visible(via="session__"))


@transaction.atomic
def add_note(actor: Actor, session: Session, text: str) -> Note:
    actor.require(Permission.REVIEW)
    if not text.strip():
        raise Invalid("The note is empty.", field="text")
    limits.check_size(text, limits.MEMORY_BYTES, field="text")
    note = Note.objects.create(
        session=sessions.lock(session), text=text.strip(), author=actor.name
    )
    audit.record(actor, "note.add", f"session:{session.pk}", user=session.user)
    return note


@transaction.atomic
def delete_note(actor: Actor, note: Note) -> None:
    actor.require(Permission.REVIEW)
    audit.record(
        actor, "note.delete", f"session:{note.session_id}", user=note.session.user
    )
    note.delete()


@transaction.atomic
def raise_flag(
    actor: Actor, session: Session, *, message: Message | None = None, reason: str = ""
) -> Flag:
    actor.require(Permission.REVIEW)
    limits.check_size(reason, limits.MEMORY_BYTES, field="reason")
    locked = sessions.lock(session)
    if locked.flags.filter(message=message, verdict=Flag.Verdict.OPEN).exists():
        raise Conflict(
            "This is already flagged and waiting for review. Add a note instead."
        )
    flag = Flag.objects.create(
        session=session, message=message, reason=reason.strip(), author=actor.name
    )
    audit.record(actor, "flag.raise", f"session:{session.pk}", user=session.user)
    announce(Event.FLAG_OPENED, locked, message)
    return flag


@transaction.atomic
def decide_flag(actor: Actor, flag: Flag, verdict: str) -> None:
    actor.require(Permission.REVIEW)
    if not verdict or verdict not in Flag.Verdict.values:
        raise Invalid("The verdict must be wrong or fine.", field="verdict")
    still_open = Flag.objects.filter(pk=flag.pk, verdict=Flag.Verdict.OPEN)
    decided = still_open.update(
        verdict=verdict, decided_by=actor.name, decided_at=timezone.now()
    )
    if not decided:
        raise Conflict("A colleague has already decided this one.")
    audit.record(
        actor,
        "flag.decide",
        f"session:{flag.session_id}",
        user=flag.session.user,
        verdict=[verdict],
    )
