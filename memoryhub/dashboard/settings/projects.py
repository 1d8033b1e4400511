"""Making a project: an empty one, or one with sample data."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from memoryhub.accounts.actors import Permission
from memoryhub.accounts.models import Project
from memoryhub.accounts.projects import create_project
from memoryhub.core.errors import Forbidden
from memoryhub.dashboard.shared.dialogs import (
    bound,
    dialog,
    notify,
)
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    action,
    form_screen,
)
from memoryhub.samples.loader import load_samples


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


@action(Permission.ADMINISTER)
def samples(request: PageRequest) -> HttpResponse:
    project = load_samples(request.actor)
    notify(
        request,
        f"The sample data is made up, and is in its own project, {project.name}. "
        "Switch back at the top left.",
    )
    return redirect("overview", project.name)
