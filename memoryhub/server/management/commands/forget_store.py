from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.models import Project
from memoryhub.audit import log as audit
from memoryhub.conversations.models import Session
from memoryhub.memories.models import Memory
from memoryhub.server import commands
from memoryhub.stores.models import PendingRemoval


class Command(commands.Command):
    help = "Declares that a history backend or long-term store was destroyed, so erasures stop waiting for it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="as a waiting erasure names it")

    def handle(self, *args: Any, name: str, **options: Any) -> str:
        if name in (
            settings.AGENT_MEMORY_BACKEND,
            settings.MEMORYHUB_STORE,
            "database",
        ):
            raise CommandError(f"{name} is in use by this installation.")
        dropped = PendingRemoval.objects.filter(store=name).delete()[0]
        Session.objects.filter(backend=name).update(backend="", chosen_backend="")
        Memory.objects.filter(stored_in__startswith=f"{name} ").update(stored_in="")
        for project in Project.objects.all():
            for erasure in project.erasures.filter(status="running"):
                erasure.backends = [
                    backend for backend in erasure.backends if backend != name
                ]
                erasure.save(update_fields=["backends"])
            audit.record(
                system_actor(project, "forget_store command"),
                "store.forget",
                store=[name],
                removals=dropped,
            )
        return f"Dropped {dropped} waiting removals."
