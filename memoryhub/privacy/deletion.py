"""Deletes messages and sessions, with the facts, prompts and stored histories that came from them."""

from collections.abc import Collection
from contextlib import suppress

from django.db import transaction
from django.db.models import QuerySet

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.audit import log as audit
from memoryhub.conversations import history, passages, sessions
from memoryhub.conversations.contexts import scrub_refs, scrub_turns
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message, Session
from memoryhub.core.database import batches
from memoryhub.core.errors import NotFound
from memoryhub.memories import records
from memoryhub.memories.editing import delete_memory
from memoryhub.memories.models import Memory, Retraction, Source
from memoryhub.memories.orphans import sole_source_facts

REMEMBERED_DELETIONS = 3000


def facts_only_from(messages: QuerySet[Message]) -> QuerySet[Memory]:
    return sole_source_facts(Source.objects.filter(message__in=messages.values("pk")))


def remove_facts_only_from(
    messages: QuerySet[Message], warnings: list[str] | None = None
) -> int:
    facts = list(facts_only_from(messages))
    for memory in facts:
        records.remove(memory, warnings=warnings)
    return len(facts)


def _drop(messages: QuerySet[Message]) -> None:
    for batch in batches(list(messages.values_list("pk", "public_id"))):
        pks = [pk for pk, _ in batch]
        scrub_refs(ref for _, ref in batch)
        # Left behind, they would keep the same words from being learned if they are posted again.
        Retraction.objects.filter(message__in=pks).delete()
        Message.objects.filter(pk__in=pks).only("pk").delete()


def remove_messages(
    session: Session, seqs: Collection[int], warnings: list[str] | None = None
) -> None:
    """From a locked session. Facts learned from them are the caller's to remove or keep."""
    messages = session.messages.filter(seq__in=seqs)
    seen_by_client = messages.filter(replaced=False).exclude(role__in=INSTRUCTION_ROLES)
    marks = seen_by_client.exclude(origin=Message.Origin.MEMORY_TOOL).values_list(
        "seq", "role", "fingerprints"
    )
    session.deleted_turns = sorted([*session.deleted_turns, *map(list, marks)])[
        -REMEMBERED_DELETIONS:
    ]
    session.message_count -= messages.count()
    session.save(update_fields=["deleted_turns", "message_count"])
    scrub_turns(session, set(seqs))
    _drop(messages)
    passages.forget_cached(session.user_id)
    history.invalidate(session, warnings)


def remove_session(session: Session, warnings: list[str] | None = None) -> None:
    """A locked one. Facts learned from it are the caller's to remove or keep."""
    _drop(session.messages.all())
    history.discard_stored(session, warnings)
    passages.forget_cached(session.user_id)
    session.contexts.only("pk").delete()
    Session.objects.filter(pk=session.pk).delete()


@transaction.atomic
def delete_message(
    actor: Actor, message: Message, warnings: list[str] | None = None
) -> None:
    session = message.session
    actor.require(Permission.WRITE, session.user)
    sessions.lock(session)
    facts = remove_facts_only_from(session.messages.filter(pk=message.pk), warnings)
    remove_messages(session, [message.seq], warnings)
    audit.record(
        actor, "message.delete", message.public_id, user=session.user, memories=facts
    )


@transaction.atomic
def delete_session(
    actor: Actor, session: Session, warnings: list[str] | None = None
) -> None:
    actor.require(Permission.WRITE, session.user)
    sessions.lock(session)
    counts = {
        "messages": session.message_count,
        "memories": remove_facts_only_from(session.messages.all(), warnings),
    }
    remove_session(session, warnings)
    audit.record(
        actor,
        "session.delete",
        f"session:{session.pk}",
        user=session.user,
        counts=counts,
    )


def delete_all(
    actor: Actor,
    rows: QuerySet[Session] | QuerySet[Memory],
    warnings: list[str] | None = None,
) -> int:
    """One transaction for each, so that a large purge doesn't hold up chat."""
    deleted = 0
    for batch in batches(list(rows.values_list("pk", flat=True))):
        for row in rows.filter(pk__in=batch).select_related("user", "project"):
            with suppress(NotFound):
                if isinstance(row, Session):
                    delete_session(actor, row, warnings)
                else:
                    delete_memory(actor, row, warnings)
                deleted += 1
    return deleted
