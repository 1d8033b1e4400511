"""Keeps the search index in step with messages. Vectors follow later."""

import json
import re
from collections.abc import Iterable, Sequence
from enum import IntFlag
from typing import Any, NamedTuple

from memoryhub.accounts.locks import LockedUser
from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Message, Passage
from memoryhub.core.database import batches
from memoryhub.core.ids import new_epoch
from memoryhub.core.querying.prepared import update_row
from memoryhub.language.registry import current_language
from memoryhub.language.words import term_code
from memoryhub.text.sentences import passage_spans
from memoryhub.text.terms import encode_terms, index_terms

# A note in brackets, such as an attachment's caption, may follow the question.
FINAL_QUESTION = re.compile(r"[?？]\s*(?:\[[^\[\]]*\]\s*)?$")
# A capital inside a sentence, but not one that addresses someone: "Thanks, Ann".
NAME = re.compile(r"\b[a-z]+ [\"“]?[A-Z][a-z]")


class Trait(IntFlag):
    """What ranking wants to know of a passage. The values are stored."""

    ASKS = 1
    ENDS_ASKING = 2
    TELLS_TIME = 4
    FIRST_PERSON = 8
    NAMES = 16


def _values_of_call(call: dict[str, Any]) -> list[Any]:
    function = call.get("function") or call.get("custom") or call
    if isinstance(function, dict):
        return list(function.values())
    return [function]


def searchable_text(message: Message) -> str:
    """The message's text, then the names and arguments of the tools that it calls."""
    return text_with_calls(message.spoken, message.tool_calls)


def text_with_calls(text: str, calls: list[dict[str, Any]]) -> str:
    lines = [text]
    for call in calls:
        for value in _values_of_call(call):
            if isinstance(value, str):
                lines.append(value)
            else:
                lines.append(json.dumps(value, ensure_ascii=False))
    return "\n".join(line for line in lines if line)


def _traits(text: str) -> int:
    language = current_language()
    found = {
        Trait.ASKS: "?" in text or "？" in text,
        Trait.ENDS_ASKING: FINAL_QUESTION.search(text),
        Trait.TELLS_TIME: language.dates.tells_time(text),
        Trait.FIRST_PERSON: language.search.is_first_person(text),
        Trait.NAMES: NAME.search(text),
    }
    return sum(trait for trait, is_there in found.items() if is_there)


class Stretch(NamedTuple):
    """The fields of a passage that follow from its text alone."""

    start: int
    end: int
    terms: str
    traits: int


def stretches_of(text: str) -> list[Stretch]:
    stretches = []
    for start, end in passage_spans(text):
        passage = text[start:end]
        terms = encode_terms(index_terms(passage))
        stretches.append(Stretch(start, end, terms, _traits(passage)))
    return stretches


def _stretches(message: Message) -> list[Stretch]:
    """Analyses the message's text. The result is kept on it until the text changes."""
    text = searchable_text(message)
    if not text.strip():
        return []
    analysed_text, stretches = vars(message).get("_analysis", ("", []))
    if text == analysed_text:
        return stretches
    stretches = stretches_of(text)
    vars(message)["_analysis"] = (text, stretches)
    return stretches


def analyse_early(messages: Iterable[Message]) -> None:
    """Does the slow part of `index`, so that a caller can do it before it locks."""
    for message in messages:
        _stretches(message)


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
    # What our own responder and tools say only repeats what is stored elsewhere.
    is_echo = message.origin in (Message.Origin.BUILTIN, Message.Origin.MEMORY_TOOL)
    # A passage without a user is found by staff, but never recalled.
    user = None if is_echo or message.replaced else owner
    is_spoken = message.role in ("user", "assistant") and bool(message.spoken)
    # An empty name means that it waits for a vector, and None that it gets none.
    embedding_model = "" if user and is_spoken else None
    version = message.agent_version
    private_to = version.agent_id if version.private_memory else None
    speaker = _speaker_code(message)
    return [
        Passage(
            message_id=message.pk,
            user_id=user.pk if user else None,
            private_to=private_to,
            speaker=speaker,
            stamp=stamp,
            embedding_model=embedding_model,
            **stretch._asdict(),
        )
        for stretch in _stretches(message)
    ]


def unsaved(owner: LockedUser | None, messages: Iterable[Message]) -> list[Passage]:
    """The passages of messages that belong to this user, or to none."""
    stamp = next_stamp(owner) if owner else 0
    rows = []
    for message in messages:
        rows += _passages_of(message, owner, stamp)
    return rows


def index(owner: LockedUser | None, messages: Iterable[Message]) -> None:
    Passage.insert(unsaved(owner, messages))


def reindex(owner: LockedUser | None, messages: Sequence[Message]) -> None:
    """Indexes again after an edit or a removal. `messages` are those that remain."""
    for batch in batches(messages):
        Passage.objects.filter(message__in=batch).delete()
        index(owner, batch)
    forget_cached(owner.pk if owner else None)
