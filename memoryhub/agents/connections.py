"""Model connections, and the choice of model for an agent."""

from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import Project
from memoryhub.agents.models import AgentVersion, ModelConnection
from memoryhub.audit import log as audit
from memoryhub.core.crypto import decrypt, encrypt
from memoryhub.core.errors import Conflict, Invalid
from memoryhub.providers.chat import ChatModel

BUILTIN = "builtin"
BUILTIN_LABEL = "Built-in responder, no language model"


def choose_model(project_pk: int, name: str = "") -> ChatModel | None:
    """None is the built-in responder. A name that no connection has goes to OPENAI_BASE_URL."""
    if name == BUILTIN:
        return None
    saved = ModelConnection.objects.filter(project_id=project_pk)
    if connection := (
        saved.filter(name=name) if name else saved.filter(is_default=True)
    ).first():
        return chat_model(connection)
    name = name or settings.MEMORYHUB_MODEL
    if name in ("", BUILTIN):
        return None
    return ChatModel(
        name,
        settings.OPENAI_BASE_URL,
        settings.OPENAI_API_KEY,
        not settings.MEMORYHUB_MODEL_IS_LOCAL,
    )


def model_choices(project: Project, current: str = "") -> list[tuple[str, str]]:
    default = choose_model(project.pk)
    choices = {
        "": f"Default ({default.name if default else 'no language model'})",
        BUILTIN: BUILTIN_LABEL,
    }
    for name in filter(
        None,
        [
            *project.connections.values_list("name", flat=True),
            settings.MEMORYHUB_MODEL,
            current,
        ],
    ):
        choices.setdefault(name, name)
    return list(choices.items())


def model_for(version: AgentVersion) -> ChatModel | None:
    """The agent's model, if it can be trusted with background work."""
    model = choose_model(version.agent.project_id, version.model)
    return model if model and model.is_capable else None


def chat_model(connection: ModelConnection) -> ChatModel:
    return ChatModel(
        connection.model, connection.base_url, decrypt(connection.encrypted_key)
    )


def _check_address(base_url: str) -> str:
    try:
        parts = urlsplit(base_url)
        usable = (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and not parts.username
        )
    except ValueError:
        usable = False
    if not usable:
        raise Invalid(
            "The address must be an http:// or https:// URL with no password in it.",
            field="base_url",
        )
    # People paste the full endpoint from a provider's examples.
    return base_url.rstrip("/").removesuffix("/chat/completions")


@transaction.atomic
def save_connection(
    actor: Actor,
    connection: ModelConnection | None = None,
    *,
    name: str,
    base_url: str,
    model: str,
    api_key: str = "",
    is_default: bool = False,
) -> ModelConnection:
    """An empty `api_key` keeps the saved key, but never for a new address."""
    actor.require(Permission.ADMINISTER)
    base_url = _check_address(base_url)
    if not api_key.isascii() or not api_key.isprintable():
        raise Invalid(
            "The API key holds characters that no key has. Copy it again.",
            field="api_key",
        )
    if connection and connection.name != name:
        _refuse_if_used(connection)
    connection = connection or ModelConnection(project=actor.project)
    others = actor.project.connections.exclude(pk=connection.pk)
    if name == BUILTIN or others.filter(name=name).exists():
        raise Conflict("That name is taken. Choose another.", field="name")
    if api_key:
        connection.encrypted_key = encrypt(api_key)
    elif connection.encrypted_key and connection.base_url != base_url:
        raise Invalid(
            "The saved key is never sent to a new address. Enter the key again.",
            field="api_key",
        )
    if is_default:
        others.update(is_default=False)
    connection.name, connection.base_url, connection.model = name, base_url, model
    connection.is_default = is_default
    connection.save()
    audit.record(actor, "model.save", f"model:{connection.pk}")
    return connection


def _refuse_if_used(connection: ModelConnection) -> None:
    # Without the connection, the agent's prompts would go to OPENAI_BASE_URL under this name.
    if agent := connection.project.agents.filter(
        published__model=connection.name
    ).first():
        raise Conflict(
            f"The agent {agent.name} uses this model. Give it another one first.",
            field="name",
        )


@transaction.atomic
def delete_connection(actor: Actor, connection: ModelConnection) -> None:
    actor.require(Permission.ADMINISTER)
    _refuse_if_used(connection)
    audit.record(actor, "model.delete", f"model:{connection.pk}")
    actor.project.connections.filter(pk=connection.pk).delete()


def try_connection(actor: Actor, connection: ModelConnection) -> str:
    actor.require(Permission.ADMINISTER)
    return (
        chat_model(connection)
        .complete([{"role": "user", "content": "Reply with the word OK."}])
        .text
    )
