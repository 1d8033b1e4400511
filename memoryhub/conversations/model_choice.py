"""The model that one turn was given to, in place of the agent's published one.

The choice is kept on the user's message, so that the work that follows in the
background, extraction and summaries, sends the text to no other model.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.conf import settings

from memoryhub.agents.connections import chat_model, choose_model, model_for
from memoryhub.agents.model_names import BUILTIN
from memoryhub.agents.models import AgentVersion, ModelConnection
from memoryhub.conversations.models import Message
from memoryhub.core.crypto import keyed_digest
from memoryhub.providers.chat.model import ChatModel

# The models that the current turn has looked up already, by agent version.
ByVersion = dict[int, ChatModel | None]
_looked_up: ContextVar[ByVersion] = ContextVar("looked_up")


def _server_digest(base_url: str) -> str:
    # An address may hold a password, and messages are exported.
    return keyed_digest("model-server", base_url)


def choice_of(model: ChatModel | None) -> dict[str, str]:
    """The value of `Message.chosen_model`. None is the built-in responder."""
    if model is None:
        return {"model": BUILTIN, "server": ""}
    return {"model": model.name, "server": _server_digest(model.base_url)}


def _find(project_pk: int, choice: dict[str, str]) -> ChatModel | None:
    """The chosen model, as long as its server is still one of the project's."""
    name = choice.get("model", "")
    server = choice.get("server")
    at_server = [
        connection
        for connection in ModelConnection.objects.filter(project=project_pk)
        if _server_digest(connection.base_url) == server
    ]
    for connection in at_server:
        if connection.model == name:
            return chat_model(connection)
    if _server_digest(settings.OPENAI_BASE_URL) == server:
        model = choose_model(project_pk, name)
        if model and model.base_url == settings.OPENAI_BASE_URL:
            return model
    if at_server:
        return chat_model(at_server[0]).serving(name)
    return None


@contextmanager
def reusing(models: ByVersion) -> Iterator[None]:
    """Spares `background_model`, within the block, from looking these up again."""
    token = _looked_up.set(models)
    try:
        yield
    finally:
        _looked_up.reset(token)


def background_model(message: Message, version: AgentVersion) -> ChatModel | None:
    """The model that may read this message later: its turn's, or else the agent's."""
    looked_up = _looked_up.get({})
    if message.chosen_model:
        model = _find(version.agent.project_id, message.chosen_model)
    elif version.pk in looked_up:
        model = looked_up[version.pk]
    else:
        model = model_for(version)
    if model is None or not model.is_capable:
        return None
    return model
