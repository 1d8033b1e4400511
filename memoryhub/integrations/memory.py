"""One conversation's history, for a program that calls its own model."""

import json
import os
from datetime import date
from pathlib import Path
from types import MethodType
from typing import Any
from urllib.parse import quote

from memoryhub.core.errors import Invalid
from memoryhub.core.ids import new_id
from memoryhub.integrations import runtime
from memoryhub.integrations.values import Conversation, Json, SearchResult

Message = dict[str, Any]
SAVED_SETTINGS = ("max_messages", "max_tokens", "summarize", "system_prompt")
FILE_FORMAT = {"format": "memoryhub-memory", "version": 1}
NOT_GIVEN: Any = object()


class _OnClassOrInstance:
    """Decorates a method whose `self` is the class when it is called on the class."""

    def __init__(self, function: Any) -> None:
        self._function = function
        self.__doc__ = function.__doc__

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return MethodType(self._function, owner)
        return MethodType(self._function, instance)


def _check_limit(name: str, limit: int | None) -> None:
    if limit is not None and (not isinstance(limit, int) or limit < 1):
        raise Invalid(f"{name} must be a whole number, 1 or more, or None.", field=name)


class Memory:
    """Stores a whole transcript. The limits decide how much `messages` gives back."""

    def __init__(
        self,
        max_messages: int | None = None,
        max_tokens: int | None = None,
        summarize: bool = False,
        system_prompt: str | None = None,
        backend: Any = None,
        session_id: str | None = None,
        *,
        user_id: str | None = None,
    ) -> None:
        _check_limit("max_messages", max_messages)
        _check_limit("max_tokens", max_tokens)
        if session_id is None:
            session_id = new_id("ses")
        self.max_messages = max_messages
        self.max_tokens = max_tokens
        self.summarize = summarize
        self.system_prompt = system_prompt
        self.backend = backend
        self.session_id = session_id
        self.user_id = user_id

    def add(self, role: str | Message, content: Any = NOT_GIVEN, **fields: Any) -> None:
        """Adds a message: `add("user", "Hello")`, or a whole chat message as a dict.

        Text alone, as in `add("Hello")`, is the user's. A message may be LangChain's.
        """
        message: Message
        if isinstance(role, dict):
            message = role
        elif hasattr(role, "model_dump"):
            message = role.model_dump(mode="json")
        elif content is not NOT_GIVEN:
            message = {"role": role, "content": content}
        elif fields.get("tool_calls"):
            message = {"role": role, "content": None}
        else:
            message = {"role": "user", "content": role}
        _add_messages(self, [message | fields])

    @property
    def messages(self) -> list[Message]:
        return self.get_messages()

    @runtime.with_django
    def get_messages(
        self,
        max_messages: int | None = None,
        max_tokens: int | None = None,
        *,
        include_system: bool = True,
    ) -> list[Message]:
        """Returns the system prompt, any summary and the window, for a chat API."""
        from memoryhub.integrations.operations import messages

        return messages.read_history(
            conversation_of(self), max_messages, max_tokens, include_system
        )

    @runtime.with_django
    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        since: date | str | None = None,
        until: date | str | None = None,
        metadata: Json | None = None,
    ) -> list[SearchResult]:
        """Searches the messages since the last `clear`, also outside the window.

        The filters are those of `POST /search`, and a time may be a `datetime`.
        """
        from memoryhub.integrations.operations import messages

        return messages.search_conversation(
            conversation_of(self),
            query,
            limit,
            since=since,
            until=until,
            metadata=metadata,
        )

    @runtime.with_django
    def clear(self) -> None:
        """Starts the history afresh. The transcript and learned facts stay."""
        from memoryhub.integrations.operations import messages

        messages.clear_history(conversation_of(self))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the settings, and the messages since the last `clear`, as JSON."""
        document = {
            **FILE_FORMAT,
            "settings": {name: getattr(self, name) for name in SAVED_SETTINGS},
            "messages": _since_cleared(self),
        }
        text = json.dumps(document, ensure_ascii=False, indent=1)
        Path(path).write_text(text, encoding="utf-8")

    @_OnClassOrInstance
    def load(self: Any, path: str | os.PathLike[str]) -> "Memory":
        """Replaces the history with a file's. On the class, makes a new memory."""
        messages, settings = _read_file(path)
        if isinstance(self, type):
            memory = self()
        else:
            memory = self
        for name in SAVED_SETTINGS:
            setattr(memory, name, getattr(memory, name) or settings.get(name))
        _add_messages(memory, messages, replace=True)
        return memory


class SQLiteSession(Memory):
    """A memory in a database file of its own, which goes on where it stopped."""

    def __init__(
        self, path: str | os.PathLike[str], session_id: str = "default", **settings: Any
    ) -> None:
        super().__init__(session_id=session_id, **settings)
        self.path = Path(path).expanduser().resolve()
        runtime.open_database(self.path)


class RedisSession(Memory):
    """A memory whose window is kept in Redis. The transcript is in the database."""

    def __init__(
        self,
        host: str | None = None,
        port: int | None = None,
        session_id: str = "default",
        *,
        db: int = 0,
        password: str | None = None,
        **settings: Any,
    ) -> None:
        login = ""
        if password:
            login = f":{quote(password, safe='')}@"
        if host or port or db or password:
            backend = f"redis://{login}{host or 'localhost'}:{port or 6379}/{db}"
        else:
            backend = "redis"
        super().__init__(session_id=session_id, backend=backend, **settings)


def conversation_of(memory: Memory) -> Conversation:
    return Conversation(
        session_id=memory.session_id,
        user_id=memory.user_id,
        backend=memory.backend,
        system_prompt=memory.system_prompt,
        max_messages=memory.max_messages,
        max_tokens=memory.max_tokens,
        summarize=memory.summarize,
    )


@runtime.with_django
def _add_messages(memory: Memory, added: list[Any], *, replace: bool = False) -> None:
    from memoryhub.integrations.operations import messages

    messages.add_messages(conversation_of(memory), added, replace=replace)


@runtime.with_django
def _since_cleared(memory: Memory) -> list[Message]:
    from memoryhub.integrations.operations import messages

    return messages.since_cleared(conversation_of(memory))


def _read_file(path: str | os.PathLike[str]) -> tuple[list[Any], Json]:
    """Returns the messages and the settings that a file holds."""
    try:
        document = json.loads(Path(path).read_bytes())
        if isinstance(document, list):
            return document, {}
        return list(document["messages"]), dict(document.get("settings", {}))
    except (ValueError, KeyError, TypeError) as error:
        raise Invalid(
            f"{path} is not a saved memory, nor a JSON list of messages."
        ) from error
