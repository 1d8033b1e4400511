"""Routes that list, create and change agents."""

from datetime import datetime
from typing import Any, TypedDict

from memoryhub.accounts.actors import Permission
from memoryhub.agents import versions
from memoryhub.agents.models import Agent, AgentVersion
from memoryhub.api import fields
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.idempotency import Refs, once
from memoryhub.api.resources.records import Json
from memoryhub.api.schema import list_of
from memoryhub.api.shape import Shape
from memoryhub.core.errors import Invalid
from memoryhub.core.warnings import warn


class AgentSettings(Shape):
    name = fields.agent_name()
    instructions = fields.Text(help_text="May hold {{variables}}")
    variables = fields.JsonObject(help_text="Default text by variable name")
    model = fields.Text(
        max_length=200,
        allow_null=True,
        help_text="A connection or model name, or `builtin`",
    )
    temperature = fields.Number(allow_null=True)
    memory = fields.Flag(help_text="False stores, recalls and learns nothing")
    private_memory = fields.Flag()
    tools = fields.Flag(help_text="Offer the model the memory tools")
    extractor = fields.Choice(AgentVersion.Extractor.values)
    remember = fields.Text(
        allow_null=True,
        help_text="Plain words on what to learn and what never to. Needs a model",
    )
    recall_limit = fields.Count(
        min_value=0,
        help_text=(
            "The most facts, and past messages, beside the profile. 8 leaves it to "
            "`memory_tokens`, and 0 also means no profile"
        ),
    )
    memory_tokens = fields.Count(
        min_value=0, help_text="The most that memory adds to a prompt; 2,000 at first"
    )
    memory_position = fields.Choice(
        AgentVersion.MemoryPosition.values,
        help_text="`last_message` keeps the system message still, for prompt caches",
    )
    context_tokens = fields.Count()
    backend = fields.Text(allow_null=True)
    max_messages = fields.Count(allow_null=True)
    max_tokens = fields.Count(allow_null=True)
    summarize = fields.Flag()
    history_ttl = fields.Count(
        allow_null=True, max_value=10**10, help_text="In seconds"
    )
    publish = fields.Flag(help_text="True unless given")


class NewAgent(AgentSettings):
    example = {"name": "travel-desk", "instructions": "Help people plan trips."}

    name = fields.Text(required=True)


class AgentChange(AgentSettings):
    example = {"instructions": "Be brief.", "publish": False}

    version = fields.Count(
        help_text="The version that the change builds on; a stale one is a 409"
    )


class VersionQuery(Shape):
    version = fields.Count()


class AgentOut(TypedDict):
    """Also every setting that an agent can be given."""

    name: str
    version: int
    published: bool
    published_version: int | None
    created_at: datetime


def agent_out(version: AgentVersion) -> Json:
    live = version.agent.published
    return {
        "name": version.agent.name,
        "version": version.number,
        "published": live == version,
        "published_version": live.number if live else None,
        "created_at": version.created_at,
        **versions.settings_of(version),
    }


def _settings(call: Call) -> dict[str, Any]:
    """The settings that were given. A null text is stored as empty."""
    given = dict(call.data)
    for name in ("model", "backend", "remember"):
        if name in given and given[name] is None:
            given[name] = ""
    return given


def _show_and_warn(version_pk: int) -> Json:
    version = AgentVersion.objects.select_related("agent__published").get(pk=version_pk)
    for warning in versions.version_warnings(version):
        warn(warning)
    return agent_out(version)


def _current(agent: Agent) -> Json:
    return agent_out(versions.current_version(agent))


class Agents(Endpoint):
    @operation(
        "List agents",
        needs=Permission.READ,
        query=fields.Paged,
        returns=list_of(AgentOut),
    )
    def get(self, call: Call) -> Json:
        return call.page(versions.agents_in(call.actor.project), ["id"], _current)

    @operation(
        "Create an agent",
        needs=Permission.EDIT_AGENTS,
        body=NewAgent,
        returns=AgentOut,
        statuses=[201],
    )
    def post(self, call: Call) -> Json:
        def create() -> Refs:
            return {"version": versions.create_agent(call.actor, **_settings(call)).pk}

        refs = once(call, create)
        return _show_and_warn(refs["version"])


class OneAgent(Endpoint):
    @operation(
        "Get an agent", needs=Permission.READ, query=VersionQuery, returns=AgentOut
    )
    def get(self, call: Call, name: str) -> Json:
        agent = versions.find_agent(call.actor.project, name)
        if "version" in call.query:
            return agent_out(versions.running_version(agent, call.query["version"]))
        return _current(agent)

    @operation(
        "Change an agent",
        needs=Permission.EDIT_AGENTS,
        body=AgentChange,
        returns=AgentOut,
    )
    def patch(self, call: Call, name: str) -> Json:
        agent = versions.find_agent(call.actor.project, name)
        changes = _settings(call)
        if changes.pop("name", name) != name:
            raise Invalid(
                "An agent can't be renamed, because clients call it by name.",
                field="name",
            )
        expected = changes.pop("version", None)
        version = versions.change_agent(
            call.actor, agent, expected_version=expected, **changes
        )
        return _show_and_warn(version.pk)
