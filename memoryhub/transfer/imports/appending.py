"""Adds one conversation's new messages to its session, in short transactions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from django.db.models import Max, Min

from memoryhub.accounts.actors import Actor
from memoryhub.conversations import passages, transcript
from memoryhub.conversations.incoming import fingerprint, parse_message
from memoryhub.conversations.models import Message
from memoryhub.conversations.stretches import Glossary
from memoryhub.core import pacing
from memoryhub.core.errors import Conflict, Refusal
from memoryhub.signals import checking
from memoryhub.transfer.imports.grouping import Room, characters_in
from memoryhub.transfer.imports.identity import Owner, refuse_if_erased
from memoryhub.transfer.imports.ledger import Ledger
from memoryhub.transfer.imports.matching import Match
from memoryhub.transfer.imports.rating import Rated, Rater
from memoryhub.transfer.imports.starting import Start, is_unspoken
from memoryhub.transfer.marks import check_shape, unmasked
from memoryhub.transfer.records import (
    KNOWN,
    Conversation,
    Options,
    Rating,
    Report,
    Skip,
    Turn,
)
from memoryhub.transfer.sources.times import Timing

NO_USER = "Some conversations name no user, so nothing is learned from them."
REGROUPED = (
    "An earlier import put some of these messages in another conversation, perhaps "
    "another user's. They stay there. To sort them out, delete it and import again."
)
CHANGED = (
    "Someone else added to this conversation at the same time, perhaps by importing "
    "it. Import again to add anything that is missing."
)


@dataclass
class Job:
    """What all the records of one import share."""

    actor: Actor
    options: Options
    report: Report
    ledger: Ledger
    dry_run: bool
    # Whether facts are learned from users' messages.
    learns: bool
    # Called between transactions. It may raise to stop the import.
    pause: Callable[[], None]
    glossary: Glossary = field(default_factory=Glossary)


def _next_batch(drafts: Iterator[Message], room: Room) -> tuple[list[Message], bool]:
    """Also says whether it is the last."""
    batch = []
    for draft in drafts:
        batch.append(draft)
        parts = (draft.body, draft.metadata, draft.image_data)
        room.take(sum(map(characters_in, filter(None, parts))))
        if room.is_full:
            return batch, False
    return batch, True


@dataclass
class Appender:
    job: Job
    conversation: Conversation
    owner: Owner
    timing: Timing
    match: Match
    added: int = 0
    known: int = 0
    refused: int = 0
    # A new reply has no seq until it is stored.
    _rated_drafts: list[tuple[Message, Rating]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._rater = Rater(self.job.actor, self.job.report, self.job.dry_run)
        self._drafts = self._new_drafts(self.match)
        self._batch: list[Message] = []
        self._is_last_batch = False
        self._turns_read = 0
        self._ratings: list[Rated] = []

    def read_batch(self) -> None:
        if self.conversation.is_short:
            self._batch, self._is_last_batch = list(self._drafts), True
        else:
            room = Room.for_a_step()
            self._batch, self._is_last_batch = _next_batch(self._drafts, room)
        if not self.job.dry_run:
            passages.analyse_early(self._batch, self.job.glossary)

    def count_turns(self) -> int:
        # The reader of a conversation that was held back may be closed by now.
        if self._is_last_batch:
            return self._turns_read
        return sum(1 for _ in self.conversation.turns)

    def as_start(self) -> Start | None:
        """The first batch, if it is the whole of a new conversation."""
        drafts = self._batch
        is_new = self.match.session is None and not self.match.former
        if not (is_new and drafts and self._is_last_batch) or self.job.dry_run:
            return None
        if any(draft.context_id for draft in drafts):
            return None
        self._ratings = self._rater.of_new(self._rated_drafts)
        return Start(self.match.name, self.owner, drafts, self._ratings)

    def note_started(self) -> None:
        """Does the rest, after `as_start` was stored along with others."""
        self._count(self.owner.user_id, self._batch)
        for _, rating in self._ratings:
            self._rater.count(rating)

    def append(self) -> None:
        """Stores the batch that was read, and those that follow."""
        self._add_messages(self.match)
        self._store_ratings(self.match)

    def _store_ratings(self, match: Match) -> None:
        for draft, rating in self._rated_drafts:
            self._rater.note_reply(rating, match.name, draft.seq or 0)
        self._rater.store(match.name, is_stored=bool(match.session or self.added))

    def _add_messages(self, match: Match) -> None:
        while self._batch:
            self._add(match, self._batch)
            self.job.pause()
            self.read_batch()
        if self.added:
            return
        is_new_and_empty = match.session is None and not (self.known or self.refused)
        gains_user = match.session and not match.session.user and self.owner.user_id
        if is_new_and_empty or gains_user:
            self._add(match, [])

    def _is_known(self, turn: Turn, match: Match) -> bool:
        if match.session is None and not match.former:
            check_shape(turn.message)
            return False
        ledger, mark = self.job.ledger, fingerprint(unmasked(turn.message))
        for session in filter(None, [match.session, *match.former]):
            # One misread message may hold several, so that one isn't used up.
            was_misread = turn.former_mark not in ("", mark)
            seq = ledger.take(session, mark)
            if seq and turn.rating and turn.message["role"] == "assistant":
                self._rater.note_reply(turn.rating, session.external_id, seq)
            if seq or (was_misread and ledger.holds(session, turn.former_mark)):
                if session != match.session:
                    self.job.report.note(REGROUPED)
                return True
        return False

    def _new_drafts(self, match: Match) -> Iterator[Message]:
        report, project = self.job.report, self.job.actor.project
        moment = self.timing.first
        for number, turn in enumerate(self.conversation.turns, 1):
            self._turns_read = number
            place = turn.place or f"{self.conversation.place}, message {number}"
            if turn.conversation_ratings:
                self._rater.look_at(turn)
            if self.timing.question is None:
                written = turn.message.get("created_at")
                moment = self.timing.clock.read(written) or moment
            try:
                if self._is_known(turn, match):
                    self.known += 1
                    report.skip(Skip(place, KNOWN, is_fault=False))
                    continue
                undated = turn.message | {"created_at": None}
                draft = parse_message(project, undated, "message", moment)
            except Refusal as refusal:
                self.refused += 1
                report.skip(Skip(place, refusal.message))
                continue
            if self.timing.question:
                raise self.timing.question
            draft.replaced = turn.is_replaced
            if turn.rating and draft.role == "assistant":
                self._rated_drafts.append((draft, turn.rating))
            yield draft

    def _add(self, match: Match, batch: list[Message]) -> None:
        session = match.session
        stored_for = None
        if session and session.user:
            stored_for = session.user.external_id
        user_id = stored_for or self.owner.user_id
        if session and user_id and not stored_for and not self.added:
            self._count_waiting_for_user(session.pk)
        if not self.job.dry_run:
            with pacing.step():
                self._save(match.name, user_id, batch)
        self._count(user_id, batch)

    def _count(self, user_id: str | None, batch: list[Message]) -> None:
        report = self.job.report
        if self.match.session is None and not self.added:
            report.sessions += 1
        self.added += len(batch)
        report.messages += len(batch)
        if batch and user_id is None:
            report.note(NO_USER)
            report.want("user_id")
        elif self.job.learns:
            said = [one for one in batch if one.role == "user" and one.text.strip()]
            learned = [draft for draft in said if not is_unspoken(draft)]
            self._count_to_learn(len(learned), [draft.id for draft in learned])

    def _save(self, name: str, user_id: str | None, batch: list[Message]) -> None:
        actor, options = self.job.actor, self.job.options
        session = transcript.append(
            actor,
            name,
            batch,
            user_id=user_id,
            agent_name=options.agent,
            learn=options.learn,
        )
        # What is new was worked out before the lock, and may have been stored since.
        seq_before = self.match.session.last_seq if self.match.session else 0
        if session.last_seq != seq_before + self.added + len(batch):
            raise Conflict(CHANGED)
        if batch and batch[-1].role == "user":
            checking.expect_no_reply(session)
        # An erasure that ended since the last check would leave the user made anew.
        refuse_if_erased(actor, self.owner, self.timing.first)
        if unspoken := [draft.pk for draft in batch if is_unspoken(draft)]:
            Message.objects.filter(pk__in=unspoken).update(
                learning=Message.Learning.SKIPPED
            )

    def _count_waiting_for_user(self, session_pk: int) -> None:
        """A session that gains its user is learned from, old messages and all."""
        waiting = Message.objects.filter(
            session=session_pk, learning=Message.Learning.WAITING_FOR_USER
        )
        ends = waiting.aggregate(first=Min("pk"), last=Max("pk"))
        self._count_to_learn(waiting.count(), list(ends.values()))

    def _count_to_learn(self, count: int, pks: list[int | None]) -> None:
        report = self.job.report
        report.to_learn += count
        saved = [pk for pk in [*pks, *report.learning_span] if pk is not None]
        if saved:
            report.learning_span = [min(saved), max(saved)]
