"""Agents: their settings, versions, differences and rollback."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from memoryhub.accounts.actors import Permission
from memoryhub.agents import versions
from memoryhub.agents.models import Agent, AgentVersion
from memoryhub.core.errors import Conflict
from memoryhub.core.warnings import warn
from memoryhub.dashboard.shared.dialogs import bound, dialog, notify, submit
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    action,
    form_screen,
    link,
    one,
    page_of,
    screen,
    whole_number,
)
from memoryhub.dashboard.workbench.agent_form import AgentForm, differences

VERSIONS_PER_PAGE = 15


def _find(request: PageRequest, pk: int) -> Agent:
    return one(versions.agents_in(request.actor.project), "agent", pk=pk)


@screen(Permission.EDIT_AGENTS)
def agents(request: PageRequest) -> HttpResponse:
    listed = versions.with_versions(versions.agents_in(request.actor.project))
    page = page_of(request, listed, ["id"])
    rows = []
    for found in page.rows:
        (newest,) = found.newest
        is_draft = newest.number > found.ever_published
        rows.append((found, newest if is_draft else found.published))
    return render(request, "workbench/agents/list.html", {"page": page, "rows": rows})


class NewAgent(forms.Form):
    name = forms.CharField(
        help_text="Clients call it by this name, so it can't be changed."
    )


@form_screen(Permission.EDIT_AGENTS)
def create(request: PageRequest) -> HttpResponse:
    return dialog(
        request,
        "New agent",
        lambda data: versions.create_agent(request.actor, **data),
        form=bound(request, NewAgent),
        button="Create",
        done="The agent is created.",
        then=lambda version: link(request, "agent", version.agent_id),
    )


def _version_to_edit(request: PageRequest, agent: Agent, latest: int) -> AgentVersion:
    """The version that the address names, or else the working one.

    If a colleague has saved since the form was shown, it is always the working one.
    """
    seen_latest = whole_number(request.POST, "latest")
    is_overtaken = seen_latest not in (None, latest)
    number = whole_number(request.GET, "version")
    if number is None or is_overtaken:
        return versions.working_version(agent)
    return versions.running_version(agent, number)


def _page_of_version(request: PageRequest, version: AgentVersion) -> str:
    """A version's address.

    The working version's has no number, so that its page follows a later rollback.
    """
    if version == versions.working_version(version.agent):
        return link(request, "agent", version.agent_id)
    return link(request, "agent", version.agent_id, version=version.number)


def _compared_with(version: AgentVersion) -> AgentVersion | None:
    agent = version.agent
    if agent.published not in (None, version):
        return agent.published
    return agent.versions.filter(number=version.number - 1).first()


def _outcome(edited: AgentVersion, saved: AgentVersion, published: bool) -> str:
    if published:
        return f"Version {saved.number} is published."
    if saved == edited:
        return "Nothing was changed, so there is no new version."
    return f"Version {saved.number} is saved as a draft."


@form_screen(Permission.EDIT_AGENTS)
def agent(request: PageRequest, pk: int) -> HttpResponse:
    found = _find(request, pk)
    latest = versions.latest_version(found).number
    version = _version_to_edit(request, found, latest)
    form = bound(
        request,
        AgentForm,
        project=request.actor.project,
        version=version,
        latest=latest,
    )
    publish = "publish" in request.POST

    def save(data: dict[str, Any]) -> AgentVersion:
        return versions.change_version(
            request.actor,
            version,
            form.settings(),
            publish=publish,
            expected_version=data["latest"],
        )

    saved = submit(form, save)
    if saved:
        for warning in versions.version_warnings(saved):
            warn(warning)
        notify(request, _outcome(version, saved, publish))
        return redirect(_page_of_version(request, saved))
    base = _compared_with(version)
    page = page_of(request, found.versions.all(), ["-number"], VERSIONS_PER_PAGE)
    shown = {
        "agent": found,
        "version": version,
        "state": versions.state_of(version),
        "warnings": versions.version_warnings(version),
        "form": form,
        "form_address": _page_of_version(request, version),
        "base": base,
        "differences": differences(base, version) if base else [],
        "page": page,
        "rows": [(row, versions.state_of(row)) for row in page.rows],
    }
    return render(request, "workbench/agents/agent.html", shown)


@action(Permission.EDIT_AGENTS)
def publish(request: PageRequest, pk: int, number: int) -> HttpResponse:
    found = _find(request, pk)
    is_rollback = found.published is not None and number < found.published.number
    try:
        versions.publish_version(request.actor, versions.running_version(found, number))
    except Conflict as refusal:
        messages.error(request, refusal.message)
        return redirect(link(request, "agent", pk, version=number))
    if is_rollback:
        notify(request, f"Rolled back to version {number}.")
    else:
        notify(request, f"Version {number} is published.")
    return redirect(link(request, "agent", pk))
