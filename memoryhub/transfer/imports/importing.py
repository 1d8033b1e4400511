"""Imports a file of any format that can be told."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import current_version, find_agent
from memoryhub.audit import log as audit
from memoryhub.core import limits
from memoryhub.core.database import let_others_write
from memoryhub.core.errors import Invalid, Refusal
from memoryhub.transfer import formats
from memoryhub.transfer.archive.reading import archive_header
from memoryhub.transfer.archive.restoring import restore
from memoryhub.transfer.formats.products.chatgpt_ratings import ChatGptRatings
from memoryhub.transfer.imports import precedence
from memoryhub.transfer.imports.appending import Job
from memoryhub.transfer.imports.ledger import Ledger
from memoryhub.transfer.imports.storing import Storer
from memoryhub.transfer.records import (
    Conversation,
    Fact,
    Note,
    Options,
    Progress,
    Record,
    Report,
    Skip,
    Undecided,
)
from memoryhub.transfer.sources.files import RatingsFile, TextFile
from memoryhub.transfer.sources.unpacking import Source, sources_in

# Told the share that is done, and any record in hand. It may raise to stop the import.
Watcher = Callable[[int, Record | None], None]
WORK_SECONDS = 0.5
REST_SECONDS = 0.1


class Pace:
    """Tells the watcher how far the import is, and lets other writers have turns."""

    def __init__(self, watch: Watcher, dry_run: bool) -> None:
        self._watch = watch
        self._dry_run = dry_run
        self._rested_at = time.monotonic()
        self._renewed_at = time.monotonic()
        self._next_write_at = 0.0
        self.percent = 0

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Surrounds a transaction, after which other writers get as long as it took.

        Reading the next batch takes longer than that, so it seldom has to sleep.
        """
        let_others_write(max(self._next_write_at - time.monotonic(), 0))
        started = time.monotonic()
        yield
        ended = time.monotonic()
        self._next_write_at = ended + min(ended - started, REST_SECONDS)
        self._rested_at = ended

    def pause(self, record: Record | None = None) -> None:
        self._watch(self.percent, record)
        if self._dry_run:
            return
        if time.monotonic() - self._renewed_at > WORK_SECONDS:
            precedence.renew()
            self._renewed_at = time.monotonic()
        # A conversation is read outside any transaction, which is rest enough.
        if isinstance(record, Conversation):
            return
        if time.monotonic() - self._rested_at > WORK_SECONDS:
            let_others_write(REST_SECONDS)
            self._rested_at = time.monotonic()


def _checked_version(actor: Actor, options: Options) -> AgentVersion:
    actor.require(Permission.ADMINISTER)
    if options.user_id is not None:
        limits.check_id(options.user_id, field="user_id")
    version = current_version(find_agent(actor.project, options.agent))
    if not version.memory:
        raise Invalid(
            "This agent has `memory` off, so nothing can be stored for it.",
            field="agent",
        )
    return version


def _restore_if_ours(job: Job, file: Source) -> bool:
    """Restores the file, and returns True, if it is a MemoryHub export."""
    if not isinstance(file, TextFile) or formats.opening_of(file) != "{":
        return False
    header = archive_header(file)
    if not header:
        return False
    if job.options.user_id is not None:
        raise Invalid(
            "A MemoryHub export names its own users. Leave the user id out.",
            field="user_id",
        )
    restore(job.actor, file, header, job.report, dry_run=job.dry_run, pause=job.pause)
    return True


def _percent_of(source: Source, record: Record) -> int:
    if isinstance(record, Progress):
        return record.percent
    is_streamed = isinstance(record, Conversation | Fact)
    if is_streamed and isinstance(source, TextFile):
        return source.percent
    return 0


def _take_notes(report: Report, notes: Iterable[Note]) -> None:
    for note in notes:
        report.note(note.sentence)
        if note.wanted_option:
            report.want(note.wanted_option)


def _take(report: Report, storer: Storer, record: Record) -> None:
    if isinstance(record, Skip):
        report.skip(record)
    elif isinstance(record, Note):
        _take_notes(report, [record])
    elif isinstance(record, Conversation | Fact):
        storer.store(record)


def _import_sources(job: Job, sources: list[Source], pace: Pace) -> bool:
    """Returns False if no record could be read."""
    storer, has_restored = Storer(job), False
    ratings = ChatGptRatings()
    files = []
    for source in sources:
        if isinstance(source, RatingsFile):
            _take_notes(job.report, ratings.read(source))
        else:
            files.append(source)
    for number, source in enumerate(files):
        if _restore_if_ours(job, source):
            has_restored = True
            continue
        try:
            for record in formats.read(source, job.options):
                if isinstance(record, Conversation):
                    _take_notes(job.report, ratings.add_to(record))
                done = 100 * number + _percent_of(source, record)
                pace.percent = max(pace.percent, done // len(files))
                pace.pause(record)
                _take(job.report, storer, record)
        except Refusal:
            # A file that turns out to be damaged still gives what came before.
            storer.flush()
            raise
        storer.flush()
    return has_restored or storer.has_read


def _nothing_read(report: Report) -> Undecided:
    message = "No conversation or memory was found in the file."
    if report.formats:
        message = f"The file is in a known format ({', '.join(report.formats)}), "
        message += "but none of its records could be imported."
    if report.problems:
        first = report.problems[0]
        message += f" {first[0].upper()}{first[1:]}"
    return Undecided(message, *report.wanted_options)


def import_file(
    actor: Actor,
    path: Path,
    options: Options,
    *,
    dry_run: bool = False,
    watch: Watcher = lambda *_: None,
) -> Report:
    """Adds what the file holds and the project doesn't.

    An import that was cut off is simply run again.
    """
    version = _checked_version(actor, options)
    learns = options.learn and version.extractor != AgentVersion.Extractor.OFF
    report, pace = Report(), Pace(watch, dry_run)
    with (
        closing(Ledger(actor.project)) as ledger,
        sources_in(path, report.notes) as sources,
        nullcontext() if dry_run else precedence.storing_first(),
    ):
        job = Job(
            actor, options, report, ledger, dry_run, learns, pace.pause, pace.writing
        )
        if not _import_sources(job, sources, pace):
            raise _nothing_read(report)
    if not dry_run:
        audit.record(actor, "import", counts=report.counts())
    return report
