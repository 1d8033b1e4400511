"""The `backup` command."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from memoryhub.privacy.ledger import mirror
from memoryhub.server import backups, commands


class Command(commands.Command):
    help = (
        "Writes the database and the secret to one file. The server may keep running."
    )
    prepares_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> str:
        backups.back_up(file)
        return (
            f"Wrote {file}. Keep it private: it holds all data and the secret.\n"
            f"A restore will also need the newest copy of {mirror.path()}."
        )
