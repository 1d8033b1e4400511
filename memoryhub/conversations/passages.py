"""Keeps the search index in step with messages, inside their transaction. Vectors follow later."""

import json
import re
from collections.abc import Iterable
from enum import IntFlag

from django.db.models import QuerySet

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Message, Passage, Session
from memoryhub.core.database import batches
from memoryhub.core.ids import new_epoch
from memoryhub.core.prepared import insert_rows, update_row
from memoryhub.text.dates import TIME_WORDS
from memoryhub.text.sentences import passage_spans
from memoryhub.text.terms import encode_terms, index_terms, term_code

FIRST_PERSON = re.compile(r"\b(?:i|my|me|we|our)\b", re.IGNORECASE)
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
    return (
        Trait.ASKS * ("?" in text or "？" in text)
        | Trait.ENDS_ASKING * bool(FINAL_QUESTION.search(text))
        | Trait.TELLS_TIME * bool(TIME_WORDS.search(text))
        | Trait.FIRST_PERSON * bool(FIRST_PERSON.search(text))
        | Trait.NAMES * bool(NAME.search(text))
    )


def next_stamp(user: EndUser) -> int:
    """The user must be locked, which is what makes stamps commit in order."""
    user.index_stamp += 1
    update_row(user, "index_stamp")
    return user.index_stamp


def forget_cached(user_pk: int | None) -> None:
    """Makes every process reload this user's index, after passages were removed."""
    EndUser.objects.filter(pk=user_pk or 0).update(index_epoch=new_epoch())


def index(session: Session, messages: Iterable[Message]) -> None:
    """The session must be locked."""
    stamp = next_stamp(session.user) if session.user else 0
    rows = []
    for message in messages:
        text = searchable_text(message)
        # What our own responder and tools say only repeats what is stored elsewhere.
        echo = message.origin in (Message.Origin.BUILTIN, Message.Origin.MEMORY_TOOL)
        user = None if echo or message.replaced else session.user
        spoken = message.role in ("user", "assistant") and bool(message.text)
        version = message.agent_version
        speaker = next(map(term_code, index_terms(message.speaker)), 0)
        rows += [
            Passage(
                message=message,
                user=user,
                private_to=version.agent_id if version.private_memory else None,
                start=start,
                end=end,
                terms=encode_terms(index_terms(text[start:end])),
                traits=_traits(text[start:end]),
                speaker=speaker,
                stamp=stamp,
                embedding_model="" if user and spoken else None,
            )
            for start, end in (passage_spans(text) if text.strip() else [])
        ]
    insert_rows(rows)


def reindex(session: Session, messages: QuerySet[Message]) -> None:
    for batch in batches(list(messages.values_list("pk", flat=True))):
        Passage.objects.filter(message__in=batch).delete()
        index(
            session,
            Message.objects.filter(pk__in=batch).select_related("agent_version"),
        )
    forget_cached(session.user_id)
