"""Imports a file of any format that can be told."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import current_version, find_agent
from memoryhub.audit import log as audit
from memoryhub.core import limits, queue
from memoryhub.core.errors import Invalid
from memoryhub.stores import presence
from memoryhub.transfer import formats
from memoryhub.transfer.archive.reading import archive_header
from memoryhub.transfer.archive.restoring import restore
from memoryhub.transfer.formats.products.chatgpt_ratings import ChatGptRatings
from memoryhub.transfer.imports.appending import Job
from memoryhub.transfer.imports.grouping import in_groups
from memoryhub.transfer.imports.ledger import Ledger
from memoryhub.transfer.imports.storing import Storer
from memoryhub.transfer.records import (
    Conversation,
    Fact,
    Options,
    Progress,
    Record,
    Report,
    Undecided,
)
from memoryhub.transfer.sources.files import RatingsFile, TextFile, Workbook
from memoryhub.transfer.sources.unpacking import Source, sources_in

# Told the share that is done, and any record in hand. It may raise to stop the import.
Watcher = Callable[[int, Record | None], None]


class Gauge:
    """Tells the watcher how far the import is."""

    def __init__(self, watch: Watcher) -> None:
        self._watch = watch
        self._percent = 0
        self.files = 1
        self.files_done = 0

    def move_to(self, percent_of_file: int, record: Record | None = None) -> None:
        done = (100 * self.files_done + percent_of_file) // self.files
        self._percent = max(self._percent, done)
        self._watch(self._percent, record)

    def report(self) -> None:
        self.move_to(0)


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


def _restore_if_ours(job: Job, file: Source, gauge: Gauge) -> bool:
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
    restore(
        job.actor, file, header, job.report, dry_run=job.dry_run, watch=gauge.move_to
    )
    return True


def _percent_of(source: Source, record: Record) -> int:
    if isinstance(record, Progress):
        return record.percent
    is_streamed = isinstance(record, Conversation | Fact)
    if is_streamed and isinstance(source, TextFile):
        return source.percent
    return 0


def _import_sources(job: Job, sources: list[Source], gauge: Gauge) -> bool:
    """Returns False if no record could be read."""
    storer, has_restored = Storer(job), False
    ratings = ChatGptRatings()
    files = []
    for source in sources:
        if isinstance(source, RatingsFile):
            job.report.take_notes(ratings.read(source))
        else:
            files.append(source)

    def watched(source: TextFile | Workbook) -> Iterator[Record]:
        for record in formats.read(source, job.options):
            if isinstance(record, Conversation):
                job.report.take_notes(ratings.add_to(record))
            gauge.move_to(_percent_of(source, record), record)
            if not isinstance(record, Progress):
                yield record

    for number, source in enumerate(files):
        gauge.files, gauge.files_done = len(files), number
        if _restore_if_ours(job, source, gauge):
            has_restored = True
            continue
        for group in in_groups(watched(source)):
            storer.store_all(group)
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
    report, gauge = Report(), Gauge(watch)
    with ExitStack() as stack:
        ledger = stack.enter_context(closing(Ledger(actor.project)))
        sources = stack.enter_context(sources_in(path, report.notes))
        if not dry_run:
            # Storing comes first. Learning, vectors and figures follow when it ends.
            stack.enter_context(queue.postponing(queue.Job.EMBED))
            stack.enter_context(presence.importing())
        job = Job(actor, options, report, ledger, dry_run, learns, gauge.report)
        if not _import_sources(job, sources, gauge):
            raise _nothing_read(report)
    if not dry_run:
        audit.record(actor, "import", counts=report.counts())
    return report
