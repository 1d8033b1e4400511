"""Creates, changes, publishes and finds agents. Every change is a new version."""

import re
from copy import copy
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import Project
from memoryhub.agents.models import Agent, AgentVersion
from memoryhub.audit import log as audit
from memoryhub.core import limits
from memoryhub.core.errors import Conflict, Invalid, NotFound
from memoryhub.core.prepared import Prepared
from memoryhub.stores.backends import check_backend_name

DEFAULT_AGENT = "assistant"
VARIABLE_NAME = r"[^\W\d][\w.-]{0,99}"
PLACEHOLDER = re.compile(rf"\{{\{{\s*({VARIABLE_NAME})\s*\}}\}}")
SETTINGS = tuple(
    field.name
    for field in AgentVersion._meta.fields
    if field.name not in ("id", "agent", "number", "author", "created_at")
)
RANGES = {
    "temperature": (0, 2),
    "recall_limit": (0, 100),
    "context_tokens": (1, 10_000_000),
    "max_messages": (1, 10_000),
    "max_tokens": (1, 10_000_000),
    "history_ttl": (1, 10**10),
}
DAY = 86_400


def ensure_default_agent(project: Project) -> None:
    if not project.agents.filter(name=DEFAULT_AGENT).exists():
        with transaction.atomic():
            agent, created = Agent.objects.get_or_create(
                project=project, name=DEFAULT_AGENT
            )
            if created:
                agent.published = AgentVersion.objects.create(agent=agent, number=1)
                agent.save()


def agents_in(project: Project) -> QuerySet[Agent]:
    ensure_default_agent(project)
    return project.agents.select_related("published")


_agent_named = Prepared(
    lambda project, name: Agent.objects.select_related("published").filter(
        project=project, name=name
    )
)


def find_agent(project: Project, name: str | None = None) -> Agent:
    name = name or DEFAULT_AGENT
    if (
        agent := _agent_named.first(project.pk, name)
        or agents_in(project).filter(name=name).first()
    ):
        agent.project = project
        return agent
    raise NotFound(
        "There is no agent of that name. GET /api/v1/agents lists them.", field="agent"
    )


def latest_version(agent: Agent) -> AgentVersion:
    return agent.versions.latest("number")


def current_version(agent: Agent) -> AgentVersion:
    """The published version, or the newest draft of an agent that has none."""
    version = agent.published or latest_version(agent)
    version.agent = agent
    return version


def running_version(agent: Agent, number: int | None = None) -> AgentVersion:
    """The version that answers. A draft runs only when asked for by number."""
    if number is None:
        if agent.published is None:
            raise Conflict(
                "This agent has only drafts. Publish one, or name it with `version`.",
                field="agent",
            )
        return current_version(agent)
    if version := agent.versions.filter(number=number).first():
        return version
    raise NotFound(f"This agent has no version {number}.", field="version")


def adjusted(version: AgentVersion, overrides: dict[str, Any]) -> AgentVersion:
    """The version with some settings changed for one call. Never to be saved."""
    changed = copy(version)
    for name, value in overrides.items():
        setattr(changed, name, value)
    return changed


def settings_of(version: AgentVersion) -> dict[str, Any]:
    return {name: getattr(version, name) for name in SETTINGS}


def version_warnings(version: AgentVersion) -> list[str]:
    ttl = version.history_ttl or 0
    # An hour in milliseconds is already 41 days in seconds. Whole days up to a year are taken as meant.
    if ttl >= 60_000 and ttl % 1000 == 0 and (ttl % DAY or ttl > 366 * DAY):
        return [
            f"history_ttl is in seconds, so {ttl} is {ttl / DAY:.1f} days. "
            f"If you meant milliseconds, set it to {ttl // 1000}."
        ]
    return []


def _check_settings(values: dict[str, Any]) -> None:
    for name, (least, most) in RANGES.items():
        if values.get(name) is not None and not least <= values[name] <= most:
            raise Invalid(f"{name} must be between {least:,} and {most:,}.", field=name)
    check_backend_name(values.get("backend", ""))
    limits.check_size(
        values.get("instructions", ""), limits.MESSAGE_BYTES, field="instructions"
    )
    for name, default in limits.check_metadata(
        values.get("variables", {}), field="variables"
    ).items():
        if not re.fullmatch(VARIABLE_NAME, name) or not isinstance(default, str):
            raise Invalid(
                "variables maps names such as first_name to their default text.",
                field="variables",
            )
        limits.check_size(default, limits.MEMORY_BYTES, field="variables")


@transaction.atomic
def create_agent(
    actor: Actor, *, name: str, publish: bool = True, **values: Any
) -> AgentVersion:
    actor.require(Permission.EDIT_AGENTS)
    if not re.fullmatch(r"\w([\w .-]{0,98}[\w.-])?", name):
        raise Invalid(
            "An agent's name is 1 to 100 letters, digits, spaces, dots or hyphens.",
            field="name",
        )
    _check_settings(values)
    ensure_default_agent(actor.project)
    agent, created = Agent.objects.get_or_create(project=actor.project, name=name)
    if not created:
        raise Conflict(
            "An agent of that name exists already. Change it, or choose another name.",
            field="name",
        )
    version = AgentVersion.objects.create(
        agent=agent, number=1, author=actor.name, **values
    )
    audit.record(actor, "agent.create", f"agent:{agent.pk}")
    if publish:
        publish_version(actor, version)
    return version


@transaction.atomic
def change_agent(
    actor: Actor,
    agent: Agent,
    *,
    publish: bool = True,
    expected_version: int | None = None,
    **changes: Any,
) -> AgentVersion:
    """Builds on `expected_version` if given, else on the published one, so no draft goes live unasked."""
    actor.require(Permission.EDIT_AGENTS)
    _check_settings(changes)
    agent = actor.project.agents.select_for_update(no_key=True).get(pk=agent.pk)
    latest, base = latest_version(agent), current_version(agent)
    # With nothing to change, publishing means the newest draft; a further draft continues it.
    if expected_version == latest.number or (
        expected_version is None and not (changes and publish)
    ):
        base = latest
    elif expected_version not in (None, base.number):
        raise Conflict(
            f"This agent has changed: it is now at version {latest.number}.",
            field="version",
        )
    version = base
    if changed := [
        name for name, value in changes.items() if value != getattr(base, name)
    ]:
        version = AgentVersion.objects.create(
            agent=agent,
            number=latest.number + 1,
            author=actor.name,
            **{**settings_of(base), **changes},
        )
        audit.record(
            actor,
            "agent.edit",
            f"agent:{agent.pk}",
            version=version.number,
            fields=changed,
        )
    if publish and agent.published_id != version.pk:
        publish_version(actor, version)
    return version


@transaction.atomic
def publish_version(actor: Actor, version: AgentVersion) -> None:
    """Publishing an earlier version is how an agent is rolled back."""
    actor.require(Permission.EDIT_AGENTS)
    actor.project.agents.filter(pk=version.agent_id).update(published=version)
    version.agent.published = version
    audit.record(
        actor, "agent.publish", f"agent:{version.agent_id}", version=version.number
    )
