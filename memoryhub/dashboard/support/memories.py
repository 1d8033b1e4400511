"""Browsing and changing memories."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.accounts.models import EndUser
from memoryhub.audit import log as audit
from memoryhub.conversations import item_lists
from memoryhub.conversations.contexts import replies_that_used
from memoryhub.conversations.models import ContextItem, Message
from memoryhub.core.warnings import warn
from memoryhub.dashboard.quality.figures import is_up_to_date
from memoryhub.dashboard.shared import conflicts
from memoryhub.dashboard.shared.dialogs import announce, bound, dialog, notify, submit
from memoryhub.dashboard.shared.screen import (
    PAGE_SIZE,
    PageRequest,
    action,
    form_screen,
    link,
    narrowed_page,
    page_of,
    screen,
)
from memoryhub.dashboard.support import memory_notices
from memoryhub.dashboard.support.memory_forms import (
    Correction,
    DetailsChange,
    MemoryFilter,
    NewMemory,
)
from memoryhub.memories import editing
from memoryhub.memories.models import Memory, Revision
from memoryhub.memories.scopes import find_memory, memories_for
from memoryhub.uses import sorting
from memoryhub.uses.replies import counted_replies

Status = Memory.Status
REVISIONS_SHOWN = 50


@screen(Permission.READ)
def memories(request: PageRequest) -> HttpResponse:
    form = MemoryFilter(request)
    is_counted = is_up_to_date(request)
    if by := form.given.get("sort"):
        cursor = request.GET.get("cursor")
        project_pk = request.actor.project.pk
        page = sorting.sorted_page(form.narrowed(), project_pk, by, cursor, PAGE_SIZE)
    else:
        page = narrowed_page(request, form.narrowed(), "user", "agent")
    sorting.with_uses(page.rows)
    audit.record(
        request.actor, "memory.list", shown=[memory.user for memory in page.rows]
    )
    has_tests = False
    if not page.rows:
        test_users = EndUser.objects.filter(is_test=True)
        has_tests = memories_for(request.actor, test_users).exists()
    return render(
        request,
        "support/memories/list.html",
        {
            "filter": form,
            "page": page,
            "has_tests": has_tests,
            "is_counted": is_counted,
        },
    )


def _note_what_was_read(replies: Sequence[Message], ref: str) -> None:
    """Gives each reply, as `used`, the item by which its prompt showed the memory."""
    found = item_lists.items_by_context({reply.context_id or 0 for reply in replies})
    for reply in replies:
        shown = [
            item
            for item in found[reply.context_id or 0]
            if item.ref == ref
            and not item.dropped
            and item.kind != ContextItem.Kind.CORRECTION
        ]
        vars(reply)["used"] = shown[0] if shown else None


def _revisions_of(found: Memory) -> list[tuple[Revision, Revision | None]]:
    """The newest revisions, each with the one before it."""
    loaded = REVISIONS_SHOWN + 1
    newest = list(found.revisions.order_by("-version")[:loaded])
    return list(zip_longest(newest, newest[1:]))[:REVISIONS_SHOWN]


@screen(Permission.READ, or_on_test_users=True)
def memory(request: PageRequest, ref: str) -> HttpResponse:
    found = find_memory(request.actor, ref)

    replies = replies_that_used(ref).filter(request.actor.visible(via="session__"))
    counted_as = request.GET.get("replies")
    if counted_as in sorting.COUNTS:
        counted = counted_replies(ref, only_bad=counted_as == "bad")
        replies = replies.filter(pk__in=counted)
    if request.GET.get("outdated"):
        earlier = item_lists.with_other_text(ref, found.statement)
        replies = replies.filter(context__in=earlier.values("context"))
    page = page_of(request, replies.select_related("session__user"), size=25)
    _note_what_was_read(page.rows, ref)
    audit.record(
        request.actor,
        "memory.view",
        ref,
        user=found.user,
        shown=[reply.session.user for reply in page.rows],
    )
    shown = {
        "memory": found,
        "sources": found.sources.select_related("message")[:20],
        "revisions": _revisions_of(found),
        "predecessors": found.predecessors.defer("vector")[:20],
        "page": page,
    }
    return render(request, "support/memories/memory.html", shown)


@form_screen(Permission.WRITE, or_on_test_users=True)
def add(request: PageRequest) -> HttpResponse:
    initial = {"user_id": request.GET.get("user")}
    form = bound(request, NewMemory, actor=request.actor, initial=initial)

    def save(_: Any) -> Memory:
        with memory_notices.showing_duplicates(request):
            added = editing.add_new_memory(request.actor, **form.memory_fields())
        if form.makes_user:
            warn("Nobody had that user id, so a new user was made.")
        return added

    return dialog(
        request,
        "Add a memory",
        save,
        form=form,
        button="Add",
        done="The memory is saved.",
        then=lambda added: link(request, "memory", added.public_id),
        stay="user" in request.GET,
    )


def _save(request: PageRequest, found: Memory, form: forms.Form) -> Memory:
    with memory_notices.showing_duplicates(request):
        return editing.edit_memory(
            request.actor,
            found,
            expected_version=form.cleaned_data["version"],
            **conflicts.edited(form),
        )


def _correction_form(request: PageRequest, found: Memory) -> forms.Form:
    if request.method != "POST":
        audit.record(request.actor, "memory.view", found.public_id, user=found.user)
    initial = {"content": found.content, "version": found.version}
    return bound(request, Correction, initial=initial)


def _correction_dialog(request: PageRequest, found: Memory) -> HttpResponse:
    form = _correction_form(request, found)
    return dialog(
        request,
        "Correct this memory",
        lambda _: _save(request, found, form),
        form=form,
        lead=memory_notices.why_unused(found),
        button="Save correction",
        done=lambda saved: memory_notices.after_correction(found, saved),
        then=link(request, "memory", found.public_id),
        stay="stay" in request.GET,
    )


@form_screen(Permission.WRITE, or_on_test_users=True)
def correct(request: PageRequest, ref: str) -> HttpResponse:
    return _correction_dialog(request, find_memory(request.actor, ref))


def _row(request: PageRequest, shown: Memory) -> HttpResponse:
    sorting.with_uses([shown])
    return render(request, "support/memories/list.html#row", {"memory": shown})


@form_screen(Permission.WRITE)
def edit_in_place(request: PageRequest, ref: str) -> HttpResponse:
    """A row of the list as an editor. Opened by itself, it is a whole page."""
    found = find_memory(request.actor, ref)
    if not request.htmx:
        return _correction_dialog(request, found)
    form = _correction_form(request, found)
    if "cancel" in request.GET:
        return _row(request, found)
    saved = submit(form, lambda _: _save(request, found, form))
    if saved is None:
        return render(
            request, "support/memories/editor.html", {"memory": found, "form": form}
        )
    done = memory_notices.after_correction(found, saved)
    return announce(_row(request, saved), done)


@form_screen(Permission.WRITE, or_on_test_users=True)
def details(request: PageRequest, ref: str) -> HttpResponse:
    found = find_memory(request.actor, ref)
    initial = {name: getattr(found, name) for name in DetailsChange.base_fields}
    initial["tags"] = ", ".join(found.tags)
    form = bound(request, DetailsChange, initial=initial)
    return dialog(
        request,
        "Memory settings",
        lambda _: _save(request, found, form),
        form=form,
        button="Save",
        done="Saved.",
        then=link(request, "memory", ref),
    )


@action(Permission.WRITE, or_on_test_users=True)
def set_status(request: PageRequest, ref: str) -> HttpResponse:
    found = find_memory(request.actor, ref)
    status = request.POST.get("status")
    if "unmute" not in request.GET:
        found = editing.edit_memory(request.actor, found, status=status)
    # Unmuting what is no longer muted must not make a superseded fact active.
    elif found.status == Status.MUTED:
        found = editing.edit_memory(
            request.actor, found, status=status, expected_version=found.version
        )
    done = memory_notices.after_status_change(found, asked_for=status)
    if request.htmx:
        return announce(_row(request, found), done)
    notify(request, done)
    return redirect(link(request, "memory", ref))
