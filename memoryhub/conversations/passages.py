"""Keeps the search index in step with messages. Vectors follow later."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from memoryhub.accounts.locks import LockedUser
from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Message, Passage
from memoryhub.conversations.stretches import Glossary, Stretch, stretches_of
from memoryhub.core.database import batches
from memoryhub.core.ids import new_epoch
from memoryhub.core.inserting import new_row
from memoryhub.core.querying.prepared import update_row, update_rows
from memoryhub.language.words import term_code
from memoryhub.text.terms import index_terms

# What our own responder and tools say only repeats what is stored elsewhere.
ECHOES = (Message.Origin.BUILTIN, Message.Origin.MEMORY_TOOL)


def _values_of_call(call: dict[str, Any]) -> list[Any]:
    function = call.get("function") or call.get("custom") or call
    if isinstance(function, dict):
        return list(function.values())
    return [function]


def searchable_text(message: Message) -> str:
    """The message's text, then the names and arguments of the tools that it calls."""
    return text_with_calls(message.spoken, message.tool_calls)


def text_with_calls(text: str, calls: list[dict[str, Any]]) -> str:
    if not calls:
        return text
    lines = [text]
    for call in calls:
        for value in _values_of_call(call):
            if isinstance(value, str):
                lines.append(value)
            else:
                lines.append(json.dumps(value, ensure_ascii=False))
    return "\n".join(line for line in lines if line)


def _stretches(message: Message, glossary: Glossary | None = None) -> list[Stretch]:
    """Analyses the message's text. The result is kept on it until the text changes."""
    text = searchable_text(message)
    if not text.strip():
        return []
    analysed_text, stretches = vars(message).get("_analysis", ("", []))
    if text == analysed_text:
        return stretches
    stretches = stretches_of(text, glossary)
    vars(message)["_analysis"] = (text, stretches)
    return stretches


def analyse_early(
    messages: Iterable[Message], glossary: Glossary | None = None
) -> None:
    """Does the slow part of `index`, so that a caller can do it before it locks."""
    for message in messages:
        _stretches(message, glossary)


def next_stamp(user: LockedUser) -> int:
    """Advances the user's index stamp. The lock makes stamps commit in order."""
    user.index_stamp += 1
    update_row(user, "index_stamp")
    return user.index_stamp


def forget_cached(user_pk: int | None) -> None:
    """Makes every process reload this user's index, after passages were removed."""
    if user_pk is not None:
        EndUser.objects.filter(pk=user_pk).update(index_epoch=new_epoch())


def _speaker_code(message: Message) -> int:
    """The code of the first word of the speaker's name, or 0."""
    if not message.speaker:
        return 0
    terms = index_terms(message.speaker)
    return term_code(terms[0]) if terms else 0


def _passages_of(
    message: Message, owner: LockedUser | None, stamp: int
) -> list[Passage]:
    # A passage without a user is found by staff, but never recalled.
    user = None if message.origin in ECHOES or message.replaced else owner
    is_spoken = message.role in ("user", "assistant") and bool(message.spoken)
    # An empty name means that it waits for a vector, and None that it gets none.
    embedding_model = "" if user and is_spoken else None
    version = message.agent_version
    private_to = version.agent_id if version.private_memory else None
    speaker = _speaker_code(message)
    return [
        new_row(
            Passage,
            message_id=message.id,
            user_id=user.id if user else None,
            private_to=private_to,
            speaker=speaker,
            stamp=stamp,
            embedding_model=embedding_model,
            start=start,
            end=end,
            terms=terms,
            traits=traits,
        )
        for start, end, terms, traits in _stretches(message)
    ]


def index_all(by_owner: Mapping[LockedUser | None, Iterable[Message]]) -> None:
    """Indexes the messages of several users, and those that belong to none."""
    users = [owner for owner in by_owner if owner]
    for user in users:
        user.index_stamp += 1
    update_rows(users, "index_stamp")
    rows = []
    for owner, messages in by_owner.items():
        stamp = owner.index_stamp if owner else 0
        for message in messages:
            rows += _passages_of(message, owner, stamp)
    Passage.insert(rows)


def index(owner: LockedUser | None, messages: Iterable[Message]) -> None:
    index_all({owner: messages})


def reindex(owner: LockedUser | None, messages: Sequence[Message]) -> None:
    """Indexes again after an edit or a removal. `messages` are those that remain."""
    for batch in batches(messages):
        Passage.objects.filter(message__in=batch).delete()
        index(owner, batch)
    forget_cached(owner.pk if owner else None)
