"""Stores what a reader found, leaving out what is there already."""

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from memoryhub.accounts.actors import Actor
from memoryhub.accounts.users import find_user, lock_user
from memoryhub.conversations import sessions, transcript
from memoryhub.conversations.incoming import parse_message
from memoryhub.conversations.models import Message, Session
from memoryhub.core import limits
from memoryhub.core.database import batches
from memoryhub.core.errors import Gone, Invalid, Refusal
from memoryhub.core.health import warn
from memoryhub.memories import records
from memoryhub.memories.editing import add_memory, checked_fields
from memoryhub.memories.models import Retraction
from memoryhub.memories.retractions import statement_digest
from memoryhub.memories.scopes import Scope
from memoryhub.transfer.dialects import plain_name
from memoryhub.transfer.records import (
    Conversation,
    Fact,
    Options,
    Record,
    Report,
    Skip,
    Undecided,
)
from memoryhub.transfer.times import read_time

KNOWN = "Already here."
ERASED = "Its user was erased."
NO_TIME = "Some times could not be read. Those records are dated like the one before, or today."


def _digest(*parts: Any) -> bytes:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).digest()[:8]


@dataclass
class Storer:
    actor: Actor
    options: Options
    report: Report
    dry_run: bool
    # How often each conversation or memory has come up in this file, by digest.
    _seen: Counter[bytes] = field(default_factory=Counter)

    def store(self, record: Record) -> None:
        if isinstance(record, Skip):
            self.report.skip(record)
            return
        warn(self.report.formats, record.format)
        count = len(record.messages) or 1 if isinstance(record, Conversation) else 1
        try:
            with transaction.atomic():
                self._conversation(record) if isinstance(
                    record, Conversation
                ) else self._fact(record)
        except Gone:
            self.report.skip(Skip(record.place, ERASED, count, is_fault=False))
        except Refusal as refusal:
            self.report.skip(Skip(record.place, refusal.message, count))

    def _user_id(self, record: Conversation | Fact) -> str | None:
        if self.options.user_id is not None:
            if record.user_id not in (None, self.options.user_id):
                warn(
                    self.report.notes,
                    "The file names its own users, but all of it went to the user that you gave.",
                )
            return self.options.user_id
        return (
            None
            if record.user_id is None
            else limits.check_id(record.user_id, field="The user id")
        )

    def _time(self, value: Any) -> str | None:
        moment = None if value is None else read_time(value, self.options.date_order)
        if value is not None and moment is None:
            warn(self.report.notes, NO_TIME)
        return moment.isoformat() if moment else None

    def _drafts(self, record: Conversation) -> list[Message]:
        times = [self._time(raw.get("created_at")) for raw in record.messages]
        drafts, moment = [], next(filter(None, times), None)
        for number, (raw, own_time) in enumerate(
            zip(record.messages, times, strict=True), 1
        ):
            moment = own_time or moment
            try:
                drafts.append(
                    parse_message(
                        self.actor.project, raw | {"created_at": moment}, "message"
                    )
                )
            except Undecided:
                raise
            except Refusal as refusal:
                self.report.skip(
                    Skip(f"{record.place}, message {number}", refusal.message)
                )
        return drafts

    def _session_ids(
        self, record: Conversation, user_id: str | None, drafts: list[Message]
    ) -> list[str]:
        """The file's own id if it is free or is this very conversation's, else one made from its content."""
        said = [[draft.role, draft.text, draft.tool_calls] for draft in drafts]
        given = (
            ""
            if record.source_id is None
            else str(record.source_id).strip().replace("/", "-")[:150]
        )
        given = given if given.isprintable() and given.strip(".") else ""
        # Identical dialogues count separately, so each repeat has a number.
        self._seen[key := _digest(given or [user_id, said])] += 1
        repeat = f"-{self._seen[key]}" if self._seen[key] > 1 else ""
        if not given:
            return [f"{plain_name(record.format)}-{key.hex()}{repeat}"]
        return [
            given + repeat,
            f"{given}-{_digest(user_id, said[:2]).hex()[:8]}{repeat}",
        ]

    def _held(self, session: Session) -> Counter[str]:
        """Each message by its first fingerprint, so that edited, redacted and deleted ones count too."""
        forms = [
            *session.messages.values_list("fingerprints", flat=True),
            *(turn[2] for turn in session.deleted_turns),
        ]
        return Counter(form[:32] for form in forms)

    def _conversation(self, record: Conversation) -> None:
        user_id, drafts = self._user_id(record), self._drafts(record)
        if record.messages and not drafts:
            return
        for session_id in self._session_ids(record, user_id, drafts):
            session = sessions.look_up(self.actor, session_id)
            held = self._held(session) if session else Counter()
            is_theirs = (
                session is None
                or session.user is None
                or user_id in (None, session.user.external_id)
            )
            opening = [
                draft.fingerprints[:32] for draft in drafts if draft.role == "user"
            ][:1]
            if is_theirs and (not held or all(mark in held for mark in opening)):
                break
        new = []
        for draft in drafts:
            held[draft.fingerprints[:32]] -= 1
            new += [draft] * (held[draft.fingerprints[:32]] < 0)
        gains_user = (
            session is not None and session.user is None and user_id is not None
        )
        if not self.dry_run and (new or session is None or gains_user):
            for batch in list(batches(new, limits.MESSAGES_PER_REQUEST)) or [[]]:
                transcript.append(
                    self.actor,
                    session_id,
                    batch,
                    user_id=user_id,
                    agent_name=self.options.agent,
                    learn=self.options.learn,
                )
                if hidden := [
                    draft.pk for draft in batch if draft.metadata.get("hidden") is True
                ]:
                    Message.objects.filter(pk__in=hidden).update(
                        learning=Message.Learning.SKIPPED
                    )
        if user_id is None and new:
            warn(
                self.report.notes,
                "Some conversations name no user, so nothing is learned from them. --user-id gives them one.",
            )
        self.report.sessions += session is None
        self.report.messages += len(new)
        self.report.skip(
            Skip(record.place, KNOWN, len(drafts) - len(new), is_fault=False)
        )

    def _fact(self, record: Fact) -> None:
        user_id, project = self._user_id(record), self.actor.project
        if user_id is None and not self.options.shared:
            raise Invalid(
                "The memory names no user. Give --user-id, or --shared to show it to every user."
            )
        content, tags = record.fields["content"].strip(), record.fields["tags"] or []
        tags = [str(tag) for tag in (tags if isinstance(tags, list) else [tags])]
        fields = checked_fields(
            project,
            {
                "content": content,
                "tags": tags,
                "metadata": record.fields["metadata"] or {},
            },
        )
        if not content:
            raise Invalid("The memory is empty.")
        user = find_user(self.actor, user_id) if user_id else None
        if user_id and user is None and sessions.was_erased(project.pk, user_id):
            raise Gone(ERASED)
        digest = statement_digest(fields["content"])
        self._seen[key := _digest(user_id, digest)] += 1
        is_known = self._seen[key] > 1
        if user or user_id is None:
            # One that staff have since corrected or deleted must not come back.
            withdrawn = Retraction.objects.filter(
                user=user, claim_digest=digest, kind__in=("corrected", "deleted")
            )
            scope = Scope(project, lock_user(user.pk) if user else None)
            is_known |= (
                withdrawn.exists()
                or records.find_same(scope, name="", content=fields["content"])
                is not None
            )
        if is_known:
            self.report.skip(Skip(record.place, KNOWN, is_fault=False))
            return
        moment = self._time(record.fields["created_at"])
        if not self.dry_run:
            memory, _ = add_memory(self.actor, user_id=user_id, **fields)
            if moment:
                project.memories.filter(pk=memory.pk).update(
                    created_at=moment, stated_at=moment
                )
        self.report.memories += 1
