"""The ways in which messages change: edited, replaced, rewritten, blanked, removed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from django.utils import timezone

from memoryhub.changes import facts
from memoryhub.changes.messages import Change
from memoryhub.conversations import contexts, images, item_lists
from memoryhub.conversations.incoming import fingerprint
from memoryhub.conversations.models import (
    INSTRUCTION_ROLES,
    ContextItem,
    Message,
)
from memoryhub.conversations.sessions import LockedSession
from memoryhub.memories.models import Retraction
from memoryhub.text import masking

Learning = Message.Learning
REMEMBERED_DELETIONS = 3000


def _scrub_from_prompts(session: LockedSession, messages: Sequence[Message]) -> None:
    contexts.scrub_refs(message.public_id for message in messages)
    contexts.scrub_turns(session, {message.seq for message in messages})


def _save_as_redacted(message: Message) -> None:
    # The old fingerprints stay, so that a client's resent copy is still recognised.
    message.fingerprints += f" {fingerprint(message)}"
    message.redacted = True
    message.version += 1
    message.save()


@dataclass(frozen=True)
class Edit(Change):
    """New words or metadata. None leaves that part as it is.

    Prompts that were sent keep the old words: redaction takes text out of those.
    """

    body: dict[str, Any] | None
    metadata: dict[str, Any] | None
    # Those of the new body, before and after masking.
    fingerprints: str
    # The base64 of the new body's images, by digest.
    image_data: dict[str, str]
    keeps_old_words: bool = True

    @property
    def alters_what_was_said(self) -> bool:
        return self.body is not None

    def in_forks(self) -> Self:
        # A fork is no record of what was sent, so it has no reason to keep them.
        return replace(self, keeps_old_words=False)

    def apply(self, session: LockedSession, messages: Sequence[Message]) -> None:
        if self.body is not None:
            contexts.copy_out_messages(session, messages)
        for message in messages:
            message.version += 1
            if self.metadata is not None:
                message.metadata = self.metadata
            if self.body is None:
                # A whole save would mask the words by any newer rule, and prompts and
                # passages refer to them.
                message.save(update_fields=["version", "metadata"])
            else:
                self._reword(message, self.body)
                message.save()
        if self.body is None:
            return
        for message in messages:
            facts.withdraw_unsaid(session, message, remove=not self.keeps_old_words)
        if not self.keeps_old_words:
            _scrub_from_prompts(session, messages)
        for message in messages:
            images.follow_edit(session, message)

    def _reword(self, message: Message, body: dict[str, Any]) -> None:
        message.body = body
        message.image_data.update(self.image_data)
        message.edited_at = timezone.now()
        message.fingerprints += f" {self.fingerprints}"
        message.lessons = []
        if message.learning in (Learning.DONE, Learning.WAITING_FOR_MODEL):
            message.learning = Learning.WAITING


class Replace(Change):
    """The client went on from an earlier turn. The messages stay in the transcript."""

    def in_forks(self) -> None:
        # A regenerated reply is often the very one that developers were asked about.
        return None

    def apply(self, session: LockedSession, messages: Sequence[Message]) -> None:
        rows = session.messages.filter(pk__in=[message.pk for message in messages])
        rows.update(replaced=True, learning=Learning.SKIPPED)
        facts.retire(session, messages, reason="Its message was replaced")


@dataclass(frozen=True)
class Rewrite(Change):
    """A phrase, or what a masking rule finds, is taken out."""

    rewrite: masking.Rewrite

    def in_forks(self) -> None:
        # Whoever rewrites a user's data goes through their copies as well.
        return None

    def apply(self, session: LockedSession, messages: Sequence[Message]) -> None:
        contexts.copy_out_messages(session, messages)
        for message in messages:
            said_before = message.text
            facts.drop_sources(session, facts.holding_fragments(message, self.rewrite))
            for name, value in message.rewritten(self.rewrite).items():
                setattr(message, name, value)
            # A piece that was passed over is shortened, so it may hold half the phrase.
            message.lessons = [
                {key: value for key, value in lesson.items() if key != "text"}
                for lesson in message.lessons
            ]
            _save_as_redacted(message)
            if message.text != said_before:
                self._scrub_fragments_in_prompts(message)
        # A summary may paraphrase the text, or hold the half of it that fitted.
        contexts.scrub_summaries(session)

    def _scrub_fragments_in_prompts(self, message: Message) -> None:
        def is_fragment(item: ContextItem) -> bool:
            if item.ref != message.public_id:
                return False
            return self.rewrite(item.content) not in message.text

        contexts.scrub_items(item_lists.holding([message.public_id]), is_fragment)


class Blank(Change):
    """The whole message is redacted. Its place, and a tool call's id, stay."""

    def apply(self, session: LockedSession, messages: Sequence[Message]) -> None:
        facts.drop_sources(session, facts.sources_in(messages))
        for message in messages:
            message.body = self._emptied(message)
            message.metadata, message.lessons = {}, []
            message.learning = Learning.SKIPPED
            _save_as_redacted(message)
        _scrub_from_prompts(session, messages)
        images.release(messages)

    def _emptied(self, message: Message) -> dict[str, Any]:
        body: dict[str, Any] = {"content": masking.REDACTED}
        if call_id := message.body.get("tool_call_id"):
            body["tool_call_id"] = call_id
        if message.tool_calls:
            function = {"name": "redacted", "arguments": "{}"}
            body["tool_calls"] = [
                {"id": call.get("id"), "type": "function", "function": function}
                for call in message.tool_calls
            ]
        return body


@dataclass(frozen=True)
class Remove(Change):
    """The messages are deleted, and so are the facts that have no other source."""

    # For retention, under which facts have a limit of their own.
    keeps_facts: bool = False

    def apply(self, session: LockedSession, messages: Sequence[Message]) -> None:
        if not self.keeps_facts:
            facts.drop_sources(session, facts.sources_in(messages))
        _scrub_from_prompts(session, messages)
        self._leave_marks(session, messages)
        images.release(messages)
        pks = [message.pk for message in messages]
        # Left behind, they would keep these words from being learned if posted again.
        Retraction.objects.filter(message__in=pks).delete()
        Message.objects.filter(pk__in=pks).only("pk").delete()

    def _leave_marks(self, session: LockedSession, messages: Sequence[Message]) -> None:
        """Lets the session recognise a deleted message that its client sends again."""
        marks = [
            [message.seq, message.role, message.fingerprints]
            for message in messages
            if not message.replaced
            and message.role not in INSTRUCTION_ROLES
            and message.origin != Message.Origin.MEMORY_TOOL
        ]
        remembered = sorted([*session.deleted_turns, *marks])
        session.deleted_turns = remembered[-REMEMBERED_DELETIONS:]
        session.message_count -= len(messages)
        session.save(update_fields=["deleted_turns", "message_count"])
