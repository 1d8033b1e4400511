"""Where a project's text goes, in the words that Settings shows."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from django.conf import settings

from memoryhub.accounts.models import Project
from memoryhub.agents import model_names
from memoryhub.agents.connections import (
    UnconnectedModel,
    choose_model,
    installation_model,
)
from memoryhub.agents.versions import agents_in
from memoryhub.providers.chat.model import ChatModel


@dataclass(frozen=True)
class Destination:
    sender: str
    receiver: str
    # Whether the text leaves the server.
    leaves: bool


def _host(url: str) -> str:
    """The host and port alone, since a URL may hold a password."""
    return urlsplit(url).netloc.rpartition("@")[2]


def describe(model: ChatModel | None) -> str:
    if model is None:
        return "The built-in responder, which sends nothing."
    if isinstance(model, UnconnectedModel):
        return f"Nowhere: replies are refused. {model.reason}"
    return f"{model.name} at {_host(model.base_url)}"


def _through(sender: str, model: ChatModel | None) -> Destination:
    leaves = model is not None and not isinstance(model, UnconnectedModel)
    return Destination(sender, describe(model), leaves)


def without_a_default() -> str:
    """What serves the agents that name no model, once no connection is the default."""
    return describe(installation_model())


def destinations(project: Project) -> list[Destination]:
    """Every way in which this project's text can reach a model."""
    found = [_through("Agents that name no model", choose_model(project.pk))]
    published = agents_in(project).filter(published__model__gt="").order_by("name")
    for agent_name, model_name in published.values_list("name", "published__model"):
        model = choose_model(project.pk, model_name)
        found.append(_through(f"The agent {agent_name}", model))
    if project.connections.exists():
        sender = "A draft or a request that names a connection"
        found.append(Destination(sender, "That connection's address", leaves=True))
    if model_names.server_has_address():
        sender = "A version that names a model which was never a connection"
        receiver = f"{_host(settings.OPENAI_BASE_URL)}, from the server's settings"
        found.append(Destination(sender, receiver, leaves=True))
    if settings.MEMORYHUB_EMBEDDING_URL:
        sender = "Messages, memories and queries, for search by meaning"
        receiver = _host(settings.MEMORYHUB_EMBEDDING_URL)
        found.append(Destination(sender, receiver, leaves=True))
    return found
