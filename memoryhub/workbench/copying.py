"""Copies a user's messages and memories, as they were at some message, to a test user."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any, TypeVar

from django.db.models import Model, Q

from memoryhub.accounts.locks import LockedUser
from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Context, ContextItem, Message, Session
from memoryhub.core import ids
from memoryhub.memories import records
from memoryhub.memories.models import Memory, Retraction, Source
from memoryhub.memories.retractions import update_withheld
from memoryhub.memories.scopes import Scope
from memoryhub.ownership import registry

Row = TypeVar("Row", bound=Model)
Status = Memory.Status
MOST_MESSAGES = 2000
MEMORY_FIELDS = (
    "name",
    "content",
    "status",
    "description",
    "tags",
    "metadata",
    "read_mode",
    "access",
    "origin",
    "learned_by_id",
    "stated_at",
    "event_date",
    "expires_at",
    "created_at",
)


def _clone(row: Row, **changes: Any) -> Row:
    fields = row._meta.concrete_fields
    values = {field.attname: getattr(row, field.attname) for field in fields}
    copy = type(row)(**{**values, "id": None})
    for name, value in changes.items():
        setattr(copy, name, value)
    return copy


def _moment_of(question: Message) -> datetime:
    """When its prompt was built, or else when it was stored.

    Its own date may be any that a client gave.
    """
    prompts = question.session.contexts.filter(question_seq=question.seq)
    if context := prompts.order_by("pk").first():
        return context.created_at
    return datetime.fromtimestamp(ids.seconds_in(question.public_id) + 1, UTC)


def memories_at(question: Message) -> list[Memory]:
    """The user's memories with the content and status of that time. Not to be saved."""
    moment, found = _moment_of(question), {}
    theirs = Memory.objects.filter(user=question.session.user_id or 0).defer("vector")
    for memory in theirs.prefetch_related("revisions", "sources").order_by("pk"):
        revisions = sorted(memory.revisions.all(), key=lambda one: one.version)
        earlier = [revision for revision in revisions if revision.created_at <= moment]
        said_in = [source.message_id for source in memory.sources.all()]
        was_given = earlier and (memory.origin == Memory.Origin.GIVEN or not said_in)
        if was_given or any(pk < question.pk for pk in said_in):
            then = earlier[-1] if earlier else revisions[0]
            memory.content, memory.status = then.content, then.status
            found[memory.pk] = memory
    for memory in found.values():
        successor_came_later = memory.superseded_by_id not in (None, *found)
        if memory.status == Status.SUPERSEDED and successor_came_later:
            memory.status = Status.ACTIVE
    return list(found.values())


def _messages_before(source: LockedUser, question: Message) -> list[Message]:
    """The latest ones, and any that the question's prompt or a memory drew on."""
    earlier = Message.objects.filter(session__user=source, pk__lt=question.pk)
    latest = earlier.order_by("-pk").values_list("pk", flat=True)[:MOST_MESSAGES]
    recalled = ContextItem.objects.filter(
        context__session=question.session, context__question_seq=question.seq
    )
    wanted = (
        Q(pk__in=list(latest))
        | Q(pk__in=Source.objects.filter(memory__user=source).values("message"))
        | Q(public_id__in=recalled.values("ref"))
        | Q(session=question.session, pinned=True)
    )
    return list(earlier.filter(wanted).select_related("session").order_by("pk"))


