"""Actions on every row that a list's filter matches."""

from contextlib import suppress
from typing import Any

from django.http import HttpResponse

from memoryhub.accounts.actors import Permission
from memoryhub.core.errors import NotFound
from memoryhub.dashboard.bulk import counted
from memoryhub.dashboard.conversations import SessionFilter, what_goes
from memoryhub.dashboard.dialogs import (
    dialog,
)
from memoryhub.dashboard.memories import MemoryFilter
from memoryhub.dashboard.screen import (
    PageRequest,
    form_screen,
    link,
)
from memoryhub.memories import editing
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import find_memory
from memoryhub.privacy.deletion import delete_all

Status = Memory.Status


@form_screen(Permission.WRITE)
def purge(request: PageRequest) -> HttpResponse:
    chosen, warnings = SessionFilter(request).strictly(), list[str]()
    form, rows = counted(request, chosen.rows())
    return dialog(
        request,
        "Purge every matching conversation?"
        if chosen.given
        else "Purge all conversations?",
        lambda _: delete_all(request.actor, rows, warnings),
        form=form,
        lead="This covers every page of the list, and can't be undone. It removes:",
        counts=what_goes(rows),
        button="Purge",
        done="The conversations are purged.",
        then=link(request, "conversations"),
        danger=True,
        warnings=warnings,
    )


@form_screen(Permission.WRITE)
def in_bulk(request: PageRequest, verb: str) -> HttpResponse:
    chosen, warnings = MemoryFilter(request).strictly(), list[str]()
    form, rows = counted(
        request,
        chosen.rows()
        if verb == "delete"
        else chosen.rows().exclude(status=Status.MUTED),
    )

    def mute(_: Any) -> None:
        for pk in list(rows.values_list("public_id", flat=True)):
            with suppress(NotFound):
                editing.edit_memory(
                    request.actor, find_memory(request.actor, pk), status=Status.MUTED
                )

    return dialog(
        request,
        f"{verb.title()} {'every matching memory' if chosen.given else 'all memories'}?",
        mute if verb == "mute" else lambda _: delete_all(request.actor, rows, warnings),
        form=form,
        lead="This covers every page of the list"
        + (", and can't be undone." if verb == "delete" else "."),
        counts={
            "memories": rows.count(),
            "users affected": rows.exclude(user=None).values("user").distinct().count(),
        },
        button=verb.title(),
        done=f"The memories are {verb}d.",
        then=link(request, "memories"),
        danger=verb == "delete",
        stay=True,
        warnings=warnings,
    )
