"""Saves a prompt, with references in place of the texts that are stored already.

Only the session's and the user's own texts are referred to. Their locks are held, so
none of those can change before the references are there to be copied out.
"""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from django.db.models import Q

from memoryhub.chat.prompting.prompt import Prompt
from memoryhub.conversations.models import Context, ContextItem, ItemList, Message
from memoryhub.conversations.models.context_fields import window_reference
from memoryhub.conversations.models.spans import span_of
from memoryhub.memories.models import Memory
from memoryhub.ownership import intake

Kind = ContextItem.Kind
# SQLite's text functions don't give these back as they were.
UNQUOTABLE = re.compile("[\0\ud800-\udfff]")


class Said(NamedTuple):
    role: str
    text: str


def _message_texts(prompt: Prompt) -> tuple[dict[str, str], dict[int, Said]]:
    """The texts that may be referred to: by public id, and the session's by seq."""
    context = prompt.context
    wanted = Q(pk__in=[])
    if context.session_id:
        seqs = [seq for seq, _ in context.window]
        wanted |= Q(session=context.session_id, seq__in=seqs)
    if context.user_id:
        refs = [item.ref for item in prompt.items if item.kind == Kind.MESSAGE]
        wanted |= Q(public_id__in=refs)
    rows = Message.objects.filter(wanted).values_list(
        "public_id", "session__user", "session", "seq", "role", "body"
    )
    by_ref, by_seq = {}, {}
    for ref, user_pk, session_pk, seq, role, body in rows:
        text = body.get("content")
        if not isinstance(text, str) or UNQUOTABLE.search(text):
            continue
        if user_pk is not None and user_pk == context.user_id:
            by_ref[ref] = text
        if session_pk == context.session_id:
            by_seq[seq] = Said(role, text)
    return by_ref, by_seq


def _stored_window(context: Context, by_seq: dict[int, Said]) -> list[Any]:
    entries = []
    for seq, message in context.window:
        if seq in by_seq and message.get("content") == by_seq[seq].text:
            entries.append(window_reference(seq, message, by_seq[seq].role))
        else:
            entries.append([seq, message])
    return entries


def _save_context(context: Context, by_seq: dict[int, Said]) -> None:
    """Saves it with references, and leaves it whole in memory."""
    intake.admit(context)
    whole_window, whole_query = context.window, context.query
    context.window = _stored_window(context, by_seq)
    question = by_seq.get(context.question_seq or 0)
    if question and question.text == context.query:
        context.query = ""
        context.query_is_question = True
    context.save()
    context.window, context.query = whole_window, whole_query


def _stored_item(item: ContextItem, original: str) -> ContextItem:
    span = span_of(item.content, original)
    return replace(item, span=span) if span else item


def save_if_current(prompt: Prompt) -> bool:
    """Saves nothing, and says so, if one of its memories has changed since."""
    context = prompt.context
    versions = {item.ref: item.version for item in prompt.items if item.version}
    memories = Memory.objects.filter(public_id__in=versions)
    rows = list(memories.values_list("public_id", "version", "user", "content"))
    if {ref: version for ref, version, _, _ in rows} != versions:
        return False

    originals, by_seq = _message_texts(prompt)
    for ref, _, user_pk, content in rows:
        is_own = user_pk is not None and user_pk == context.user_id
        if is_own and not UNQUOTABLE.search(content):
            originals[ref] = content

    _save_context(context, by_seq)
    items = [_stored_item(item, originals.get(item.ref, "")) for item in prompt.items]
    if items:
        ItemList.insert([ItemList.of(items, context.pk)])
    return True
