"""The codes by which a prompt's record is found from a memory or a message.

A link is a letter for how the prompt held something, and a digest of that thing's id.
Migration 0018 makes the index over them, which is FTS5 or GIN.
"""

import json
from base64 import b32encode
from collections.abc import Collection, Iterable
from enum import StrEnum
from hashlib import blake2b

from django.db import connection
from django.db.models.expressions import RawSQL

from memoryhub.conversations.models.context_item import ContextItem

Kind = ContextItem.Kind
INDEX = "prompt_links"
# 45 bits. Among ten million ids, one look-up in three million finds a stranger.
DIGEST_LENGTH = 9
# The link of any prompt that holds a summary.
SUMMARY = "summary"
# A look-up for each link. Given all at once, PostgreSQL would read the whole table.
HOLDING = {
    "sqlite": f"""
        SELECT {INDEX}.rowid FROM json_each(%s) wanted
        CROSS JOIN {INDEX} WHERE {INDEX} MATCH wanted.value
    """,
    "postgresql": """
        SELECT found.id FROM json_array_elements_text(%s::json) wanted, LATERAL (
            SELECT id FROM conversations_itemlist WHERE strpos(links, wanted) > 0
            AND string_to_array(links, ' ') COLLATE "C" @> ARRAY[wanted] OFFSET 0
        ) found
    """,
}


class Held(StrEnum):
    """How a prompt held a memory or a message. The letters are stored."""

    RELEVANT = "r"
    # Shown as a part of the profile, or because there was room.
    UNASKED = "u"
    LEFT_OUT = "l"


SHOWN = (Held.RELEVANT, Held.UNASKED)


def _digest(text: str) -> str:
    digest = blake2b(text.encode(errors="surrogatepass"), digest_size=10).digest()
    return b32encode(digest)[:DIGEST_LENGTH].decode().lower()


def refs_by_link(refs: Iterable[str], ways: Iterable[Held] = Held) -> dict[str, str]:
    digests = {ref: _digest(ref) for ref in refs}
    return {way + digest: ref for way in ways for ref, digest in digests.items()}


def copy_link(ref: str) -> str:
    """Of a prompt that showed this memory, and has its own copy of the text."""
    return "c" + _digest(ref)


def text_link(ref: str, text: str) -> str:
    """Of a prompt whose copy of this memory has this text."""
    return "t" + _digest(f"{ref} {text}")


def _way_of(item: ContextItem) -> Held:
    if item.dropped:
        return Held.LEFT_OUT
    return Held.UNASKED if item.is_unasked else Held.RELEVANT


def links_of(items: Iterable[ContextItem]) -> str:
    links = set()
    for item in items:
        if item.kind == Kind.SUMMARY and not item.scrubbed:
            links.add(SUMMARY)
        if not item.ref:
            continue
        links.add(_way_of(item) + _digest(item.ref))
        is_memory = item.kind in (Kind.MEMORY, Kind.VARIABLE)
        if is_memory and not item.dropped and not item.span:
            links |= {copy_link(item.ref), text_link(item.ref, item.content)}
    return " ".join(sorted(links))


def holding(links: Collection[str]) -> RawSQL:
    """Selects the keys of the item lists that have any of these links."""
    return RawSQL(HOLDING[connection.vendor], [json.dumps(list(links))])
