"""The `restore` command."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from memoryhub.server import backups, commands


class Command(commands.Command):
    help = "Restores a backup into an empty database."
    prepares_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> str:
        backups.restore(file)
        return "Restored. Anyone who was erased after the backup must be erased again."
