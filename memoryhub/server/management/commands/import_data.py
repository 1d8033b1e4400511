"""The `import_data` command."""

import gc
import json
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from memoryhub.core.errors import Invalid
from memoryhub.server import commands
from memoryhub.transfer.formats.tables.layout import PURPOSES
from memoryhub.transfer.imports.importing import Watcher, import_file
from memoryhub.transfer.records import Options, Report, Undecided

# How each field of `Options` is given on the command line.
FLAGS = {
    "user_id": "--user-id U gives everything to one user.",
    "shared": "--shared shows memories that name no user to every user.",
    "columns": "Name a column with --column PURPOSE=HEADING, as in content=Body.",
    "assistants": "Name each agent with --assistant NAME.",
    "date_order": "Use --date-order dmy or --date-order mdy.",
    "time_zone": "Use --time-zone, as in --time-zone Europe/London.",
    "rating_scale": "Use --rating-scale 1-5, 1-10 or 0-1.",
}
# About one batch's. At Python's 700, every row is walked several times.
ALLOCATIONS_PER_COLLECTION = 50_000


def _progress() -> Watcher:
    shown_at = time.monotonic()

    def watch(percent: int, _: Any) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > 2:
            shown_at = time.monotonic()
            print(f"{percent}% done", file=sys.stderr)

    return watch


def _options(given: dict[str, Any]) -> Options:
    columns = {}
    for pair in given["column"]:
        purpose, _, heading = pair.partition("=")
        columns[purpose] = heading
    return Options(
        user_id=given["user_id"],
        agent=given["agent"],
        learn=not given["no_learn"],
        shared=given["shared"],
        columns=columns,
        assistants=given["assistant"],
        date_order=given["date_order"],
        time_zone=given["time_zone"],
        rating_scale=given["rating_scale"],
    )


def _summary(report: Report, dry_run: bool) -> str:
    verb = "Would add" if dry_run else "Added"
    ratings = f", {report.ratings:,} ratings" if report.ratings else ""
    return (
        f"{verb} {report.sessions:,} sessions, {report.messages:,} messages{ratings} "
        f"and {report.memories:,} memories ({', '.join(report.formats)})."
    )


def _details(report: Report, dry_run: bool) -> list[str]:
    lines = [
        f"Passed over {count:,}: {reason}" for reason, count in report.reasons.items()
    ]
    lines += [f"  {problem}" for problem in report.problems]
    lines += report.notes
    lines += [FLAGS[option] for option in report.wanted_options]
    if report.to_learn:
        verb = "would follow" if dry_run else "follows"
        lines.append(
            f"Learning {verb} in the background, once a server runs: facts from "
            f"{report.to_learn:,} messages become memories."
        )
    return lines


class Command(commands.Command):
    help = (
        "Imports conversations or memories, detecting the format. "
        "Importing a file again adds nothing."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        commands.add_project_option(parser)
        parser.add_argument(
            "--user-id",
            metavar="U",
            help="give everything to this user, whoever the file names",
        )
        parser.add_argument("--agent", metavar="NAME", help="default: assistant")
        parser.add_argument("--dry-run", action="store_true", help="only count")
        parser.add_argument(
            "--json", action="store_true", help="print the counts as JSON"
        )
        parser.add_argument(
            "--no-learn", action="store_true", help="learn no facts from the messages"
        )
        parser.add_argument(
            "--shared",
            action="store_true",
            help="show memories that name no user to every user",
        )
        parser.add_argument(
            "--column",
            action="append",
            default=[],
            metavar="PURPOSE=HEADING",
            help=f"for a table: {', '.join(PURPOSES)}",
        )
        parser.add_argument(
            "--assistant",
            action="append",
            default=[],
            metavar="NAME",
            help="for a table: an agent's name",
        )
        parser.add_argument(
            "--date-order",
            choices=["dmy", "mdy"],
            default="",
            help="for dates such as 01/02/2024",
        )
        parser.add_argument(
            "--time-zone",
            default="",
            metavar="ZONE",
            help="for times with no zone, or an ambiguous one; default: UTC",
        )
        parser.add_argument(
            "--rating-scale",
            choices=["1-5", "1-10", "0-1"],
            default="",
            help="for a table's ratings, if they are numbers",
        )

    def handle(
        self, *args: Any, file: Path, project: str, dry_run: bool, **given: Any
    ) -> None:
        actor = commands.command_actor(project, "import_data", create=not dry_run)
        # Batches of rows set off full collections, which would each walk all of Django.
        gc.freeze()
        usual_thresholds = gc.get_threshold()
        gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
        try:
            report = import_file(
                actor, file, _options(given), dry_run=dry_run, watch=_progress()
            )
        except Undecided as refusal:
            hints = [FLAGS[option] for option in refusal.wanted_options]
            raise Invalid("\n".join([refusal.message, *hints])) from refusal
        finally:
            gc.set_threshold(*usual_thresholds)
        if given["json"]:
            self.stdout.write(json.dumps(report.counts()))
            output = self.stderr
        else:
            self.stdout.write(_summary(report, dry_run))
            output = self.stdout
        for line in _details(report, dry_run):
            output.write(line, style_func=str)
