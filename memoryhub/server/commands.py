"""What MemoryHub's own commands share."""

import sys
import time
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from memoryhub.accounts.actors import Actor, system_actor
from memoryhub.accounts.models import Project
from memoryhub.accounts.projects import DEFAULT_PROJECT, ensure_project
from memoryhub.core.errors import NotFound, Refusal
from memoryhub.server.startup import prepare

DEFAULT_ADDRESS = "http://127.0.0.1:8000"
PROGRESS_SECONDS = 2


def address_file() -> Path:
    """Where `serve` notes its address, for the links that other commands print."""
    return settings.MEMORYHUB_HOME / "address"


def public_address() -> str:
    if settings.MEMORYHUB_URL:
        return settings.MEMORYHUB_URL
    if address_file().exists():
        return address_file().read_text()
    return DEFAULT_ADDRESS


class Command(BaseCommand):
    """Works on a first run too, and reports a refusal as one line."""

    prepares_database = True
    requires_system_checks = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def get_version(self) -> str:
        return f"MemoryHub {settings.MEMORYHUB_VERSION}"

    def execute(self, *args: Any, **options: Any) -> Any:
        if self.prepares_database:
            prepare()
        try:
            return super().execute(*args, **options)
        except Refusal as refusal:
            raise CommandError(refusal.message) from refusal
        except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
            raise CommandError(f"{error.filename}: {error.strerror}.") from error


def progress(done: str) -> Callable[[int], None]:
    """Prints a percentage now and then, such as "40% erased" for "erased"."""
    shown_at = time.monotonic()

    def show(percent: int) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > PROGRESS_SECONDS:
            shown_at = time.monotonic()
            print(f"{percent}% {done}", file=sys.stderr)

    return show


def add_project_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--project", default=DEFAULT_PROJECT, metavar="P", help="default: %(default)s"
    )


def command_actor(project_name: str, command: str, *, create: bool = False) -> Actor:
    if create:
        return system_actor(ensure_project(project_name), f"{command} command")
    project = Project.objects.filter(name=project_name).first()
    if project is None:
        known = ", ".join(Project.objects.values_list("name", flat=True))
        raise NotFound(
            f"There is no project called {project_name}. There are: {known}."
        )
    return system_actor(project, f"{command} command")
