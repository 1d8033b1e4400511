"""Stores what a reader found, and accounts for what is left out."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from memoryhub.accounts.users import make_way
from memoryhub.core.errors import Gone, Refusal
from memoryhub.transfer.imports.appending import CHANGED, Appender, Job
from memoryhub.transfer.imports.facts import FactStorer
from memoryhub.transfer.imports.identity import Owner, owner_of, refuse_if_erased
from memoryhub.transfer.imports.matching import Matcher
from memoryhub.transfer.imports.probing import ordinary_users
from memoryhub.transfer.imports.starting import Start, start_all
from memoryhub.transfer.records import (
    ERASED,
    KNOWN,
    Conversation,
    Fact,
    Note,
    Record,
    Skip,
    Undecided,
)
from memoryhub.transfer.sources.times import (
    Clock,
    Timing,
    order_shown_by,
    settled_order,
    zone_named,
)

NO_TIME = (
    "Some times could not be read. Those records are dated like the one before, "
    "or today."
)
OVERRIDDEN = "The file names its own users, but all went to the user that you gave."


def _times_in(record: Conversation | Fact) -> Iterator[tuple[Any, str]]:
    if isinstance(record, Fact):
        yield record.created_at, record.place
        return
    for turn in record.turns:
        if (time := turn.message.get("created_at")) is not None:
            yield time, turn.place


class Storer:
    """Holds new conversations back, to store many at once."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._report = job.report
        self._zone = zone_named(job.options.time_zone)
        self._matcher = Matcher(job.actor, job.options, job.ledger)
        self._facts = FactStorer(job.actor, job.options, job.ledger, job.dry_run)
        # Whether any record was stored, was here already, or was an erased user's.
        self.has_read = False
        self._held: list[tuple[Appender, Start]] = []
        # Of the records in hand: their owners, and the ids that need no checks.
        self._owners: dict[int, Owner] = {}
        self._ordinary: set[str] = set()

    def store_all(self, records: list[Record]) -> None:
        """Stores a group that fills about one transaction."""
        self._look_ahead(records)
        for record in records:
            if isinstance(record, Skip):
                self._report.skip(record)
            elif isinstance(record, Note):
                self._report.take_notes([record])
            elif isinstance(record, Conversation | Fact):
                self._store(record)
        self._flush()
        self._job.pause()

    def _look_ahead(self, records: list[Record]) -> None:
        project = self._job.actor.project
        # A rule that is turned on during a long import applies to the rest of it.
        project.refresh_from_db(fields=["masking_rules"])
        self._owners = {}
        conversations = {}
        for record in records:
            if isinstance(record, Conversation | Fact):
                # It is reported when the record's turn comes.
                with suppress(Refusal):
                    owner = owner_of(record.user_ids, self._job.options)
                    self._owners[id(record)] = owner
                    if isinstance(record, Conversation):
                        conversations[record] = owner
        named = {one for owner in self._owners.values() for one in owner.named}
        self._ordinary = ordinary_users(project, named)
        self._matcher.look_ahead(conversations)

    def _store(self, record: Conversation | Fact) -> None:
        self._report.name_format(record.format)
        timing = self._timing(record)
        appender = None
        try:
            owner = self._owner(record)
            is_ordinary = self._prepare_for(owner)
            if isinstance(record, Fact):
                self._flush()
                self._fact(record, owner, timing)
                self.has_read = True
                return
            if not is_ordinary:
                refuse_if_erased(self._job.actor, owner, timing.first)
            match = self._matcher.match(record, owner)
            appender = Appender(self._job, record, owner, timing, match)
            appender.read_batch()
        except Refusal as refusal:
            self._skip_rest(record, refusal, timing, appender)
            if appender and appender.known:
                self.has_read = True
            return
        if start := appender.as_start():
            self._held.append((appender, start))
        else:
            # First, so that everything is stored and learned from in the file's order.
            self._flush()
            self._finish(appender, appender.append)

    def _flush(self) -> None:
        """Stores the conversations that are held back."""
        held, self._held = self._held, []
        if not held:
            return
        starts = [start for _, start in held]
        are_stored = start_all(self._job.actor, self._job.options, starts)
        for appender, _ in held:
            rest = appender.note_started if are_stored else appender.append
            self._finish(appender, rest)

    def _finish(self, appender: Appender, rest: Callable[[], None]) -> None:
        try:
            rest()
        except Refusal as refusal:
            self._skip_rest(appender.conversation, refusal, appender.timing, appender)
        else:
            if not appender.refused:
                self.has_read = True
        if appender.added or appender.known:
            self.has_read = True

    def _prepare_for(self, owner: Owner) -> bool:
        """Returns whether all whom it names are ordinary users, or new ones."""
        is_ordinary = self._ordinary.issuperset(owner.named)
        if owner.user_id and not (is_ordinary or self._job.dry_run):
            make_way(self._job.actor.project, owner.user_id)
        return is_ordinary

    def _owner(self, record: Conversation | Fact) -> Owner:
        owner = self._owners.get(id(record))
        if owner is None:
            owner = owner_of(record.user_ids, self._job.options)
        if set(owner.named) != set(owner.spellings):
            self._report.note(OVERRIDDEN)
        return owner

    def _timing(self, record: Conversation | Fact) -> Timing:
        order = self._job.options.date_order or record.date_order
        if not order:
            order = settled_order(order_shown_by(time) for time, _ in _times_in(record))
        timing = Timing(Clock(order, self._zone))
        for time, place in _times_in(record):
            timing.look_at(time, place or record.place)
        if timing.has_unreadable:
            self._report.note(NO_TIME)
        return timing

    def _fact(self, fact: Fact, owner: Owner, timing: Timing) -> None:
        if self._facts.store(fact, owner, timing):
            self._report.memories += 1
        else:
            self._report.skip(Skip(fact.place, KNOWN, is_fault=False))

    def _skip_rest(
        self,
        record: Conversation | Fact,
        refusal: Refusal,
        timing: Timing,
        appender: Appender | None,
    ) -> None:
        """Reports the part of a refused record that hasn't been counted yet."""
        skip = Skip(record.place, refusal.message)
        if isinstance(record, Conversation):
            left = appender.count_turns() if appender else sum(1 for _ in record.turns)
            if appender:
                left -= appender.added + appender.known + appender.refused
            skip.count = max(left, 1)
        if isinstance(refusal, Gone):
            self.has_read = True
            skip.reason, skip.is_fault = ERASED, False
        if refusal.message == CHANGED:
            self.has_read = True
        if isinstance(refusal, Undecided):
            skip.wanted_options = refusal.wanted_options
        if refusal is timing.question:
            skip.place = timing.place
        self._report.skip(skip)
