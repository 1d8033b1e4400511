"""Keeps the search index in step with messages. Vectors follow later."""

import json
import re
from collections.abc import Iterable, Sequence
from enum import IntFlag
from typing import NamedTuple

from memoryhub.accounts.locks import LockedUser
from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Message, Passage
from memoryhub.core.database import batches
from memoryhub.core.ids import new_epoch
from memoryhub.core.prepared import update_row
from memoryhub.language.registry import current_language
from memoryhub.language.words import term_code
from memoryhub.text.sentences import passage_spans
from memoryhub.text.terms import encode_terms, index_terms

# A trailing note in brackets, such as an attachment's caption, doesn't end the question.
FINAL_QUESTION = re.compile(r"[?？]\s*(?:\[[^\[\]]*\]\s*)?$")
# A capital inside a sentence, unless it addresses someone, as in "Thanks, Ann" or "Hey Ann".
NAME = re.compile(r"\b[a-z]+ [\"“]?[A-Z][a-z]")


class Trait(IntFlag):
    ASKS = 1
    ENDS_ASKING = 2
    TELLS_TIME = 4
    FIRST_PERSON = 8
    NAMES = 16


def searchable_text(message: Message) -> str:
    calls = [call.get("function") or call for call in message.tool_calls]
    values = [
        value
        for call in calls
        for value in (call.values() if isinstance(call, dict) else [call])
    ]
    shown = [
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for value in values
    ]
    return "\n".join(filter(None, [message.text, *shown]))


def _traits(text: str) -> int:
    found = {
        Trait.ASKS: "?" in text or "？" in text,
        Trait.ENDS_ASKING: FINAL_QUESTION.search(text),
        Trait.TELLS_TIME: current_language().dates.tells_time(text),
        Trait.FIRST_PERSON: current_language().search.is_first_person(text),
        Trait.NAMES: NAME.search(text),
    }
    return sum(trait for trait, is_there in found.items() if is_there)


class Stretch(NamedTuple):
    start: int
    end: int
    terms: str
    traits: int


def _stretches(message: Message) -> list[Stretch]:
    """The message's passages. They are kept on it, for as long as its text stands."""
    text = searchable_text(message)
    analysed_text, stretches = vars(message).get("_analysis", ("", []))
    if text != analysed_text and text.strip():
        stretches = [
            Stretch(
                start,
                end,
                encode_terms(index_terms(text[start:end])),
                _traits(text[start:end]),
            )
            for start, end in passage_spans(text)
        ]
        vars(message)["_analysis"] = text, stretches
    return stretches if text.strip() else []


def analyse_early(messages: Iterable[Message]) -> None:
    """Does the slow part of `index`, so that a caller can do it before it locks."""
    for message in messages:
        _stretches(message)


def next_stamp(user: LockedUser) -> int:
    """The lock is what makes stamps commit in order."""
    user.index_stamp += 1
    update_row(user, "index_stamp")
    return user.index_stamp


def forget_cached(user_pk: int | None) -> None:
    """Makes every process reload this user's index, after passages were removed."""
    if user_pk is not None:
        EndUser.objects.filter(pk=user_pk).update(index_epoch=new_epoch())


def index(owner: LockedUser | None, messages: Iterable[Message]) -> None:
    """Adds the passages of messages that belong to this user, or to none."""
    stamp = next_stamp(owner) if owner else 0
    rows = []
    for message in messages:
        # What our own responder and tools say only repeats what is stored elsewhere.
        is_echo = message.origin in (Message.Origin.BUILTIN, Message.Origin.MEMORY_TOOL)
        user = None if is_echo or message.replaced else owner
        is_spoken = message.role in ("user", "assistant") and bool(message.text)
        version = message.agent_version
        speaker = next(map(term_code, index_terms(message.speaker)), 0)
        rows += [
            Passage(
                message=message,
                user=user,
                private_to=version.agent_id if version.private_memory else None,
                speaker=speaker,
                stamp=stamp,
                embedding_model="" if user and is_spoken else None,
                **stretch._asdict(),
            )
            for stretch in _stretches(message)
        ]
    Passage.insert(rows)


def reindex(owner: LockedUser | None, messages: Sequence[Message]) -> None:
    """After messages were changed or removed. `messages` are those that remain."""
    for batch in batches(messages):
        Passage.objects.filter(message__in=batch).delete()
        index(owner, batch)
    forget_cached(owner.pk if owner else None)
