"""The `export_data` command."""

import os
import tempfile
from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from memoryhub.server import commands
from memoryhub.transfer.exports.exporting import export
from memoryhub.transfer.exports.tables import CONTENT_TYPES


def _write_whole(file: Path, pieces: Iterable[str]) -> None:
    """Writes a file that is private from the start, and in place only when whole."""
    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", newline="", dir=file.parent
    ) as draft:
        draft.writelines(pieces)
        draft.flush()
        # The draft's own name is deleted on closing, so a second one is moved.
        whole = f"{draft.name}.whole"
        os.link(draft.name, whole)
        os.replace(whole, file)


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
        try:
            _write_whole(file, pieces)
        except OSError as error:
            raise CommandError(f"{file} can't be written: {error.strerror}.") from error
        return f"Wrote {file}."