class Copy:
    """A test user who takes on another user's data."""

    def __init__(self, source: LockedUser, user: LockedUser) -> None:
        self.source, self.user = source, user
        # By model, each copied row by its original's primary key.
        self._copies: dict[Any, dict[int, Any]] = defaultdict(dict)
        self._copies[EndUser][source.pk] = user
        self.sessions: dict[int, Session] = self._copies[Session]
        self.messages: dict[int, Message] = self._copies[Message]
        self.memories: dict[int, Memory] = self._copies[Memory]
        # The public id of each copied message and memory, by its original's.
        self._refs: dict[str, str] = {}

    def fill(self, question: Message, through: Message | None) -> None:
        """As things stood just before the question, or up to the reply `through`."""
        messages = _messages_before(self.source, question)
        if through:
            turn = question.session.messages.filter(
                seq__range=(question.seq, through.seq)
            )
            messages += turn.order_by("seq")
        session = self._session_like(question.session)
        if question.session.history_start <= question.seq:
            session.history_start = question.session.history_start
        self._add_messages(messages)
        self._add_memories(memories_at(question))
        for model in registry.owned_models():
            if model.ownership.copied_to_forks:
                self._add_declared(model)
        self._add_retractions(_moment_of(question))

    def _session_like(self, original: Session) -> Session:
        if original.pk not in self.sessions:
            self.sessions[original.pk] = Session.objects.create(
                project=self.user.project,
                external_id=f"{self.user.name}-{len(self.sessions) + 1}",
                user=self.user,
                agent_id=original.agent_id,
                created_at=original.created_at,
                last_message_at=original.created_at,
            )
        return self.sessions[original.pk]

    def _add_messages(self, originals: list[Message]) -> None:
        for message in originals:
            session = self._session_like(message.session)
            session.last_seq, session.last_message_at = message.seq, message.created_at
            session.message_count += 1
            copy = self.messages[message.pk] = _clone(
                message,
                session=session,
                public_id=ids.message_id(),
                context=None,
                withheld="",
            )
            self._refs[message.public_id] = copy.public_id
        Message.objects.bulk_create(self.messages.values(), batch_size=500)
        Session.objects.bulk_update(
            self.sessions.values(),
            ["last_seq", "message_count", "last_message_at", "history_start"],
        )

    def _add_memories(self, originals: list[Memory]) -> None:
        for memory in originals:
            scope = Scope(self.user.project, self.user, memory.agent)
            fields = {name: getattr(memory, name) for name in MEMORY_FIELDS}
            copy = records.same_as(scope, name=memory.name, content=memory.content)
            if copy is None:
                copy = records.create(self.user, scope, author="sandbox copy", **fields)
            self.memories[memory.pk] = copy
            self._refs[memory.public_id] = copy.public_id
        for memory in originals:
            if memory.status == Status.SUPERSEDED:
                Memory.objects.filter(pk=self.memories[memory.pk].pk).update(
                    superseded_by=self.memories.get(memory.superseded_by_id or 0),
                    superseded_at=memory.superseded_at,
                )
        with_lessons = [
            message for message in self.messages.values() if message.lessons
        ]
        for message in with_lessons:
            message.lessons = [self._lesson(lesson) for lesson in message.lessons]
        Message.objects.bulk_update(with_lessons, ["lessons"], batch_size=200)

    def _lesson(self, lesson: dict[str, Any]) -> dict[str, Any]:
        replaced = lesson.get("replaces", [])
        return lesson | {
            "memory": self._refs.get(lesson.get("memory", ""), ""),
            "replaces": [self._refs[ref] for ref in replaced if ref in self._refs],
        }

    def _add_declared(self, model: registry.OwnedModel) -> None:
        """Copies the rows whose links all lead to something that was copied."""
        links = [
            link
            for link in registry.links_of(model)
            if link.related_model in registry.owned_models()
        ]
        rows = registry.rows_of(model, [self.source.pk])
        for link in links:
            if not link.null:
                rows = rows.filter(
                    **{f"{link.name}__in": self._copies[link.related_model]}
                )
        copies = []
        for row in rows.order_by("pk"):
            targets = {
                link.name: self._copies[link.related_model].get(
                    getattr(row, link.attname)
                )
                for link in links
            }
            copies.append(_clone(row, **targets))
        # Two originals that had come to say the same share one copy, and so may a source.
        model.objects.bulk_create(copies, batch_size=500, ignore_conflicts=True)

    def _add_retractions(self, moment: datetime) -> None:
        rows = []
        earlier = Retraction.objects.filter(created_at__lte=moment)
        for row in earlier.filter(message__in=self.messages):
            memory = self.memories.get(row.memory_id or 0)
            is_superseded = memory and memory.status == Status.SUPERSEDED
            if is_superseded or row.kind != Retraction.Kind.SUPERSEDED:
                message = self.messages[row.message_id or 0]
                rows.append(_clone(row, user=self.user, message=message, memory=memory))
        Retraction.objects.bulk_create(rows)
        update_withheld({row.message_id for row in rows if row.message_id})

    def add_context(self, context: Context, reply: Message) -> None:
        """Gives the copied reply a copy of the prompt that led to it."""
        copy = _clone(
            context, public_id=ids.context_id(), user=self.user, session=reply.session
        )
        copy.save()
        items = [_clone(item, context=copy) for item in context.items.all()]
        for item in items:
            if item.ref in self._refs:
                # A copied memory starts again at version 1. A message has none.
                item.ref, item.version = self._refs[item.ref], item.version and 1
        ContextItem.objects.bulk_create(items)
        Message.objects.filter(pk=reply.pk).update(context=copy)
