"""Saves a prompt, with references in place of the texts that are stored already.

Only the session's and the user's own texts are referred to. Their locks are held, so
none of those can change before the references are there to be copied out.
"""

import re
from copy import copy
from typing import Any

from django.db.models import Q

from memoryhub.chat.prompting.prompt import Prompt
from memoryhub.conversations.models import Context, ContextItem, Message
from memoryhub.conversations.models.context_fields import window_reference
from memoryhub.memories.models import Memory

Kind = ContextItem.Kind
# SQLite's text functions don't give these back as they were.
UNQUOTABLE = re.compile("[\0\ud800-\udfff]")


def _message_texts(prompt: Prompt) -> tuple[dict[str, str], dict[int, str]]:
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
        "public_id", "session__user", "session", "seq", "body"
    )
    by_ref, by_seq = {}, {}
    for ref, user_pk, session_pk, seq, body in rows:
        text = body.get("content")
        if not isinstance(text, str) or UNQUOTABLE.search(text):
            continue
        if user_pk is not None and user_pk == context.user_id:
            by_ref[ref] = text
        if session_pk == context.session_id:
            by_seq[seq] = text
    return by_ref, by_seq


def _stored_window(context: Context, text_by_seq: dict[int, str]) -> list[Any]:
    entries = []
    for seq, message in context.window:
        if seq in text_by_seq and message.get("content") == text_by_seq[seq]:
            entries.append(window_reference(seq, message))
        else:
            entries.append([seq, message])
    return entries


def _stored_item(item: ContextItem, original: str) -> ContextItem:
    start = original.find(item.content)
    if start < 0 or not item.content:
        return item
    stored = copy(item)
    stored.content = ""
    stored.quoted_from = start
    stored.quoted_length = len(item.content)
    return stored


def save_if_current(prompt: Prompt) -> bool:
    """Saves nothing, and says so, if one of its memories has changed since."""
    context = prompt.context
    versions = {item.ref: item.version for item in prompt.items if item.version}
    memories = Memory.objects.filter(public_id__in=versions)
    rows = list(memories.values_list("public_id", "version", "user", "content"))
    if {ref: version for ref, version, _, _ in rows} != versions:
        return False

    originals, text_by_seq = _message_texts(prompt)
    for ref, _, user_pk, content in rows:
        is_own = user_pk is not None and user_pk == context.user_id
        if is_own and not UNQUOTABLE.search(content):
            originals[ref] = content

    whole_window = context.window
    context.window = _stored_window(context, text_by_seq)
    context.save()
    context.window = whole_window

    for item in prompt.items:
        item.context = context
    items = [_stored_item(item, originals.get(item.ref, "")) for item in prompt.items]
    ContextItem.objects.bulk_create(items, batch_size=500)
    for item, stored in zip(prompt.items, items, strict=True):
        item.pk = stored.pk
    return True
