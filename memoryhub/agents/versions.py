"""Creates, changes, publishes and finds agents. Every change is a new version."""

import re
from copy import copy
from enum import StrEnum
from typing import Any

from django.db import transaction
from django.db.models import Max, Prefetch, Q, QuerySet
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import Project
from memoryhub.agents import checks, model_names
from memoryhub.agents.checks import VARIABLE_NAME
from memoryhub.agents.connections import model_for
from memoryhub.agents.differences import changed_settings
from memoryhub.agents.models import Agent, AgentVersion
from memoryhub.audit import log as audit
from memoryhub.core.errors import Conflict, NotFound
from memoryhub.core.querying.prepared import Prepared

DEFAULT_AGENT = "assistant"
# Such as {{first_name}}, in an agent's instructions.
PLACEHOLDER = re.compile(rf"\{{\{{\s*({VARIABLE_NAME})\s*\}}\}}")
NOT_SETTINGS = (
    "id",
    "agent",
    "number",
    "author",
    "created_at",
    "published_at",
    "names_connection",
)
SETTINGS = tuple(
    field.name for field in AgentVersion._meta.fields if field.name not in NOT_SETTINGS
)
REMEMBER_WITHOUT_MODEL = (
    "Only a model can obey remember, and this agent has no model to learn with, so it "
    "learns nothing. Connect a model, or clear remember."
)
REMEMBER_WITH_BUILTIN = (
    "Only a model can obey remember, and this agent is set to the built-in extractor, "
    "so it learns nothing. Have it learn with its model, or clear remember."
)


class State(StrEnum):
    PUBLISHED = "published"
    # Newer than every version that has ever been published.
    DRAFT = "draft"
    ROLLED_BACK = "rolled back"
    EARLIER = "earlier"


def ensure_default_agent(project: Project) -> None:
    if project.agents.filter(name=DEFAULT_AGENT).exists():
        return
    with transaction.atomic():
        agent, created = project.agents.get_or_create(name=DEFAULT_AGENT)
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
    """The agent of that name. With no name, the default agent."""
    name = name or DEFAULT_AGENT
    agent = _agent_named.first(project.pk, name)
    if agent is None:
        # This creates the default agent, if the project doesn't have it yet.
        agent = agents_in(project).filter(name=name).first()
    if agent is None:
        raise NotFound(
            "There is no agent of that name. GET /api/v1/agents lists them.",
            field="agent",
        )
    agent.project = project
    return agent


def latest_version(agent: Agent) -> AgentVersion:
    """The version with the highest number, which may have been rolled back."""
    return agent.versions.latest("number")


def current_version(agent: Agent) -> AgentVersion:
    """The published version, or the newest draft of an agent that has none."""
    version = agent.published or latest_version(agent)
    version.agent = agent
    return version


def _highest_ever_published(agent: Agent) -> int:
    once_published = agent.versions.exclude(published_at=None)
    highest = once_published.aggregate(number=Max("number"))["number"] or 0
    if agent.published is None:
        return highest
    return max(highest, agent.published.number)


def state_of(version: AgentVersion) -> State:
    live = version.agent.published
    if version == live:
        return State.PUBLISHED
    if live is not None and version.number < live.number:
        return State.EARLIER
    if version.published_at is not None:
        return State.ROLLED_BACK
    if version.number > _highest_ever_published(version.agent):
        return State.DRAFT
    return State.EARLIER


def draft_or_published(agent: Agent) -> AgentVersion:
    """The newest draft, or the published version of an agent that has no draft."""
    latest = latest_version(agent)
    if state_of(latest) == State.DRAFT:
        return latest
    return current_version(agent)


def with_versions(agents: QuerySet[Agent]) -> QuerySet[Agent]:
    """Adds two attributes to each agent, for a list that shows drafts.

    `newest` is a list that holds only its latest version. `ever_published` is the
    highest number that has ever been published, or 0.
    """
    latest_only = AgentVersion.objects.order_by("-number")[:1]
    newest = Prefetch("versions", latest_only, to_attr="newest")
    once_published = Q(versions__published_at__isnull=False)
    ever_published = Max("versions__number", filter=once_published, default=0)
    return agents.prefetch_related(newest).annotate(ever_published=ever_published)


def working_version(agent: Agent) -> AgentVersion:
    """The version that a screen opens on: the one last saved or published."""
    newest = draft_or_published(agent)
    live = current_version(agent)
    if live.published_at is not None and live.published_at > newest.created_at:
        return live
    return newest


def running_version(agent: Agent, number: int | None = None) -> AgentVersion:
    """The version that answers. A draft runs only when asked for by number."""
    if number is None:
        if agent.published is None:
            raise Conflict(
                "This agent has only drafts. Publish one, or name it with `version`.",
                field="agent",
            )
        return current_version(agent)
    version = agent.versions.filter(number=number).first()
    if version is None:
        raise NotFound(f"This agent has no version {number}.", field="version")
    return version


