"""Model connections, and the choice of model for an agent."""

from dataclasses import dataclass
from typing import Any, NoReturn
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import Project
from memoryhub.agents import model_names
from memoryhub.agents.model_names import BUILTIN
from memoryhub.agents.models import AgentVersion, ModelConnection
from memoryhub.audit import log as audit
from memoryhub.core.crypto import decrypt, encrypt
from memoryhub.core.errors import Conflict, Invalid, ModelFailure, NotFound
from memoryhub.providers.chat import failures
from memoryhub.providers.chat.connect import model_at
from memoryhub.providers.chat.model import ChatModel
from memoryhub.providers.chat.quirks import INSTALLATION, StoredQuirks

BUILTIN_LABEL = "Built-in responder, no language model"
KEY_STAYS = "The saved key is never sent to a new address. Enter the key again."
NO_LIST = "That address gave no list of models. Check it, or type the model's name."


class NotConnected(ModelFailure):
    status = 409
    code = model_names.NOT_CONNECTED


@dataclass(frozen=True)
class UnconnectedModel(ChatModel):
    """Stands in for a model that has no address. Every call is refused."""

    reason: str = ""

    @classmethod
    def named(cls, name: str, reason: str) -> "UnconnectedModel":
        return cls(name, base_url="", api_key="", is_capable=False, reason=reason)

    def complete(self, messages: Any, /, **options: Any) -> NoReturn:
        raise NotConnected(self.reason, field="model")

    def stream(self, messages: Any, /, **options: Any) -> NoReturn:
        raise NotConnected(self.reason, field="model")


def chat_model(connection: ModelConnection) -> ChatModel:
    return model_at(
        connection.base_url,
        connection.model,
        decrypt(connection.encrypted_key),
        connection=connection.name,
        quirks=StoredQuirks(connection.pk),
    )


def _at_the_servers_address(name: str) -> ChatModel:
    return model_at(
        settings.OPENAI_BASE_URL,
        name,
        settings.OPENAI_API_KEY,
        is_capable=not settings.MEMORYHUB_MODEL_IS_LOCAL,
        quirks=StoredQuirks(INSTALLATION),
    )


def installation_model() -> ChatModel | None:
    """MEMORYHUB_MODEL, which serves projects that have no default connection."""
    name = settings.MEMORYHUB_MODEL
    if name in ("", BUILTIN):
        return None
    if not model_names.server_has_address():
        return UnconnectedModel.named(name, model_names.NO_ADDRESS.format(name=name))
    return _at_the_servers_address(name)


def choose_model(project_pk: int, name: str = "") -> ChatModel | None:
    """The model of that name, or the project's default. None is the built-in responder.

    A name that is no connection's goes to OPENAI_BASE_URL, if `model_names` allows it.
    """
    if name == BUILTIN:
        return None
    saved = ModelConnection.objects.filter(project_id=project_pk)
    if not name:
        default = saved.filter(is_default=True).first()
        if default is None:
            return installation_model()
        return chat_model(default)
    connection = saved.filter(name=name).first()
    if connection:
        return chat_model(connection)
    reason = model_names.why_unusable(project_pk, name)
    if reason:
        return UnconnectedModel.named(name, reason)
    return _at_the_servers_address(name)


def model_for(version: AgentVersion) -> ChatModel | None:
    """The agent's model, if it can be trusted with background work."""
    model = choose_model(version.agent.project_id, version.model)
    if model is None or not model.is_capable:
        return None
    return model


def model_choices(project: Project, current: str = "") -> list[tuple[str, str]]:
    """The models that an agent can be given, and the `current` one in any case."""
    default = choose_model(project.pk)
    default_name = default.name if default else "no language model"
    choices = {"": f"Default ({default_name})", BUILTIN: BUILTIN_LABEL}
    for name in project.connections.values_list("name", flat=True):
        choices[name] = name
    for name in (settings.MEMORYHUB_MODEL, current):
        if name in choices:
            continue
        if not model_names.why_unusable(project.pk, name):
            choices[name] = name
        elif name == current:
            choices[name] = f"{name} (not connected)"
    return list(choices.items())


