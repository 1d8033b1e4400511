import json
import sys
import time
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from memoryhub.server import commands
from memoryhub.transfer.csv_layout import HEADINGS
from memoryhub.transfer.importing import Watcher, import_file
from memoryhub.transfer.records import Options, Report


def _progress() -> Watcher:
    shown_at = time.monotonic()

    def watch(percent: int, _: Any) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > 5:
            shown_at = time.monotonic()
            print(f"{percent}% read", file=sys.stderr)

    return watch


class Command(commands.Command):
    help = "Imports conversations or memories, detecting the format. Importing a file again adds nothing."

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
            help=f"for CSV: {', '.join(HEADINGS)}",
        )
        parser.add_argument(
            "--assistant",
            action="append",
            default=[],
            metavar="NAME",
            help="for CSV: an agent's name",
        )
        parser.add_argument(
            "--date-order",
            choices=["dmy", "mdy"],
            default="",
            help="for dates such as 01/02/2024",
        )

    def handle(
        self, *args: Any, file: Path, project: str, dry_run: bool, **given: Any
    ) -> None:
        columns = {
            purpose: heading
            for purpose, _, heading in (pair.partition("=") for pair in given["column"])
        }
        options = Options(
            given["user_id"],
            given["agent"],
            not given["no_learn"],
            given["shared"],
            columns,
        )
        options.assistants, options.date_order = given["assistant"], given["date_order"]
        actor = commands.command_actor(project, "import_data", create=not dry_run)
        report = import_file(actor, file, options, dry_run=dry_run, watch=_progress())
        self.stdout.write(
            json.dumps(report.counts())
            if given["json"]
            else self._summary(report, dry_run)
        )
        passed_over = [
            f"Passed over {count:,}: {reason}"
            for reason, count in report.reasons.items()
        ]
        for line in [
            *passed_over,
            *(f"  {problem}" for problem in report.problems),
            *report.notes,
        ]:
            (self.stderr if given["json"] else self.stdout).write(line, style_func=str)

    def _summary(self, report: Report, dry_run: bool) -> str:
        added = f"{report.sessions:,} sessions, {report.messages:,} messages and {report.memories:,} memories"
        return f"{'Would add' if dry_run else 'Added'} {added} ({', '.join(report.formats)})."
