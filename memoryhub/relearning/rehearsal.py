"""Lets a stand-in say again all that a user said, and learns from it as from anyone.

So relearning has no extractor or merging of its own, and the user's memories stay as
they are until the outcome has been compared with them. The stand-in is a copy of the
user, which is erased and redacted with them. Its rows say how far the reading got.
"""

import time
from collections.abc import Iterator
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple, Self

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from memoryhub.accounts.locks import LockedUser, lock_user
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.reserved_ids import STAND_IN_PREFIX, new_stand_in_id
from memoryhub.conversations.models import Message, ModelUsage, Session
from memoryhub.core import ids, pacing
from memoryhub.core.database import batches, in_order
from memoryhub.core.errors import Conflict, Gone
from memoryhub.learning.learner import UNFINISHED, learn
from memoryhub.memories import records
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope
from memoryhub.relearning.ground import Reach, facts_of, learning_versions
from memoryhub.workbench.copying import MEMORY_FIELDS, clone
from memoryhub.workbench.sandbox import delete_test_user

Learning = Message.Learning
MESSAGES_PER_STEP = 10
FACTS_PER_STEP = 10
ROWS_PER_STEP = 200
# After this long, nobody is coming back to a preview.
ABANDONED_AFTER = timedelta(days=1)


class Outdated(Conflict):
    def __init__(self) -> None:
        super().__init__(
            "This user's memories or messages changed in the meantime. Start again."
        )


class Place(NamedTuple):
    """Where a message of the user's is."""

    pk: int
    session_pk: int
    seq: int
    agent_pk: int


def _stand_ins() -> QuerySet[EndUser]:
    return EndUser.objects.filter(
        copy_of__isnull=False, external_id__startswith=STAND_IN_PREFIX
    )


def _discard(stand_in: EndUser) -> None:
    # What the model was paid for stays on record.
    ModelUsage.objects.filter(session__user=stand_in).update(session=None)
    copies = Message.objects.filter(session__user=stand_in)
    for batch in batches(list(copies.values_list("pk", flat=True)), ROWS_PER_STEP):
        with pacing.step():
            Message.objects.filter(pk__in=batch).only("pk").delete()
    with transaction.atomic():
        delete_test_user(stand_in)


def discard_abandoned() -> None:
    for stand_in in _stand_ins().filter(
        created_at__lt=timezone.now() - ABANDONED_AFTER
    ):
        _discard(stand_in)


