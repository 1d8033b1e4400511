"""One conversation's history, for a program that calls its own model."""

import json
import os
from pathlib import Path
from types import MethodType
from typing import Any
from urllib.parse import quote

from memoryhub.core.errors import Invalid
from memoryhub.core.ids import new_id
from memoryhub.integrations import runtime
from memoryhub.integrations.vector_memory import SearchResult

Message = dict[str, Any]
SETTINGS = ("max_messages", "max_tokens", "summarize", "system_prompt")
FILE_FORMAT = {"format": "memoryhub-memory", "version": 1}
NOT_GIVEN: Any = object()


class _OnClassOrInstance:
    def __init__(self, function: Any) -> None:
        self._function, self.__doc__ = function, function.__doc__

    def __get__(self, instance: Any, owner: type) -> Any:
        return MethodType(self._function, owner if instance is None else instance)


class Memory:
    """The whole transcript is stored. The limits decide how much of it `messages` gives back."""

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
        for name, limit in (("max_messages", max_messages), ("max_tokens", max_tokens)):
            if limit is not None and (not isinstance(limit, int) or limit < 1):
                raise Invalid(
                    f"{name} must be a whole number, 1 or more, or None.", field=name
                )
        self.max_messages, self.max_tokens, self.summarize = (
            max_messages,
            max_tokens,
            summarize,
        )
        self.system_prompt, self.backend, self.user_id = system_prompt, backend, user_id
        self.session_id = new_id("ses") if session_id is None else session_id

    def add(self, role: str | Message, content: Any = NOT_GIVEN, **fields: Any) -> None:
        """`add("user", "Hello")`, or a whole chat message as a dict. Text alone is the user's."""
        if isinstance(role, dict):
            message = role | fields
        elif content is NOT_GIVEN and not fields.get("tool_calls"):
            message = {"role": "user", "content": role, **fields}
        else:
            message = {
                "role": role,
                "content": None if content is NOT_GIVEN else content,
                **fields,
            }
        runtime.call("add_messages", self, [message])

    @property
    def messages(self) -> list[Message]:
        return self.get_messages()

    def get_messages(
        self,
        max_messages: int | None = None,
        max_tokens: int | None = None,
        *,
        include_system: bool = True,
    ) -> list[Message]:
        """Ready for a chat API: the system prompt, the summary if there is one, then the window."""
        return runtime.call(
            "read_history", self, max_messages, max_tokens, include_system
        )

    def search(self, query: str, limit: int = 10) -> list[SearchResult]:
        """This conversation's messages since it was last cleared, also those outside the window."""
        return runtime.call("search_conversation", self, query, limit)

    def clear(self) -> None:
        """The history starts afresh. The transcript stays, for audit, and so do learned facts."""
        runtime.call("clear_history", self)

    def save(self, path: str | os.PathLike[str]) -> None:
        settings = {name: getattr(self, name) for name in SETTINGS}
        document = {
            **FILE_FORMAT,
            "settings": settings,
            "messages": runtime.call("since_cleared", self),
        }
        Path(path).write_text(
            json.dumps(document, ensure_ascii=False, indent=1), encoding="utf-8"
        )

    @_OnClassOrInstance
    def load(self: Any, path: str | os.PathLike[str]) -> "Memory":
        """On a memory, replaces its history with the file's. On the class, makes a new one from the file."""
        try:
            document = json.loads(Path(path).read_bytes())
            document = (
                {"messages": document} if isinstance(document, list) else document
            )
            messages, settings = (
                list(document["messages"]),
                dict(document.get("settings", {})),
            )
        except (ValueError, KeyError, TypeError) as error:
            raise Invalid(
                f"{path} is not a saved memory, nor a JSON list of messages."
            ) from error
        memory = self() if isinstance(self, type) else self
        for name in SETTINGS:
            setattr(memory, name, getattr(memory, name) or settings.get(name))
        runtime.call("add_messages", memory, messages, replace=True)
        return memory


class SQLiteSession(Memory):
    """A memory in a database file of its own. Opened again, it goes on where it stopped."""

    def __init__(
        self, path: str | os.PathLike[str], session_id: str = "default", **settings: Any
    ) -> None:
        super().__init__(session_id=session_id, **settings)
        self.path = Path(path).expanduser().resolve()
        runtime.call("open_database", database=self.path)


class RedisSession(Memory):
    """A memory whose window is kept in Redis. The transcript is in the database, as always."""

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
        login = f":{quote(password, safe='')}@" if password else ""
        address = f"redis://{login}{host or 'localhost'}:{port or 6379}/{db}"
        super().__init__(
            session_id=session_id,
            backend=address if host or port or db or password else "redis",
            **settings,
        )