def adjusted(version: AgentVersion, overrides: dict[str, Any]) -> AgentVersion:
    """The version with some settings changed for one call. Never to be saved."""
    changed = copy(version)
    for name, value in overrides.items():
        setattr(changed, name, value)
    return changed


def settings_of(version: AgentVersion) -> dict[str, Any]:
    return {name: getattr(version, name) for name in SETTINGS}


def remember_warning(version: AgentVersion) -> str:
    """A warning if no model is there to obey the version's `remember`, or else ""."""
    is_off = version.extractor == AgentVersion.Extractor.OFF or not version.memory
    if is_off or not version.remember.strip():
        return ""
    if version.extractor == AgentVersion.Extractor.BUILTIN:
        return REMEMBER_WITH_BUILTIN
    if model_for(version) is None:
        return REMEMBER_WITHOUT_MODEL
    return ""


def version_warnings(version: AgentVersion) -> list[str]:
    warnings = [
        remember_warning(version),
        checks.ttl_warning(version.history_ttl),
        model_names.why_unusable(version.agent.project_id, version.model),
    ]
    return [warning for warning in warnings if warning]


def _add_version(
    actor: Actor, agent: Agent, number: int, values: dict[str, Any]
) -> AgentVersion:
    is_connection = model_names.is_or_was_connection(
        agent.project_id, values.get("model", "")
    )
    return agent.versions.create(
        number=number, author=actor.name, names_connection=is_connection, **values
    )


@transaction.atomic
def create_agent(
    actor: Actor, *, name: str, publish: bool = True, **values: Any
) -> AgentVersion:
    """Creates an agent with these settings, and returns its first version."""
    actor.require(Permission.EDIT_AGENTS)
    checks.check_agent_name(name)
    checks.check_settings(values)
    checks.check_model(actor.project.pk, values.get("model", ""))
    ensure_default_agent(actor.project)
    agent, created = Agent.objects.get_or_create(project=actor.project, name=name)
    if not created:
        raise Conflict(
            "An agent of that name exists already. Change it, or choose another name.",
            field="name",
        )
    version = _add_version(actor, agent, 1, values)
    audit.record(actor, "agent.create", f"agent:{agent.pk}")
    if publish:
        publish_version(actor, version)
    return version


def _expected(agent: Agent, number: int) -> AgentVersion:
    """The version of that number, if it is still the latest or the published one."""
    latest = latest_version(agent)
    for version in (latest, current_version(agent)):
        if version.number == number:
            return version
    raise Conflict(
        f"This agent has changed: it is now at version {latest.number}.",
        field="version",
    )


def _locked(actor: Actor, agent: Agent) -> Agent:
    actor.require(Permission.EDIT_AGENTS)
    return actor.project.agents.select_for_update(no_key=True).get(pk=agent.pk)


@transaction.atomic
def change_version(
    actor: Actor,
    base: AgentVersion,
    changes: dict[str, Any],
    *,
    publish: bool,
    expected_version: int | None = None,
) -> AgentVersion:
    """Makes a version from `base` and the changes. Returns `base` if none differ."""
    agent = _locked(actor, base.agent)
    if expected_version is not None:
        _expected(agent, expected_version)
    base_settings = settings_of(base)
    changed = changed_settings(base_settings, changes)
    checks.check_settings(changed)
    checks.check_model(actor.project.pk, changed.get("model", ""))
    version = base
    if changed:
        number = latest_version(agent).number + 1
        version = _add_version(actor, agent, number, base_settings | changed)
        audit.record(
            actor, "agent.edit", f"agent:{agent.pk}", version=number, fields=[*changed]
        )
    if publish and agent.published_id != version.pk:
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
    """Chooses the version that the changes build on, and calls `change_version`.

    That is `expected_version`, if given. Otherwise changes that are published at once
    build on the published version, so that no draft goes live unasked, and any other
    call continues or publishes the newest draft.
    """
    agent = _locked(actor, agent)
    if expected_version is not None:
        base = _expected(agent, expected_version)
    elif changes and publish:
        base = current_version(agent)
    else:
        base = draft_or_published(agent)
    return change_version(actor, base, changes, publish=publish)


@transaction.atomic
def publish_version(actor: Actor, version: AgentVersion) -> None:
    """Makes it the version that answers. Publishing an earlier one is a rollback."""
    actor.require(Permission.EDIT_AGENTS)
    # Locked, so that the connection can't be removed before this commits.
    actor.project.connections.select_for_update().filter(name=version.model).first()
    reason = model_names.why_unusable(actor.project.pk, version.model)
    if reason:
        raise Conflict(
            f"This version can't be published. {reason}",
            field="model",
            code=model_names.NOT_CONNECTED,
        )
    actor.project.agents.filter(pk=version.agent_id).update(published=version)
    version.agent.published = version
    version.published_at = timezone.now()
    version.save(update_fields=["published_at"])
    audit.record(
        actor, "agent.publish", f"agent:{version.agent_id}", version=version.number
    )