def _is_usable_address(base_url: str) -> bool:
    try:
        parts = urlsplit(base_url)
        port = parts.port
    except ValueError:
        return False
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return False
    return port != 0 and not parts.username


def _check_address(base_url: str) -> str:
    """Refuses an unusable address, and returns any other as it is stored."""
    if not _is_usable_address(base_url):
        raise Invalid(
            "The address must be an http:// or https:// URL with no password in it.",
            field="base_url",
        )
    # People paste the full endpoint from a provider's examples.
    return base_url.rstrip("/").removesuffix("/chat/completions")


def _check_key(api_key: str) -> None:
    if not api_key.isascii() or not api_key.isprintable():
        raise Invalid(
            "The API key holds characters that no key has. Copy it again.",
            field="api_key",
        )


def _locked(actor: Actor, connection: ModelConnection) -> ModelConnection:
    """Locks the connection, and reads it again.

    Publishing takes this lock too, so no version is published while its model is being
    removed.
    """
    rows = actor.project.connections.select_for_update()
    current = rows.filter(pk=connection.pk).first()
    if current is None:
        raise NotFound("This model has been removed in the meantime.")
    return current


def _give_up_name(connection: ModelConnection) -> None:
    """Retires the connection's name. Refuses if a published version uses it."""
    agents = connection.project.agents.filter(published__model=connection.name)
    agent = agents.first()
    if agent:
        raise Conflict(
            f"The agent {agent.name} uses this model. Give it another one first.",
            field="name",
        )
    model_names.retire(connection.project_id, connection.name)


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
    """Adds or changes a connection. An empty `api_key` keeps the saved key."""
    actor.require(Permission.ADMINISTER)
    base_url = _check_address(base_url)
    _check_key(api_key)
    model_names.settle_unrecorded(actor.project.pk)
    if connection is None:
        connection = ModelConnection(project=actor.project)
    else:
        connection = _locked(actor, connection)
        if connection.name != name:
            _give_up_name(connection)
    others = actor.project.connections.exclude(pk=connection.pk)
    if name == BUILTIN or others.filter(name=name).exists():
        raise Conflict("That name is taken. Choose another.", field="name")
    if api_key:
        connection.encrypted_key = encrypt(api_key)
    elif connection.encrypted_key and connection.base_url != base_url:
        raise Invalid(KEY_STAYS, field="api_key")
    if is_default:
        others.update(is_default=False)
    connection.name = name
    connection.base_url = base_url
    connection.model = model
    connection.is_default = is_default
    connection.save()
    StoredQuirks(connection.pk).forget()
    model_names.versions_naming(actor.project.pk, name).update(names_connection=True)
    audit.record(actor, "model.save", f"model:{connection.pk}")
    return connection


@transaction.atomic
def delete_connection(actor: Actor, connection: ModelConnection) -> None:
    actor.require(Permission.ADMINISTER)
    model_names.settle_unrecorded(actor.project.pk)
    connection = _locked(actor, connection)
    _give_up_name(connection)
    audit.record(actor, "model.delete", f"model:{connection.pk}")
    StoredQuirks(connection.pk).forget()
    connection.delete()


def listed_models(
    actor: Actor, connection: ModelConnection | None, *, base_url: str, api_key: str
) -> list[str]:
    """The models at an address that isn't saved yet. An empty key is the saved one."""
    actor.require(Permission.ADMINISTER)
    base_url = _check_address(base_url)
    _check_key(api_key)
    if not api_key and connection and connection.encrypted_key:
        if connection.base_url != base_url:
            raise Invalid(KEY_STAYS, field="api_key")
        api_key = decrypt(connection.encrypted_key)
    try:
        return model_at(base_url, "", api_key).names_at_server()
    except ModelFailure as failure:
        if failure.code in (failures.NOT_FOUND, failures.OTHER_ERROR):
            raise Invalid(NO_LIST, field="base_url") from failure
        raise
