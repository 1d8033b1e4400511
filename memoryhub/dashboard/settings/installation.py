"""Keys, staff, projects and the state of the installation."""

from typing import Any

from django import forms
from django.conf import settings
from django.db import connection
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse

from memoryhub.accounts import keys, roles, staff
from memoryhub.accounts.actors import Permission
from memoryhub.accounts.models import ApiKey, Project, Role
from memoryhub.accounts.projects import create_project
from memoryhub.core import health
from memoryhub.core.errors import Forbidden
from memoryhub.dashboard.shared import snippets
from memoryhub.dashboard.shared.dialogs import bound, dialog, submit, version_field
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    form_screen,
    link,
    one,
    page_of,
    screen,
)
from memoryhub.pipeline.embedding import progress
from memoryhub.privacy.backlog import backlog
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.stores.models import LiveProcess
from memoryhub.stores.presence import other_processes

SCOPES = {
    "write": "Write: chat, store and delete",
    "read": "Read only",
    "admin": "Admin: also agents, erasure, export",
}
ROLES = {
    Role.VIEWER: "Viewer: reads conversations and memories",
    Role.SUPPORT: (
        "Support: also flags, corrects, redacts, purges, exports and requests erasures"
    ),
    Role.DEVELOPER: "Developer: playground, agents and scenarios, on test users only",
    Role.ADMIN: "Admin: everything",
}


class KeyForm(forms.Form):
    name = forms.CharField(
        max_length=100,
        help_text="Who or what will use it. The audit log shows this name.",
    )
    scope = forms.ChoiceField(choices=list(SCOPES.items()))
    rate_limit = forms.IntegerField(
        label="Requests a minute", required=False, help_text="Empty is the default."
    )


@form_screen(Permission.ADMINISTER)
def key_list(request: PageRequest) -> HttpResponse:
    form = bound(request, KeyForm)
    token = submit(form, lambda data: keys.create_key(request.actor, **data))
    if token and form.cleaned_data["scope"] == ApiKey.Scope.READ:
        route, body = "search", {"user_id": "alice", "query": "name"}
    else:
        route, body = "chat", {"user_id": "alice", "message": "My name is Alice"}
    shown = {
        "token": token,
        "curl": snippets.curl(request, route, body, token),
        "form": KeyForm() if token else form,
        "page": page_of(request, request.actor.project.keys.all()),
    }
    return render(request, "settings/keys.html", shown)


@form_screen(Permission.ADMINISTER)
def revoke_key(request: PageRequest, pk: int) -> HttpResponse:
    key = one(request.actor.project.keys.all(), "key", pk=pk)
    return dialog(
        request,
        f"Revoke {key.name}?",
        lambda _: keys.revoke_key(request.actor, key),
        lead=(
            "Requests with this key, and with the browser tokens that it issued, are "
            "refused from now on."
        ),
        button="Revoke",
        done="The key is revoked.",
        then=link(request, "keys"),
        danger=True,
    )


class RolesForm(forms.Form):
    roles = forms.MultipleChoiceField(
        choices=list(ROLES.items()), required=False, widget=forms.CheckboxSelectMultiple
    )


class MemberForm(RolesForm):
    version = version_field(required=False)


@form_screen(Permission.ADMINISTER)
def staff_list(request: PageRequest) -> HttpResponse:
    project = request.actor.project
    form = bound(request, RolesForm)
    token = submit(form, lambda data: staff.invite(request.actor, **data))
    invitations = staff.open_invitations(project).select_related("made_by")
    shown = {
        "form": form,
        "page": page_of(request, roles.staff_of(project), ["id"]),
        "invitations": invitations.order_by("-pk"),
    }
    if token:
        address = reverse("welcome", args=[token])
        shown["invitation"] = snippets.origin(request) + address
    return render(request, "settings/staff.html", shown)


@form_screen(Permission.ADMINISTER)
def edit_roles(request: PageRequest, pk: int) -> HttpResponse:
    membership = one(
        request.actor.project.memberships.select_related("staff"), "member", pk=pk
    )

    def save(data: dict[str, Any]) -> None:
        staff.set_roles(
            request.actor, membership, data["roles"], expected_version=data["version"]
        )

    current = {"roles": membership.roles, "version": membership.version}
    return dialog(
        request,
        f"Roles of {membership.staff.username}",
        save,
        form=bound(request, MemberForm, initial=current, auto_id="member_%s"),
        lead=(
            "With no role, they leave this project. Without the admin role, the "
            "invitations that they made stop working."
        ),
        button="Save",
        done="The roles are saved.",
        then=link(request, "staff"),
    )


@form_screen(Permission.ADMINISTER)
def withdraw_invitation(request: PageRequest, pk: int) -> HttpResponse:
    invitation = one(request.actor.project.invitations.all(), "invitation", pk=pk)
    return dialog(
        request,
        "Withdraw this invitation?",
        lambda _: staff.withdraw_invitation(request.actor, invitation),
        button="Withdraw",
        done="The link no longer works.",
        then=link(request, "staff"),
        danger=True,
    )


class ProjectForm(forms.Form):
    project = forms.CharField(
        label="Name", help_text="Letters, digits, hyphens and underscores."
    )


@form_screen(Permission.ADMINISTER)
def new_project(request: PageRequest) -> HttpResponse:
    def create(data: dict[str, Any]) -> Project:
        if not request.user.is_superuser:
            raise Forbidden("Only the installation's first admin may create projects.")
        return create_project(data["project"])

    return dialog(
        request,
        "New project",
        create,
        form=bound(request, ProjectForm),
        lead="A project has its own users, agents, keys and staff.",
        button="Create",
        done="The project is created.",
        then=lambda project: reverse("overview", args=[project.name]),
    )


@screen(Permission.READ)
def status(request: PageRequest) -> HttpResponse:
    other_processes()
    parts = {
        "Version": settings.MEMORYHUB_VERSION,
        "Database": connection.display_name,
        "History backend": settings.AGENT_MEMORY_BACKEND,
        "Long-term store": settings.MEMORYHUB_STORE,
        "Job queue": settings.MEMORYHUB_QUEUE,
        "Embedding model": f"{embedder().name} ({embedder().state})",
    }
    shown = {
        "parts": parts,
        "failures": health.failures(),
        "backlog": backlog(),
        "embedding": progress(),
        "processes": LiveProcess.objects.order_by("pk")[:100],
    }
    return render(request, "settings/status.html", shown)