class Rehearsal:
    """One reading of a user's messages, which may be spread over many requests."""

    def __init__(self, user: EndUser, stand_in: EndUser) -> None:
        self.user = user
        self.stand_in = stand_in
        noted = stand_in.metadata
        self.reach = Reach(user, noted["through"], noted["session"])
        self.mark: list[int] = noted["mark"]

    @classmethod
    def of(cls, user: EndUser) -> Self | None:
        """The user's rehearsal, if one is under way."""
        # A copy of a copy points to the first original.
        related = _stand_ins().filter(copy_of=user.copy_of_id or user.pk)
        stand_in = related.filter(metadata__user=user.pk).last()
        if stand_in is None:
            return None
        return cls(user, stand_in)

    @classmethod
    def begin(cls, user: EndUser, session: Session | None = None) -> Self:
        """Starts one for the session or for all, in place of any that is under way."""
        while earlier := cls.of(user):
            earlier.discard()
        with transaction.atomic():
            lock_user(user.pk)
            theirs = Message.objects.filter(session__user=user)
            through = theirs.aggregate(last=Max("pk"))["last"] or 0
            reach = Reach(user, through, session.pk if session else None)
            stand_in = EndUser.objects.create(
                project=user.project,
                external_id=new_stand_in_id(),
                name="Relearning",
                is_test=True,
                copy_of_id=user.copy_of_id or user.pk,
                time_zone=user.time_zone,
                metadata={
                    "user": user.pk,
                    "session": reach.session_pk,
                    "through": through,
                    "mark": reach.mark(),
                },
            )
        return cls(user, stand_in)

    def discard(self) -> None:
        _discard(self.stand_in)

    def check_current(self) -> None:
        """Raises `Outdated` unless the rehearsal began from what is stored now."""
        is_there = EndUser.objects.filter(pk=self.stand_in.pk).exists()
        if not is_there or self.reach.mark() != self.mark:
            raise Outdated

    def _lock(self) -> LockedUser:
        """The user first, so that nothing is copied past a redaction or an erasure."""
        lock_user(self.user.pk)
        try:
            return lock_user(self.stand_in.pk)
        except Gone as gone:
            raise Outdated from gone

    def _copy_other_facts(self) -> None:
        """Gives the stand-in the facts that reading won't bring back by itself."""
        said = dict(self.reach.readable().values_list("pk", "created_at"))
        others = [fact for fact in facts_of(self.user) if not fact.comes_from(said)]
        for batch in batches(others, FACTS_PER_STEP):
            with pacing.step():
                stand_in = self._lock()
                self.check_current()
                for fact in batch:
                    self._copy_fact(stand_in, fact.memory, fact.was_superseded_by(said))

    def _copy_fact(self, stand_in: LockedUser, memory: Memory, reopen: bool) -> None:
        scope = Scope(self.user.project, stand_in, memory.agent)
        fields = {name: getattr(memory, name) for name in MEMORY_FIELDS}
        if reopen:
            # The reading will show whether it is superseded again.
            fields["status"] = Memory.Status.ACTIVE
        else:
            fields["superseded_at"] = memory.superseded_at
        if records.same_as(scope, name="", content=memory.content) is None:
            records.create(stand_in, scope, author="sandbox copy", **fields)

    @cached_property
    def places(self) -> list[Place]:
        """The messages to be read, in order."""
        columns = ("pk", "session", "seq", "agent_version__agent")
        return [Place(*row) for row in self.reach.readable().values_list(*columns)]

    def _session_id(self, original_pk: int) -> str:
        return f"{self.stand_in.external_id}-{original_pk}"

    def _given(self) -> QuerySet[Message]:
        """The copies that have been given to the learner."""
        copies = Message.objects.filter(session__user=self.stand_in)
        return copies.exclude(learning=Learning.SKIPPED)

    def count_read(self) -> int:
        return self._given().filter(learning=Learning.DONE).count()

    def is_finished(self) -> bool:
        return self.count_read() >= len(self.places)

    def readings(self) -> Iterator[tuple[int, Message]]:
        """Each copy that was read, after its original's primary key."""
        originals = {
            (self._session_id(place.session_pk), place.seq): place.pk
            for place in self.places
        }
        for copy in in_order(self._given().select_related("session").defer("body")):
            original_pk = originals.get((copy.session.external_id, copy.seq))
            if original_pk is None:
                raise Outdated
            yield original_pk, copy

    def step(self) -> bool:
        """Reads the next few messages. Returns False if they have to wait."""
        unfinished = self._given().filter(learning__in=UNFINISHED)
        held_up = unfinished.select_related("session").first()
        given = self._given().count()
        if not given:
            self._copy_other_facts()
        if held_up:
            session = held_up.session
        elif given < len(self.places):
            session = self._give(self._next_run(given))
        else:
            # Another window has read the last of them.
            return True
        started = time.monotonic()
        learn(session, wait_for_model=True)
        pacing.rest_after(time.monotonic() - started)
        return not unfinished.exists()

    def _next_run(self, start: int) -> list[Place]:
        """The next messages, for as long as they follow each other in one session."""
        run = [self.places[start]]
        for place in self.places[start + 1 : start + MESSAGES_PER_STEP]:
            if place.session_pk != run[-1].session_pk or place.seq < run[-1].seq:
                break
            run.append(place)
        return run

    def _give(self, run: list[Place]) -> Session:
        """Copies their session as far as these messages, and leaves them to be read."""
        session = self._copy_session(run[0].session_pk, through=run[-1].seq)
        versions = learning_versions(self.user)
        with pacing.step():
            self._lock()
            for place in run:
                copy = session.messages.filter(seq=place.seq)
                version = versions.get(place.agent_pk)
                if version is None or not copy.exists():
                    raise Outdated
                unread = copy.filter(learning=Learning.SKIPPED)
                unread.update(learning=Learning.WAITING, agent_version=version)
        return session

    def _copy_session(self, original_pk: int, *, through: int) -> Session:
        while True:
            with pacing.step():
                stand_in = self._lock()
                original = Session.objects.filter(pk=original_pk).first()
                if original is None:
                    raise Outdated
                session, _ = Session.objects.get_or_create(
                    project=self.user.project,
                    external_id=self._session_id(original_pk),
                    defaults={"user": stand_in, "agent_id": original.agent_id},
                )
                further = original.messages.filter(
                    seq__gt=session.last_seq, seq__lte=through
                )
                originals = list(further.order_by("seq")[:ROWS_PER_STEP])
                Message.objects.bulk_create(
                    _unread_copy(message, session) for message in originals
                )
                if originals:
                    session.last_seq = originals[-1].seq
                    session.message_count += len(originals)
                    session.save(update_fields=["last_seq", "message_count"])
            if len(originals) < ROWS_PER_STEP:
                return session


def _unread_copy(message: Message, session: Session) -> Message:
    return clone(
        message,
        session=session,
        public_id=ids.message_id(),
        context=None,
        withheld="",
        learning=Learning.SKIPPED,
        lessons=[],
    )
