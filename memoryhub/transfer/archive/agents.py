"""Restores an export's model connections, agents and versions.

An agent that is in use here goes on answering as it did. The export's versions are
added beside its own.
"""

from collections import defaultdict
from typing import Any

from memoryhub.agents import versions
from memoryhub.agents.models import Agent, AgentVersion, ModelConnection
from memoryhub.transfer.archive.policies import Policies
from memoryhub.transfer.archive.reading import Json, unsaved_row
from memoryhub.transfer.archive.sections import (
    AGENT_VERSIONS,
    AGENTS,
    CONNECTIONS,
    REMOVED_CONNECTIONS,
)

AGENT_LIMITS = ("transcript_days", "memory_days")


def _is_untouched(agent: Agent) -> bool:
    """As `assistant` is from the start: never changed, and never used."""
    stored = [versions.settings_of(version) for version in agent.versions.all()]
    if stored != [versions.settings_of(AgentVersion())]:
        return False
    uses = (agent.sessions, agent.scenarios, agent.project.contexts)
    return not any(rows.exists() for rows in uses)


class AgentRestorer:
    def __init__(self, policies: Policies) -> None:
        self.project, self.policies = policies.project, policies
        self.notes = policies.notes
        # The row here for each reference in the export, by model.
        self.found: dict[Any, dict[tuple[Any, ...], int]] = {
            Agent: {},
            AgentVersion: {},
        }

    def restore(self, records: dict[str, list[Json]]) -> None:
        for record in records[CONNECTIONS.name]:
            self._connection(unsaved_row(CONNECTIONS, record))
        for record in records[REMOVED_CONNECTIONS.name]:
            name = unsaved_row(REMOVED_CONNECTIONS, record).name
            self.project.removed_connections.get_or_create(name=name)
        by_agent = defaultdict(list)
        for record in records[AGENT_VERSIONS.name]:
            by_agent[record["agent"]].append(record)
        for record in records[AGENTS.name]:
            if not by_agent[record["name"]]:
                raise ValueError("An agent has no version.")
            self._agent(record, by_agent[record["name"]])

    def _connection(self, exported: ModelConnection) -> None:
        connections = self.project.connections
        name = exported.name
        here = connections.filter(name=name).first()
        if here:
            if (here.base_url, here.model) != (exported.base_url, exported.model):
                self.notes.append(
                    f"The model {name} stays as it is here. The export's differs."
                )
            return
        is_chosen = (
            self.policies.held_data or connections.filter(is_default=True).exists()
        )
        if exported.is_default and is_chosen:
            exported.is_default = False
            self.notes.append(
                f"The model {name} is the export's default, but is not made the "
                "default here, since this project's prompts would then go to it."
            )
        exported.project = self.project
        exported.save()
        self.notes.append(
            f"The model {name} is added. An export holds no API key, so enter it under "
            "Settings, Models."
        )

    def _agent(self, record: Json, version_records: list[Json]) -> None:
        exported = unsaved_row(AGENTS, record)
        published_number = None
        if record.get("published"):
            published_number = record["published"][1]
        agent = self.project.agents.filter(name=exported.name).first()
        if agent is None:
            agent = self.project.agents.create(name=exported.name)
        for name in AGENT_LIMITS:
            setattr(agent, name, self._limit(agent, name, getattr(exported, name)))
        if not agent.versions.exists() or _is_untouched(agent):
            agent.created_at = exported.created_at
            self._take_over(agent, version_records, published_number)
        else:
            self._add_beside(agent, version_records, published_number)
        agent.save()
        self.found[Agent][(agent.name,)] = agent.pk

    def _limit(self, agent: Agent, name: str, exported: int | None) -> int | None:
        here = getattr(agent, name)
        if not (here or (agent.versions.exists() and self.policies.held_data)):
            return self.policies.new_agents_limit(name, exported, agent.name)
        if not exported:
            return here
        in_force = here or getattr(self.project, name)
        kept = self.policies.limit(name, in_force, exported, f"the agent {agent.name}")
        if kept == in_force:
            return here
        return kept

    def _take_over(
        self, agent: Agent, records: list[Json], published_number: int | None
    ) -> None:
        agent.versions.all().delete()
        agent.published = None
        for record in records:
            version = unsaved_row(AGENT_VERSIONS, record)
            version.agent = agent
            version.save()
            self.found[AgentVersion][agent.name, version.number] = version.pk
            if version.number == published_number:
                agent.published = version
                self.notes.append(
                    f"The agent {agent.name} is restored, with version "
                    f"{version.number} published."
                )

    def _add_beside(
        self, agent: Agent, records: list[Json], published_number: int | None
    ) -> None:
        for record in records:
            version = self._same_here(agent, record)
            if version is None:
                version = unsaved_row(AGENT_VERSIONS, record)
                version.agent, version.published_at = agent, None
                version.number = versions.latest_version(agent).number + 1
                version.save()
            self.found[AgentVersion][agent.name, record["number"]] = version.pk
            if record["number"] == published_number and version != agent.published:
                self.notes.append(
                    f"The agent {agent.name} is in use here, so the export's published "
                    f"prompt is not applied. It is version {version.number} here: "
                    "publish it under Agents if you want it."
                )

    def _same_here(self, agent: Agent, record: Json) -> AgentVersion | None:
        """The version with the record's settings. An export may have left some out."""
        first_alike = None
        for version in agent.versions.order_by("number"):
            settings = versions.settings_of(version).items()
            if all(record.get(name, value) == value for name, value in settings):
                if version.number == record["number"]:
                    return version
                first_alike = first_alike or version
        return first_alike
