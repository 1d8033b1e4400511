"""History backends by their configured names."""

from typing import Any

from django.conf import settings

from memoryhub.core.errors import Invalid
from memoryhub.stores import plugins
from memoryhub.stores.contracts import HistoryBackend

BACKEND_METHODS = ("get", "set", "delete", "list")


class NamedBackend(HistoryBackend):
    """The backend that has this name in the settings.

    It calls built-in classes and users' own alike, whether or not they are `async`.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.path = settings.AGENT_MEMORY_BACKENDS[name]
        found = plugins.load_class(
            self.path,
            setting="AGENT_MEMORY_BACKEND",
            methods=BACKEND_METHODS,
        )
        self.volatile = bool(getattr(found, "volatile", False))

    def get(self, key: str) -> Any:
        return plugins.call(plugins.instance(self.path).get, key)

    def set(self, key: str, messages: Any) -> None:
        plugins.call(plugins.instance(self.path).set, key, messages)

    def delete(self, key: str) -> None:
        plugins.call(plugins.instance(self.path).delete, key)

    def list(self, prefix: str) -> Any:
        return sorted(plugins.call(plugins.instance(self.path).list, prefix))

    def expire(self, key: str, seconds: int) -> None:
        # A backend needn't have this method.
        expire = getattr(plugins.instance(self.path), "expire", None)
        if expire:
            plugins.call(expire, key, seconds)


def backend_names() -> list[str]:
    return list(settings.AGENT_MEMORY_BACKENDS)


def backend_choices() -> list[tuple[str, str]]:
    choices = [("", f"Default ({settings.AGENT_MEMORY_BACKEND})")]
    for name in backend_names():
        choices.append((name, name))
    return choices


def check_backend_name(name: str) -> str:
    if name and name not in backend_names():
        raise Invalid(
            f"backend must be one of: {', '.join(backend_names())}.", field="backend"
        )
    return name


def choose_backend(*preferences: str) -> NamedBackend:
    """The first preference that is configured, or the default."""
    for name in preferences:
        if name in settings.AGENT_MEMORY_BACKENDS:
            return NamedBackend(name)
    return NamedBackend(settings.AGENT_MEMORY_BACKEND)


def history_key(project_name: str, session_id: str) -> str:
    return f"{settings.AGENT_MEMORY_KEY_PREFIX}{project_name}:{session_id}"
