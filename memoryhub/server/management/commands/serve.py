"""The `serve` command."""

from argparse import ArgumentParser
from contextlib import ExitStack
from typing import Any

from django.conf import settings
from django.db import connection

from memoryhub.accounts import staff
from memoryhub.accounts.models import Project
from memoryhub.agents.connections import BUILTIN_LABEL
from memoryhub.agents.models import ModelConnection
from memoryhub.core.environment import private_file
from memoryhub.server import commands, local_model, startup, web

EVERY_INTERFACE = ("0.0.0.0", "::")
NO_MODEL = f"{BUILTIN_LABEL} (connect one under Settings)"


def _host_in_links(host: str) -> str:
    if host in EVERY_INTERFACE:
        return "127.0.0.1"
    if ":" in host:
        return f"[{host}]"
    return host


def default_model() -> str:
    """What answers for agents that name no model."""
    otherwise = settings.MEMORYHUB_MODEL or NO_MODEL
    defaults = ModelConnection.objects.filter(is_default=True)
    by_project = dict(defaults.values_list("project_id", "model"))
    projects = Project.objects.values_list("pk", flat=True)
    names = {by_project.get(project_pk, otherwise) for project_pk in projects}
    if len(names) > 1:
        return "Differs by project (see Settings, Models)"
    return next(iter(names), otherwise)


def _allow_host(host: str) -> None:
    """Answers to the address served. On every interface, with no name set, to any."""
    is_named = len(settings.ALLOWED_HOSTS) > len(settings.LOOPBACK_HOSTS)
    if host in EVERY_INTERFACE and not is_named:
        settings.ALLOWED_HOSTS.append("*")
    else:
        settings.ALLOWED_HOSTS.append(_host_in_links(host))


class Command(commands.Command):
    help = "Migrates the database, serves the dashboard and the API, and runs jobs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="default: %(default)s")
        parser.add_argument(
            "--port", type=int, default=8000, help="default: %(default)s"
        )
        parser.add_argument(
            "--local-model",
            nargs="?",
            const=local_model.DEFAULT,
            metavar="NAME",
            help="also run an open chat model on this machine; default: %(const)s",
        )
        parser.add_argument(
            "--no-jobs",
            action="store_true",
            help="leave background jobs to `worker` processes",
        )

    def handle(
        self, *args: Any, host: str, port: int, no_jobs: bool, **options: Any
    ) -> None:
        address = web.check_address(host, port)
        startup.check_single_web_process()
        startup.check_single_chroma_process()
        url = f"http://{_host_in_links(host)}:{port}"
        private_file(commands.address_file()).write_text(url)
        _allow_host(host)
        with ExitStack() as stack:
            if options["local_model"]:
                stack.enter_context(local_model.running(options["local_model"]))
            self._introduce()
            web.serve(address, port, run_jobs=not no_jobs)

    def _introduce(self) -> None:
        address = commands.public_address()
        lines = [
            f"MemoryHub is at {address}",
            f"  Home:     {settings.MEMORYHUB_HOME}",
            f"  Database: {connection.display_name}",
            f"  History:  {settings.AGENT_MEMORY_BACKEND}",
            f"  Model:    {default_model()}",
        ]
        if not staff.has_owner():
            lines += [
                "",
                "Create the first admin with this one-time link:",
                f"  {address}/welcome/{staff.login_token()}",
            ]
        self.stdout.write("\n".join(["", *lines, "", ""]))
        self.stdout.flush()
