"""Applies what was extracted from a message, in transactions too short to be felt."""

import time
from collections import deque
from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet

from memoryhub.accounts.locks import LockedUser, lock_user
from memoryhub.agents.models import AgentVersion
from memoryhub.conversations.models import Message, Session
from memoryhub.core import pacing
from memoryhub.language.candidates import Candidate
from memoryhub.learning.forgetting import forget
from memoryhub.learning.merging import Lesson, Merger
from memoryhub.memories.models import Memory, Source
from memoryhub.memories.scopes import Scope

MOST_PASSED_OVER = 20
# How long the user's lock, and on SQLite the only writer, is held at a time.
SLICE_SECONDS = 0.01
# A message with more than this is applied in slices, with rests between them.
FEW_FACTS = 5


def storage_scope(session: Session, version: AgentVersion) -> Scope:
    """Where the session's facts go: to its user, or to the user and this agent."""
    agent = version.agent if version.private_memory else None
    return Scope(session.project, session.user, agent)


def unchanged(message: Message) -> QuerySet[Message]:
    """The message's row, unless another worker or staff have got to it meanwhile."""
    return Message.objects.filter(
        pk=message.pk,
        learning=message.learning,
        fingerprints=message.fingerprints,
        replaced=False,
    )


def worth_recording(candidates: Iterable[Candidate]) -> list[Candidate]:
    """All that is to be learned or forgotten, and the first that were passed over."""
    kept: list[Candidate] = []
    for candidate in candidates:
        if not candidate.reason or len(kept) < MOST_PASSED_OVER:
            kept.append(candidate)
    return kept


def count_facts(candidates: Iterable[Candidate]) -> int:
    """How many are to be learned or forgotten."""
    return sum(not candidate.reason for candidate in candidates)


class Application:
    """Applies one message's candidates. If it is cut off, a repeat is harmless."""

    def __init__(self, session: Session, message: Message) -> None:
        self.session = session
        self.message = message
        self._merger = Merger(
            storage_scope(session, message.agent_version),
            message,
            origin=Memory.Origin.LEARNED,
        )
        self._lessons: list[Lesson] = []

    def run(self, candidates: Iterable[Candidate], then: str) -> None:
        """Applies the candidates, and moves the message on to the state `then`."""
        assert self.session.user_id is not None
        waiting = deque(worth_recording(candidates))
        is_second_reading = self._was_read_before(waiting)
        self._merger.prepare(waiting)
        is_long = count_facts(waiting) > FEW_FACTS
        while True:
            started = time.monotonic()
            with transaction.atomic():
                user = lock_user(self.session.user_id)
                self.session.user = user
                current = unchanged(self.message).only("lessons").first()
                if current is None:
                    return
                deadline = time.monotonic() + SLICE_SECONDS
                while waiting:
                    self._apply(user, waiting.popleft(), is_second_reading)
                    if is_long and time.monotonic() > deadline:
                        break
                if not waiting:
                    self._finish(current, then)
                    return
            pacing.rest_after(time.monotonic() - started)

    def _was_read_before(self, candidates: Iterable[Candidate]) -> bool:
        if self.message.learning == Message.Learning.WAITING_FOR_MODEL:
            return True
        # It matters only to an order to forget, so other messages save the query.
        has_order = any(candidate.forget for candidate in candidates)
        return has_order and self.message.sourced.exists()

    def _apply(
        self, user: LockedUser, candidate: Candidate, is_second_reading: bool
    ) -> None:
        if not candidate.forget:
            self._lessons.append(self._merger.merge(user, candidate))
            return
        reach = Scope(self.session.project, user, self.message.agent_version.agent)
        lesson = forget(
            user, reach, self.message, candidate, spare_own=is_second_reading
        )
        # The first reading has already said why nothing could be forgotten.
        if not (is_second_reading and lesson.reason):
            self._lessons.append(lesson)

    def _as_first_learned(self, known: Lesson) -> Lesson:
        """Corrects the lesson if the fact is known only because of this message.

        That happens when a second worker, or a run that was cut off, stored it.
        """
        sources = Source.objects.filter(memory__public_id=known.memory)
        first = sources.select_related("memory").order_by("pk").first()
        if first is None or first.message_id != self.message.pk:
            return known
        memory = first.memory
        if memory.origin != Memory.Origin.LEARNED:
            return known
        if memory.status == Memory.Status.PENDING:
            return Lesson("pending", memory=known.memory)
        replaced = Memory.objects.filter(
            superseded_by=memory, superseded_at=self.message.created_at
        )
        refs = list(replaced.values_list("public_id", flat=True))
        return Lesson("learned", memory=known.memory, replaces=refs)

    def _finish(self, current: Message, then: str) -> None:
        lessons = list(current.lessons)
        for lesson in self._lessons:
            reported = (earlier.get("memory") for earlier in lessons)
            if lesson.outcome == "known" and lesson.memory not in reported:
                lesson = self._as_first_learned(lesson)
            lessons.append(lesson.as_json())
        unchanged(self.message).update(learning=then, lessons=lessons)
        self.message.lessons = lessons
        self.message.learning = then
