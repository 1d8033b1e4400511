"""Imports a file of any format that can be told."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.agents.versions import current_version, find_agent
from memoryhub.audit import log as audit
from memoryhub.core import limits
from memoryhub.core.database import let_others_write
from memoryhub.core.errors import Invalid
from memoryhub.transfer.csv_records import read_csv
from memoryhub.transfer.files import TextFile, text_files
from memoryhub.transfer.json_records import read_json
from memoryhub.transfer.json_stream import JsonStream
from memoryhub.transfer.records import Options, Record, Report
from memoryhub.transfer.restoring import archive_header, restore
from memoryhub.transfer.storing import Storer

# Told the share that is done and the record in hand. It may raise to stop the import.
Watcher = Callable[[int, Record | None], None]
WORK_SECONDS, REST_SECONDS = 1, 0.1


def _opening(file: TextFile) -> str:
    with file.open() as text:
        return JsonStream(text).peek()


def _records(file: TextFile, options: Options) -> Iterator[Record]:
    if (opening := _opening(file)) == "":
        raise Invalid("The file is empty.")
    if opening == "<":
        raise Invalid(
            "This is HTML or XML. From a ChatGPT or Claude export, import the zip or its conversations.json."
        )
    return read_json(file) if opening in "[{" else read_csv(file, options)


def import_file(
    actor: Actor,
    path: Path,
    options: Options,
    *,
    dry_run: bool = False,
    watch: Watcher = lambda *_: None,
) -> Report:
    """Each conversation goes in whole or not at all, so an import that was cut off is simply run again."""
    actor.require(Permission.ADMINISTER)
    if options.user_id is not None:
        limits.check_id(options.user_id, field="user_id")
    if not current_version(find_agent(actor.project, options.agent)).memory:
        raise Invalid(
            "This agent has `memory` off, so nothing can be stored for it.",
            field="agent",
        )
    report = Report()
    storer, rested_at = Storer(actor, options, report, dry_run), time.monotonic()
    with text_files(path) as files:
        for number, file in enumerate(files):
            report.notes += file.notes
            if _opening(file) == "{" and (header := archive_header(file)):
                if options.user_id is not None:
                    raise Invalid(
                        "A MemoryHub export names its own users. Leave the user id out.",
                        field="user_id",
                    )
                restore(actor, file, header, report, dry_run=dry_run)
                continue
            for record in _records(file, options):
                watch((100 * number + file.percent) // len(files), record)
                storer.store(record)
                if time.monotonic() - rested_at > WORK_SECONDS:
                    let_others_write(REST_SECONDS)
                    rested_at = time.monotonic()
    if not report.formats:
        first = (
            f" {report.problems[0][0].upper()}{report.problems[0][1:]}"
            if report.problems
            else ""
        )
        raise Invalid(f"No conversation or memory was found in the file.{first}")
    if not dry_run:
        audit.record(actor, "import", counts=report.counts())
    return report
