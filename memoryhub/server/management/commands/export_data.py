"""The `export_data` command."""

from argparse import ArgumentParser, BooleanOptionalAction
from pathlib import Path
from typing import Any

from memoryhub.server import commands
from memoryhub.server.whole_files import draft_of
from memoryhub.transfer.exports.exporting import export
from memoryhub.transfer.exports.tables import CONTENT_TYPES


class Command(commands.Command):
    help = "Writes a project or one user to a file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        commands.add_project_option(parser)
        parser.add_argument("--user-id", metavar="U", help="only this user")
        parser.add_argument(
            "--format",
            choices=list(CONTENT_TYPES),
            default="json",
            help="json (default) restores whole; jsonl and csv hold conversations; "
            "html is a page for one user",
        )
        parser.add_argument(
            "--notes",
            action=BooleanOptionalAction,
            help="staff's notes and flags; default: in json, not in html",
        )
        parser.add_argument(
            "--prompts",
            action=BooleanOptionalAction,
            help="the agents' prompts and system messages; default: in all but html",
        )

    def handle(
        self, *args: Any, file: Path, project: str, user_id: str | None, **options: Any
    ) -> str:
        pieces = export(
            commands.command_actor(project, "export_data"),
            options["format"],
            user_id,
            notes=options["notes"],
            prompts=options["prompts"],
        )
        with (
            draft_of(file) as draft,
            draft.open("w", encoding="utf-8", newline="") as text,
        ):
            text.writelines(pieces)
        return f"Wrote {file}."
