"""The `forget_store` command."""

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


def _forget_histories_in(name: str) -> None:
    kept_there = Q(backend=name) | Q(backend__startswith=f"{name}~")
    Session.objects.filter(kept_there).update(backend="", chosen_backend="")


def _stop_waiting_for(name: str, project: Project) -> None:
    for erasure in project.erasures.filter(status="running"):
        erasure.backends = [other for other in erasure.backends if other != name]
        erasure.save(update_fields=["backends"])


class Command(commands.Command):
    help = "Declares a backend or store destroyed, so erasures stop waiting for it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="as a waiting erasure names it")

    def handle(self, *args: Any, name: str, **options: Any) -> str:
        in_use = (settings.AGENT_MEMORY_BACKEND, settings.MEMORYHUB_STORE, "database")
        if name in in_use:
            raise CommandError(f"{name} is in use by this installation.")
        dropped, _ = PendingRemoval.objects.filter(store=name).delete()
        HeldCopy.objects.filter(family=family_of(name)).delete()
        _forget_histories_in(name)
        _forget_memories_in(name)
        for project in Project.objects.all():
            _stop_waiting_for(name, project)
            actor = system_actor(project, "forget_store command")
            audit.record(actor, "store.forget", store=[name], removals=dropped)
        return f"Dropped {dropped} waiting removals."
