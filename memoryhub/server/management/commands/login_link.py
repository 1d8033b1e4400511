"""The `login_link` command."""

from argparse import ArgumentParser
from typing import Any

from memoryhub.accounts.staff import login_token
from memoryhub.server import commands


class Command(commands.Command):
    help = "Prints a one-time sign-in link, for a lost password or a lost first link."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", nargs="?", help="default: the first admin")

    def handle(self, *args: Any, username: str | None, **options: Any) -> str:
        return f"{commands.public_address()}/welcome/{login_token(username)}"
