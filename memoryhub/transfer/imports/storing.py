"""Stores what a reader found, and accounts for what is left out."""

from collections.abc import Iterable
from typing import Any

from memoryhub.accounts.users import make_way
from memoryhub.core.errors import Gone, Refusal
from memoryhub.transfer.imports.appending import Appender, Job
from memoryhub.transfer.imports.facts import FactStorer
from memoryhub.transfer.imports.identity import Owner, owner_of, refuse_if_erased
from memoryhub.transfer.imports.matching import Matcher
from memoryhub.transfer.records import (
    ERASED,
    KNOWN,
    Conversation,
    Fact,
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


def _times_in(record: Conversation | Fact) -> Iterable[tuple[Any, str]]:
    if isinstance(record, Fact):
        return [(record.created_at, record.place)]
    return ((turn.message.get("created_at"), turn.place) for turn in record.turns)


class Storer:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._report = job.report
        self._zone = zone_named(job.options.time_zone)
        self._matcher = Matcher(job.actor, job.options, job.ledger)
        self._facts = FactStorer(job.actor, job.options, job.ledger, job.dry_run)
        # Whether any record was stored, was here already, or was an erased user's.
        self.has_read = False

    def store(self, record: Conversation | Fact) -> None:
        self._report.name_format(record.format)
        timing = self._timing(record)
        appender = None
        try:
            owner = self._owner(record)
            self._prepare_for(owner)
            if isinstance(record, Fact):
                self._fact(record, owner, timing)
            else:
                appender = Appender(self._job, record, owner, timing)
                refuse_if_erased(self._job.actor, owner, timing.first)
                appender.append_to(self._matcher.match(record, owner))
        except Refusal as refusal:
            self._skip_rest(record, refusal, timing, appender)
        else:
            if appender is None or not appender.refused:
                self.has_read = True
        if appender and (appender.added or appender.known):
            self.has_read = True

    def _prepare_for(self, owner: Owner) -> None:
        if self._job.dry_run:
            return
        project = self._job.actor.project
        # A rule that is turned on during a long import applies to the rest of it.
        project.refresh_from_db(fields=["masking_rules"])
        if owner.user_id:
            make_way(project, owner.user_id)

    def _owner(self, record: Conversation | Fact) -> Owner:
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
            left = sum(1 for _ in record.turns)
            if appender:
                left -= appender.added + appender.known + appender.refused
            skip.count = max(left, 1)
        if isinstance(refusal, Gone):
            self.has_read = True
            skip.reason, skip.is_fault = ERASED, False
        if isinstance(refusal, Undecided):
            skip.wanted_options = refusal.wanted_options
        if refusal is timing.question:
            skip.place = timing.place
        self._report.skip(skip)
