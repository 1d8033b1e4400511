"""The `mcp` command: runs the MCP server for one user."""

import os
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from memoryhub.core import limits
from memoryhub.integrations.mcp_server import build_server, check_key
from memoryhub.server import commands


class Command(commands.Command):
    help = (
        "Offers remember, recall, forget and history over MCP, "
        "on standard input and output."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--key",
            default=os.environ.get("MEMORYHUB_API_KEY", ""),
            help="default: $MEMORYHUB_API_KEY",
        )
        parser.add_argument(
            "--user-id",
            default=os.environ.get("MEMORYHUB_USER_ID"),
            metavar="U",
            help="default: $MEMORYHUB_USER_ID",
        )

    def handle(self, *args: Any, key: str, user_id: str | None, **options: Any) -> None:
        # Refuses a bad key now, and not at the first call of a tool.
        check_key(key)
        if user_id is None:
            raise CommandError(
                "Say whose memory this is, with --user-id or MEMORYHUB_USER_ID."
            )
        build_server(key, limits.check_id(user_id, field="--user-id")).run()
