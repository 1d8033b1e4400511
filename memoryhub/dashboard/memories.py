"""Browsing and changing memories."""

from typing import Any

from django import forms
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.accounts.models import EndUser
from memoryhub.agents.versions import agents_in
from memoryhub.audit import log as audit
from memoryhub.conversations.contexts import replies_that_used
from memoryhub.conversations.models import ContextItem
from memoryhub.dashboard import conflicts, filters
from memoryhub.dashboard.dialogs import (
    bound,
    dialog,
    notify,
    submit,
    text_area,
    version_field,
)
from memoryhub.dashboard.screen import (
    PageRequest,
    action,
    form_screen,
    link,
    page_of,
    screen,
)
from memoryhub.memories import editing
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import find_memory, memories_for

Status = Memory.Status


class MemoryFilter(filters.Filter):
    text = forms.CharField(label="Contains", required=False)
    user = forms.CharField(label="User id or e-mail", required=False)
    agent = filters.options("Agent", [])
    tag = forms.CharField(required=False)
    status = filters.options("Status", Status.choices)
    kind = filters.options(
        "Kind",
        [
            ("fact", "Facts"),
            ("variable", "Variables"),
            ("shared", "Shared by all users"),
        ],
    )
    tests = forms.BooleanField(label="Include test users", required=False)

    def rows(self) -> QuerySet[Memory]:
        given = self.given
        conditions = {
            "text": lambda text: Q(content__icontains=text) | Q(name__icontains=text),
            "agent": lambda name: Q(agent__name=name) | Q(learned_by__name=name),
            "tag": lambda tag: Q(tags__has_item=tag),
            "status": lambda status: Q(status=status),
            "kind": lambda kind: {
                "fact": Q(name=""),
                "variable": ~Q(name=""),
                "shared": Q(user=None),
            }[kind],
        }
        found = memories_for(self.actor, self.users()).filter(
            *(make(given[name]) for name, make in conditions.items() if name in given)
        )
        return (
            found
            if given.get("tests") or "user" in given
            else found.exclude(user__is_test=True)
        )


@screen(Permission.READ)
def memories(request: PageRequest) -> HttpResponse:
    form = MemoryFilter(request)
    page = page_of(request, form.rows().select_related("user", "agent"))
    audit.record(
        request.actor, "memory.list", shown=[memory.user for memory in page.rows]
    )
    has_tests = (
        not page.rows
        and memories_for(request.actor, EndUser.objects.filter(is_test=True)).exists()
    )
    return render(
        request,
        "memories/list.html",
        {"filter": form, "page": page, "has_tests": has_tests},
    )


@screen(Permission.READ, or_on_test_users=True)
def memory(request: PageRequest, ref: str) -> HttpResponse:
    found = find_memory(request.actor, ref)
    revisions = list(found.revisions.order_by("-version")[:51])
    as_read = ContextItem.objects.filter(
        context=OuterRef("context"), ref=ref, dropped=""
    ).exclude(kind="correction")
    replies = (
        replies_that_used(ref)
        .filter(request.actor.visible(via="session__"))
        .select_related("session__user")
    )
    replies = replies.annotate(
        used_version=Subquery(as_read.values("version")[:1]),
        used_text=Subquery(as_read.values("content")[:1]),
    )
    if request.GET.get("outdated"):
        replies = replies.exclude(used_text=None).exclude(used_text=found.statement)
    page = page_of(request, replies, size=25)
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
        "revisions": list(zip(revisions[:50], [*revisions[1:], None], strict=False)),
        "predecessors": found.predecessors.defer("vector")[:20],
        "page": page,
    }
    return render(request, "memories/memory.html", shown)


class Correction(forms.Form):
    content = text_area("Memory", required=False)
    reason = forms.CharField(
        required=False, help_text="Kept with the revision, for colleagues."
    )
    version = version_field()


class Details(forms.Form):
    name = forms.CharField(
        required=False,
        help_text="With a name it is a variable, for {{name}} in a prompt.",
    )
    description = forms.CharField(required=False)
    tags = forms.CharField(required=False, help_text="Separated by commas.")
    read_mode = forms.ChoiceField(
        label="In the prompt", choices=Memory.ReadMode.choices
    )
    access = forms.ChoiceField(choices=Memory.Access.choices)
    expires_at = forms.DateTimeField(
        label="Expires",
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"),
    )

    def clean_tags(self) -> list[str]:
        return [
            tag.strip() for tag in self.cleaned_data["tags"].split(",") if tag.strip()
        ]


