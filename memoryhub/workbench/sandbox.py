"""Test users, and copies of a user's memory as it was at some message."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Model, Q

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.users import lock_user
from memoryhub.audit import log as audit
from memoryhub.conversations import history
from memoryhub.conversations.models import (
    Context,
    ContextItem,
    Message,
    Passage,
    Session,
)
from memoryhub.core import ids, limits
from memoryhub.core.errors import Conflict
from memoryhub.memories import indexing, records
from memoryhub.memories.models import Memory, Retraction, Source
from memoryhub.memories.retractions import update_withheld
from memoryhub.memories.scopes import Scope
from memoryhub.workbench.models import Fork

Row = TypeVar("Row", bound=Model)
MOST_MESSAGES = 2000
KEPT_AS_THEY_ARE = (
    *("name", "description", "tags", "metadata", "read_mode", "access", "origin"),
    *("learned_by_id", "stated_at", "event_date", "expires_at", "created_at"),
)


def _clone(row: Row, **changes: Any) -> Row:
    values = {
        field.attname: getattr(row, field.attname)
        for field in row._meta.concrete_fields
    }
    return type(row)(**{**values, "id": None, **changes})


def new_test_user(actor: Actor, kind: str, source: EndUser | None = None) -> EndUser:
    original = (source.copy_of or source) if source else None
    name = f"{kind}-{secrets.token_hex(4)}"
    return EndUser.objects.create(
        project=actor.project, external_id=name, is_test=True, copy_of=original
    )


def _moment_of(question: Message) -> datetime:
    """When its prompt was built, or else when it was stored. Its own date may be any that a client gave."""
    context = (
        question.session.contexts.filter(question_seq=question.seq)
        .order_by("pk")
        .first()
    )
    return (
        context.created_at
        if context
        else datetime.fromtimestamp(ids.seconds_in(question.public_id) + 1, UTC)
    )


def memories_at(question: Message) -> list[Memory]:
    """The user's memories with the content and status that they had then. Not to be saved."""
    moment, found = _moment_of(question), {}
    theirs = Memory.objects.filter(user=question.session.user_id or 0).defer("vector")
    for memory in theirs.prefetch_related("revisions", "sources").order_by("pk"):
        revisions = sorted(
            memory.revisions.all(), key=lambda revision: revision.version
        )
        earlier = [revision for revision in revisions if revision.created_at <= moment]
        said = [source.message_id < question.pk for source in memory.sources.all()]
        was_given = earlier and (memory.origin == Memory.Origin.GIVEN or not said)
        if was_given or any(said):
            then = earlier[-1] if earlier else revisions[0]
            memory.content, memory.status = then.content, then.status
            found[memory.pk] = memory
    for memory in found.values():
        if (
            memory.status == Memory.Status.SUPERSEDED
            and memory.superseded_by_id not in (None, *found)
        ):
            memory.status = Memory.Status.ACTIVE
    return list(found.values())


@dataclass
class Copy:
    """A sandbox user, with each copied row by its original's pk."""

    user: EndUser
    sessions: dict[int, Session] = field(default_factory=dict)
    messages: dict[int, Message] = field(default_factory=dict)
    memories: dict[int, Memory] = field(default_factory=dict)
    refs: dict[str, str] = field(default_factory=dict)

    def session_like(self, original: Session) -> Session:
        if original.pk not in self.sessions:
            self.sessions[original.pk] = Session.objects.create(
                project_id=original.project_id,
                external_id=f"{self.user.external_id}-{len(self.sessions) + 1}",
                user=self.user,
                agent_id=original.agent_id,
                created_at=original.created_at,
                last_message_at=original.created_at,
            )
        return self.sessions[original.pk]

    def add_messages(self, originals: list[Message]) -> None:
        for message in originals:
            session = self.session_like(message.session)
            session.last_seq, session.message_count = (
                message.seq,
                session.message_count + 1,
            )
            session.last_message_at = message.created_at
            fresh = {"public_id": ids.message_id(), "context_id": None, "withheld": ""}
            self.messages[message.pk] = _clone(message, session_id=session.pk, **fresh)
            self.refs[message.public_id] = self.messages[message.pk].public_id
        Message.objects.bulk_create(self.messages.values(), batch_size=500)
        Session.objects.bulk_update(
            self.sessions.values(), ["last_seq", "message_count", "last_message_at"]
        )
        Passage.objects.bulk_create(
            (
                _clone(
                    row,
                    message_id=self.messages[row.message_id].pk,
                    user_id=row.user_id and self.user.pk,
                    stamp=0,
                )
                for row in Passage.objects.filter(message__in=self.messages)
            ),
            batch_size=500,
        )

    def add_memories(self, originals: list[Memory]) -> None:
        for memory in originals:
            scope = Scope(self.user.project, self.user, memory.agent)
            fields = {
                name: getattr(memory, name)
                for name in (*KEPT_AS_THEY_ARE, "content", "status")
            }
            twin = records.find_same(scope, name=memory.name, content=memory.content)
            self.memories[memory.pk] = twin or records.create(
                scope, author="sandbox copy", **fields
            )
            self.refs[memory.public_id] = self.memories[memory.pk].public_id
        for memory in originals:
            if memory.status == Memory.Status.SUPERSEDED:
                Memory.objects.filter(pk=self.memories[memory.pk].pk).update(
                    superseded_by=self.memories.get(memory.superseded_by_id or 0),
                    superseded_at=memory.superseded_at,
                )
        Source.objects.bulk_create(
            (
                Source(
                    memory=self.memories[row.memory_id],
                    message=self.messages[row.message_id],
                    sentence=row.sentence,
                )
                for row in Source.objects.filter(
                    memory__in=self.memories, message__in=self.messages
                )
            ),
            ignore_conflicts=True,
        )
        for message in self.messages.values():
            message.lessons = [self._lesson(lesson) for lesson in message.lessons]
        Message.objects.bulk_update(
            [m for m in self.messages.values() if m.lessons],
            ["lessons"],
            batch_size=200,
        )

    def _lesson(self, lesson: dict[str, Any]) -> dict[str, Any]:
        replaces = [
            self.refs[ref] for ref in lesson.get("replaces", []) if ref in self.refs
        ]
        return lesson | {
            "memory": self.refs.get(lesson.get("memory", ""), ""),
            "replaces": replaces,
        }

    def add_retractions(self, moment: datetime) -> None:
        rows = []
        for row in Retraction.objects.filter(
            message__in=self.messages, created_at__lte=moment
        ):
            memory, message = (
                self.memories.get(row.memory_id or 0),
                self.messages[row.message_id or 0],
            )
            if row.kind != Retraction.Kind.SUPERSEDED or (
                memory and memory.status == Memory.Status.SUPERSEDED
            ):
                rows.append(
                    _clone(
                        row,
                        user_id=self.user.pk,
                        message_id=message.pk,
                        memory_id=memory and memory.pk,
                    )
                )
        Retraction.objects.bulk_create(rows)
        update_withheld({row.message_id for row in rows if row.message_id})

    def add_context(self, context: Context, reply: Message) -> None:
        copy = _clone(
            context,
            public_id=ids.context_id(),
            user_id=self.user.pk,
            session_id=reply.session_id,
        )
        copy.save()
        ContextItem.objects.bulk_create(
            _clone(
                item,
                context_id=copy.pk,
                ref=self.refs.get(item.ref, item.ref),
                version=item.version and 1,
            )
            if item.ref in self.refs
            else _clone(item, context_id=copy.pk)
            for item in context.items.all()
        )
        Message.objects.filter(pk=reply.pk).update(context=copy)


