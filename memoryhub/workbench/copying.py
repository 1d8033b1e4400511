"""Copies a user's messages and memories, as they were at a question, to a test user."""

from collections import defaultdict
from datetime import datetime
from typing import Any, TypeVar

from django.db.models import Model

from memoryhub.accounts.locks import LockedUser
from memoryhub.accounts.models import EndUser
from memoryhub.conversations import images, item_lists
from memoryhub.conversations.models import Context, Message, Session
from memoryhub.core import ids
from memoryhub.memories import records
from memoryhub.memories.models import Memory, Retraction
from memoryhub.memories.retractions import update_withheld
from memoryhub.memories.scopes import Scope
from memoryhub.ownership import registry
from memoryhub.workbench import past

Row = TypeVar("Row", bound=Model)
Status = Memory.Status

MEMORY_FIELDS = (
    "name",
    "content",
    "status",
    "description",
    "tags",
    "metadata",
    "read_mode",
    "access",
    "in_profile",
    "origin",
    "learned_by_id",
    "stated_at",
    "utc_offset",
    "event_date",
    "until",
    "expires_at",
    "created_at",
)


def clone(row: Row, **changes: Any) -> Row:
    """An unsaved copy of the row, with these changes."""
    fields = row._meta.concrete_fields
    values = {field.attname: getattr(row, field.attname) for field in fields}
    copy = type(row)(**{**values, "id": None})
    for name, value in changes.items():
        setattr(copy, name, value)
    return copy


class Copy:
    """Copies the data of `source` to the test user `user`, and keeps track of it."""

    def __init__(self, source: LockedUser, user: LockedUser) -> None:
        self.source = source
        self.user = user
        # By model, each copied row by its original's primary key.
        self._copies: dict[Any, dict[int, Any]] = defaultdict(dict)
        self._copies[EndUser][source.pk] = user
        self.sessions: dict[int, Session] = self._copies[Session]
        self.messages: dict[int, Message] = self._copies[Message]
        self.memories: dict[int, Memory] = self._copies[Memory]
        # The public id of each copied message and memory, by its original's.
        self._refs: dict[str, str] = {}

    def fill(self, question: Message, through: Message | None) -> None:
        """Copies what existed just before the question.

        With the reply `through`, it also copies the question's turn up to that reply.
        """
        messages = past.messages_before(self.source, question)
        if through:
            in_order = question.session.messages.order_by("seq")
            messages += in_order.filter(seq__range=(question.seq, through.seq))
        session = self._session_like(question.session)
        if question.session.history_start <= question.seq:
            session.history_start = question.session.history_start
        self._add_messages(messages)
        self._add_memories(past.memories_at(question))
        self._relink_lessons()
        for model in registry.owned_models():
            if model.ownership.copied_to_forks:
                self._add_declared(model)
        self._add_retractions(past.moment_of(question))

    def _copy_of(self, model: Any, original_pk: int | None) -> Any:
        """The copy of that row, or None if it wasn't copied."""
        if original_pk is None:
            return None
        return self._copies[model].get(original_pk)

    def _session_like(self, original: Session) -> Session:
        """The session's copy, which is created on first use."""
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
            session.last_seq = message.seq
            session.last_message_at = message.created_at
            session.agent_version_id = message.agent_version_id
            session.message_count += 1
            copy = clone(
                message,
                session=session,
                public_id=ids.message_id(),
                context=None,
                withheld="",
            )
            self.messages[message.pk] = copy
            self._refs[message.public_id] = copy.public_id
        Message.objects.bulk_create(self.messages.values(), batch_size=500)
        images.share(self.messages)
        Session.objects.bulk_update(
            self.sessions.values(),
            [
                "last_seq",
                "message_count",
                "last_message_at",
                "agent_version",
                "history_start",
            ],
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
                copy = self.memories[memory.pk]
                Memory.objects.filter(pk=copy.pk).update(
                    superseded_by=self._copy_of(Memory, memory.superseded_by_id),
                    superseded_at=memory.superseded_at,
                )

    def _relink_lessons(self) -> None:
        """Points what each message taught at the copied memories."""
        with_lessons = [
            message for message in self.messages.values() if message.lessons
        ]
        for message in with_lessons:
            message.lessons = [self._relinked(lesson) for lesson in message.lessons]
        Message.objects.bulk_update(with_lessons, ["lessons"], batch_size=200)

    def _relinked(self, lesson: dict[str, Any]) -> dict[str, Any]:
        replaced = lesson.get("replaces", [])
        return lesson | {
            "memory": self._refs.get(lesson.get("memory", ""), ""),
            "replaces": [self._refs[ref] for ref in replaced if ref in self._refs],
        }

    def _add_declared(self, model: registry.OwnedModel) -> None:
        """Copies the rows of a model that declares `copied_to_forks`.

        A row is left out if one of its required links leads to something that wasn't
        copied. An optional link of that sort is emptied.
        """
        links = [
            link
            for link in registry.links_of(model)
            if link.related_model in registry.owned_models()
        ]
        rows = registry.rows_of(model, [self.source.pk])
        for link in links:
            if not link.null:
                copied_pks = list(self._copies[link.related_model])
                rows = rows.filter(**{f"{link.name}__in": copied_pks})
        copies = []
        for row in rows.order_by("pk"):
            targets = {}
            for link in links:
                original_pk = getattr(row, link.attname)
                targets[link.name] = self._copy_of(link.related_model, original_pk)
            copies.append(clone(row, **targets))
        # Two memories that said the same at the time share one copy, so their sources
        # may clash.
        model.objects.bulk_create(copies, batch_size=500, ignore_conflicts=True)

    def _add_retractions(self, moment: datetime) -> None:
        rows = []
        earlier = Retraction.objects.filter(created_at__lte=moment)
        for row in earlier.filter(message__in=self.messages):
            memory = self._copy_of(Memory, row.memory_id)
            is_superseded = memory is not None and memory.status == Status.SUPERSEDED
            if row.kind == Retraction.Kind.SUPERSEDED and not is_superseded:
                continue
            message = self._copy_of(Message, row.message_id)
            rows.append(clone(row, user=self.user, message=message, memory=memory))
        Retraction.objects.bulk_create(rows)
        update_withheld({row.message_id for row in rows if row.message_id})

    def add_context(self, context: Context, reply: Message) -> None:
        """Gives the copied reply a copy of the prompt that led to it."""
        copy = clone(
            context, public_id=ids.context_id(), user=self.user, session=reply.session
        )
        copy.save()
        items = item_lists.items_of(context.pk)
        for item in items:
            item.span = None
            if item.ref in self._refs:
                item.ref = self._refs[item.ref]
                # A copied memory starts again at version 1. A message has none.
                if item.version:
                    item.version = 1
        item_lists.add(copy.pk, items)
        Message.objects.filter(pk=reply.pk).update(context=copy)