class DetailsChange(Details):
    version = version_field()


class NewMemory(Details):
    content = text_area("Memory", required=False)
    user_id = forms.CharField(
        label="User id",
        required=False,
        empty_value=None,
        help_text="Empty shares it with every user.",
    )
    agent_name = forms.ChoiceField(label="Agent", required=False)
    field_order = ["content", "user_id", "agent_name"]


@form_screen(Permission.WRITE, or_on_test_users=True)
def add(request: PageRequest) -> HttpResponse:
    form, warnings = (
        bound(request, NewMemory, initial={"user_id": request.GET.get("user")}),
        list[str](),
    )
    names = agents_in(request.actor.project).values_list("name", flat=True)
    form.fields["agent_name"].choices = [
        ("", "Every agent"),
        *((name, name) for name in names),
    ]
    return dialog(
        request,
        "Add a memory",
        lambda data: editing.add_memory(request.actor, warnings=warnings, **data),
        form=form,
        button="Add",
        done="The memory is saved.",
        then=lambda made: link(request, "memory", made[0].public_id),
        stay="user" in request.GET,
        warnings=warnings,
    )


def _save(
    request: PageRequest, found: Memory, form: forms.Form, warnings: list[str]
) -> Any:
    def save(data: dict[str, Any]) -> Memory:
        changes = conflicts.edited(form)
        return editing.edit_memory(
            request.actor,
            found,
            expected_version=data["version"],
            warnings=warnings,
            **changes,
        )

    return save


def _correction(request: PageRequest, found: Memory) -> forms.Form:
    if request.method != "POST":
        audit.record(request.actor, "memory.view", found.public_id, user=found.user)
    return bound(
        request,
        Correction,
        initial={"content": found.content, "version": found.version},
    )


@form_screen(Permission.WRITE, or_on_test_users=True)
def correct(request: PageRequest, ref: str) -> HttpResponse:
    found, warnings = find_memory(request.actor, ref), list[str]()
    form = _correction(request, found)
    return dialog(
        request,
        "Correct this memory",
        _save(request, found, form, warnings),
        form=form,
        button="Save correction",
        done="Corrected. The next reply uses the new text.",
        then=link(request, "memory", ref),
        stay="stay" in request.GET,
        warnings=warnings,
    )


@form_screen(Permission.WRITE)
def edit_in_place(request: PageRequest, ref: str) -> HttpResponse:
    found = find_memory(request.actor, ref)
    form = _correction(request, found)
    if "cancel" in request.GET or submit(form, _save(request, found, form, [])):
        return render(
            request,
            "memories/list.html#row",
            {"memory": find_memory(request.actor, ref)},
        )
    return render(request, "memories/editor.html", {"memory": found, "form": form})


@form_screen(Permission.WRITE, or_on_test_users=True)
def details(request: PageRequest, ref: str) -> HttpResponse:
    found, warnings = find_memory(request.actor, ref), list[str]()
    initial = {name: getattr(found, name) for name in DetailsChange.base_fields} | {
        "tags": ", ".join(found.tags)
    }
    form = bound(request, DetailsChange, initial=initial)
    save, then = _save(request, found, form, warnings), link(request, "memory", ref)
    return dialog(
        request,
        "Memory settings",
        save,
        form=form,
        button="Save",
        done="Saved.",
        then=then,
        warnings=warnings,
    )


@action(Permission.WRITE, or_on_test_users=True)
def set_status(request: PageRequest, ref: str) -> HttpResponse:
    found = editing.edit_memory(
        request.actor,
        find_memory(request.actor, ref),
        status=request.POST.get("status"),
    )
    if request.htmx:
        return render(request, "memories/list.html#row", {"memory": found})
    notify(request, f"The memory is now {found.status}.")
    return redirect(link(request, "memory", ref))


@form_screen(Permission.WRITE, or_on_test_users=True)
def delete(request: PageRequest, ref: str) -> HttpResponse:
    found, warnings = find_memory(request.actor, ref), list[str]()
    return dialog(
        request,
        "Delete this memory?",
        lambda _: editing.delete_memory(request.actor, found, warnings),
        lead="It won't be learned again from the same messages. This can't be undone. It removes:",
        counts={
            "revisions": found.version,
            "copies in recorded prompts": ContextItem.objects.filter(ref=ref).count(),
        },
        button="Delete",
        done="The memory is deleted.",
        then=link(request, "user", found.user_id)
        if found.user_id
        else link(request, "memories"),
        danger=True,
        stay="stay" in request.GET,
        warnings=warnings,
    )
