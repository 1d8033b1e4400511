"""The `create_key` command."""

from argparse import ArgumentParser
from typing import Any

from django.db import transaction

from memoryhub.accounts.keys import create_key
from memoryhub.accounts.models import ApiKey
from memoryhub.server import commands


class Command(commands.Command):
    help = "Prints a new API key. It can't be shown again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="who or what will use it, for the audit log")
        commands.add_project_option(parser)
        parser.add_argument(
            "--scope",
            choices=ApiKey.Scope.values,
            default="write",
            help="default: %(default)s",
        )
        parser.add_argument(
            "--rate-limit", type=int, metavar="N", help="requests a minute"
        )

    @transaction.atomic
    def handle(
        self, *args: Any, name: str, project: str, scope: str, **options: Any
    ) -> str:
        actor = commands.command_actor(project, "create_key", create=True)
        return create_key(
            actor, name=name, scope=scope, rate_limit=options["rate_limit"]
        )
