"""The `erase_user` command."""

import json
import sys
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from memoryhub.privacy import eraser, erasure
from memoryhub.server import commands


class Command(commands.Command):
    help = "Erases a user from every store, and prints the receipt as JSON."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("user_id")
        commands.add_project_option(parser)
        parser.add_argument("--dry-run", action="store_true", help="only count")
        parser.add_argument(
            "--yes", action="store_true", help="don't ask for confirmation"
        )

    def handle(
        self,
        *args: Any,
        user_id: str,
        project: str,
        dry_run: bool,
        yes: bool,
        **options: Any,
    ) -> None:
        actor = commands.command_actor(project, "erase_user")
        user = erasure.user_to_erase(actor, user_id)
        result = erasure.preview(actor, user)
        if not dry_run:
            if not yes:
                self._confirm(user_id, result.counts)
            started = erasure.erase_user(actor, user)
            result = eraser.advance(started.pk, commands.progress("erased"))
        self.stdout.write(json.dumps(erasure.receipt(result), indent=2, default=str))
        if result.waiting_for:
            raise CommandError(
                f"Not complete yet. {' '.join(result.waiting_for)} "
                "A running server will finish it."
            )

    def _confirm(self, user_id: str, counts: dict[str, int]) -> None:
        if not sys.stdin.isatty():
            raise CommandError(
                "Nothing was erased. Add --yes to erase, or --dry-run to count."
            )
        held = ", ".join(
            f"{counts[kind]:,} {kind}" for kind in ("sessions", "messages", "memories")
        )
        typed = input(f"This erases {held} for good. Type the user's id to go on: ")
        if typed != user_id:
            raise CommandError("That is not the user's id. Nothing was erased.")
