"""The `restore` command."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from memoryhub.privacy.ledger import mirror
from memoryhub.server import backups, commands


class Command(commands.Command):
    help = "Restores a backup into an empty database, and repeats later erasures."
    prepares_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--ledger",
            type=Path,
            help="the newest erasures.jsonl; one in this home is used in any case",
        )

    def handle(
        self, *args: Any, file: Path, ledger: Path | None, **options: Any
    ) -> str:
        restored = backups.restore(file, ledger, commands.progress("erased again"))
        for warning in restored.warnings:
            self.stderr.write(warning)
        if ledger or restored.erasures_in_ledger:
            return (
                f"Restored. Erasures in the ledger: {restored.erasures_in_ledger:,}. "
                f"Users erased from the restored data: {restored.users_erased:,}."
            )
        return (
            "Restored without a ledger, so anyone who was erased after the backup is "
            "back. To erase them again, append the newest ledger to "
            f"{mirror.path()} before you start the server."
        )
