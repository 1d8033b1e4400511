"""Finds a record's fields, however its format spells them."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

from memoryhub.transfer.records import Json
from memoryhub.transfer.sources.spool import Spooled

# A list that is too long for memory is kept on disk.
LISTS = (list, Spooled)
SESSION_KEYS = ("session_id", "conversation_id", "thread_id", "chat_id")
USER_KEYS = ("user_id", "customer_id", "user")
TIME_KEYS = ("created_at", "timestamp", "create_time", "time", "date", "sent_at")
# A record with only these keys needs no search for other spellings.
USUAL_KEYS = (
    *"id role content name metadata messages from value text type".split(),
    *"tool_calls tool_call_id".split(),
    *SESSION_KEYS,
    *USER_KEYS,
    *TIME_KEYS,
)
DEEPEST_USER = 3
ROLE_NAMES = {
    "user": "user human customer client visitor enduser requester prompter contact "
    "inbound incoming",
    "assistant": "assistant ai gpt bot chatbot chatgpt model agent claude bard bing "
    "support staff operator outbound outgoing",
    "system": "system",
    "developer": "developer",
    "tool": "tool function observation functionresponse toolresponse toolresult "
    "ipython",
    "call": "functioncall toolcall",
}
ROLES = {name: role for role, names in ROLE_NAMES.items() for name in names.split()}


def plain_name(name: str) -> str:
    """The name without its case, spaces or punctuation."""
    # The usual key needs no pattern, and this is called many times for each message.
    joined = name.replace("_", "")
    if joined.isascii() and joined.isalnum():
        return joined.lower()
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@lru_cache
def _plain_names(names: tuple[str, ...]) -> list[str]:
    return [plain_name(name) for name in names]


@lru_cache
def _no_other_spellings(names: tuple[str, ...]) -> set[str]:
    """Keys that surely aren't other spellings of these names."""
    plain = _plain_names(names)
    return {*names, *(key for key in USUAL_KEYS if plain_name(key) not in plain)}


def pick(record: Json, *names: str) -> Any:
    """The first of these keys that has a value, whatever its case or separators."""
    for name in names:
        if name in record and record[name] not in (None, ""):
            return record[name]
    if _no_other_spellings(names).issuperset(record):
        return None
    spelled = {
        plain_name(key): value
        for key, value in record.items()
        if value not in (None, "")
    }
    for name in _plain_names(names):
        if name in spelled:
            return spelled[name]
    return None


def role_named(name: Any) -> str | None:
    if not isinstance(name, str):
        return None
    if name in ROLES:
        return ROLES[name]
    return ROLES.get(plain_name(name).removesuffix("chunk").removesuffix("message"))


def trimmed_id(value: Any) -> str:
    """An id as text, with no space around it; empty if there is none."""
    if value is None:
        return ""
    # pandas writes a column of whole numbers that has gaps as 7.0.
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # macOS keeps an accent apart from its letter.
    return unicodedata.normalize("NFC", str(value).strip())


def own_user(record: Json) -> Any:
    """The user that the record itself names, as written; None if it names none."""
    named = pick(record, *USER_KEYS)
    if isinstance(named, str | int | float) and trimmed_id(named):
        return named
    return None


def users_in(record: Json, depth: int = DEEPEST_USER) -> list[Any]:
    """The user that the record names, or else those that the objects in it name."""
    named = own_user(record)
    if named is not None:
        return [named]
    found: dict[str, Any] = {}
    for value in record.values():
        if depth and isinstance(value, dict):
            for user in users_in(value, depth - 1):
                found.setdefault(trimmed_id(user), user)
    return list(found.values())