@transaction.atomic
def copy_user(
    actor: Actor, kind: str, question: Message, *, through: Message | None = None
) -> Copy:
    """As things stood just before the question. `through` also copies the turn itself, up to that reply."""
    source = question.session.user
    if source is None:
        raise Conflict("This conversation has no user, so there is no memory to copy.")
    copy = Copy(new_test_user(actor, kind, lock_user(source.pk)))
    earlier = Message.objects.filter(session__user=source, pk__lt=question.pk)
    memories = memories_at(question)
    recalled = ContextItem.objects.filter(
        context__session=question.session, context__question_seq=question.seq
    )
    wanted = (
        Q(
            pk__in=list(
                earlier.order_by("-pk").values_list("pk", flat=True)[:MOST_MESSAGES]
            )
        )
        | Q(pk__in=Source.objects.filter(memory__user=source).values("message"))
        | Q(public_id__in=recalled.values("ref"))
        | Q(session=question.session, pinned=True)
    )
    turn = question.session.messages.filter(
        seq__range=(question.seq, through.seq if through else 0)
    )
    session = copy.session_like(question.session)
    copy.add_messages(
        [
            *earlier.filter(wanted).select_related("session").order_by("pk"),
            *turn.order_by("seq"),
        ]
    )
    if question.session.history_start <= question.seq:
        Session.objects.filter(pk=session.pk).update(
            history_start=question.session.history_start
        )
    copy.add_memories(memories)
    copy.add_retractions(_moment_of(question))
    return copy


def question_behind(reply: Message) -> Message | None:
    return (
        reply.session.messages.filter(role="user", seq__lt=reply.seq)
        .order_by("-seq")
        .first()
    )


@transaction.atomic
def hand_over(actor: Actor, reply: Message, note: str = "") -> Fork:
    """Nothing is written to the real user."""
    actor.require(Permission.REVIEW)
    limits.check_size(note, limits.MEMORY_BYTES, field="note")
    if (question := question_behind(reply)) is None:
        raise Conflict(
            "No user's message comes before this reply, so there is nothing to run again."
        )
    copy = copy_user(actor, "fork", question, through=reply)
    if reply.context:
        copy.add_context(reply.context, copy.messages[reply.pk])
    audit.record(actor, "reply.fork", reply.public_id, user=reply.session.user)
    return Fork.objects.create(
        session=copy.sessions[reply.session_id],
        question_seq=question.seq,
        note=note.strip(),
        author=actor.name,
    )


@transaction.atomic
def discard(actor: Actor, user: EndUser) -> None:
    """Deletes a test user at once. A real one goes through erasure, with its receipt."""
    actor.require(Permission.PLAY)
    if not user.is_test:
        raise Conflict(
            "Only a test user can be discarded. Erase a real one from the Privacy screen."
        )
    for session in Session.objects.filter(
        Q(user=user) | Q(user__copy_of=user)
    ).select_related("project"):
        history.discard_stored(session)
    for memory in Memory.objects.filter(Q(user=user) | Q(user__copy_of=user)).defer(
        "vector"
    ):
        indexing.remove_from_store(memory)
    # Its scenarios are the team's work, and stay.
    user.scenarios.update(user=None)
    EndUser.objects.filter(pk=user.pk).delete()


@contextmanager
def temporary(actor: Actor, user: EndUser) -> Iterator[EndUser]:
    try:
        yield user
    finally:
        discard(actor, user)
