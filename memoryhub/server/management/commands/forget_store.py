from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.db.models import OuterRef, Q, Subquery, Value
from django.db.models.functions import Coalesce

from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.models import Project
from memoryhub.audit import log as audit
from memoryhub.conversations.models import Session
from memoryhub.memories.models import Memory
from memoryhub.server import commands
from memoryhub.stores.models import HeldCopy, PendingRemoval
from memoryhub.stores.objects import family_of


def _forget_memories_in(name: str) -> None:
    stored = Memory.objects.filter(
        Q(stored_in__startswith=f"{name} ") | Q(stored_in__startswith=f"{name}~")
    )
    # One that another object holds too goes on naming a store, or no removal would run.
    elsewhere = HeldCopy.objects.filter(key=OuterRef("public_id")).values("family")
    stored.update(stored_in=Coalesce(Subquery(elsewhere[:1]), Value("")))


class Command(commands.Command):
    help = "Declares a backend or store destroyed, so erasures stop waiting for it."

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
        HeldCopy.objects.filter(family=family_of(name)).delete()
        Session.objects.filter(
            Q(backend=name) | Q(backend__startswith=f"{name}~")
        ).update(backend="", chosen_backend="")
        _forget_memories_in(name)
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
