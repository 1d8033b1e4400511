"""The row that holds all the items of one recorded prompt."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

from django.db import connection, models

from memoryhub.conversations.models import item_links, item_packing
from memoryhub.conversations.models.context import Context
from memoryhub.conversations.models.context_fields import DELETED, MESSAGE_TEXT
from memoryhub.conversations.models.context_item import ContextItem
from memoryhub.conversations.models.spans import excerpt_at
from memoryhub.core.database import batches
from memoryhub.core.querying.prepared import update_row
from memoryhub.ownership import shapes
from memoryhub.ownership.declaration import Audience, Ownership
from memoryhub.ownership.records import OwnedRecord
from memoryhub.text.masking import Rewrite

ORIGINALS = """
    SELECT public_id, {message_text} FROM conversations_message original
    WHERE public_id IN ({places})
    UNION ALL
    SELECT public_id, content FROM memories_memory WHERE public_id IN ({places})
"""


def original_texts(refs: Iterable[str]) -> dict[str, str]:
    """The present text of each of these messages and memories that still exists."""
    texts: dict[str, str] = {}
    for batch in batches(set(refs)):
        sql = ORIGINALS.format(
            message_text=MESSAGE_TEXT[connection.vendor],
            places=", ".join(["%s"] * len(batch)),
        )
        with connection.cursor() as cursor:
            cursor.execute(sql, batch * 2)
            texts.update(cursor.fetchall())
    return texts


def fill_in(items: Iterable[ContextItem], originals: dict[str, str]) -> None:
    """Gives its content to each item that has a span."""
    for item in items:
        if item.span:
            original = originals.get(item.ref)
            item.content = excerpt_at(item.span, original) if original else DELETED


class ItemList(OwnedRecord):
    """What a prompt used or left out. A prompt with no items has no list.

    It is apart from its context, which is updated when the reply comes.
    `conversations/item_lists.py` reads and changes lists.
    """

    context = models.OneToOneField(Context, models.CASCADE, related_name="item_list")
    size = models.PositiveIntegerField()
    # See item_packing.py.
    packed = models.BinaryField()
    texts = models.JSONField(default=list)
    # See item_links.py.
    links = models.TextField(blank=True)

    ownership = Ownership(
        kind="context_items",
        user="context__user",
        project="context__project",
        other_text={"texts": shapes.words},
        counted_by="size",
        audience=Audience.PROMPTS,
        restored_with="context",
    )

    def __str__(self) -> str:
        return f"Item list {self.pk}"

    @classmethod
    def of(cls, items: Sequence[ContextItem], context_pk: int | None = None) -> Self:
        """An unsaved list."""
        made = cls(context_id=context_pk)
        made.items = items
        return made

    @property
    def items(self) -> list[ContextItem]:
        """The items as they are stored: one with a span has no content."""
        return item_packing.unpack(bytes(self.packed), self.texts)

    @items.setter
    def items(self, items: Sequence[ContextItem]) -> None:
        self.size = len(items)
        self.packed, self.texts = item_packing.pack(items)
        self.links = item_links.links_of(items)

    def save_items(self, items: Sequence[ContextItem]) -> None:
        """Replaces the items of a list that is locked."""
        links_before = self.links
        self.items = items
        changed = ["size", "packed", "texts"]
        # Naming the links has SQLite index them again.
        if self.links != links_before:
            changed.append("links")
        update_row(self, *changed)

    def rewritten(self, rewrite: Rewrite) -> dict[str, Any]:
        items = self.items
        fill_in(items, original_texts(item.ref for item in items if item.span))
        rewritten = [item.rewritten(rewrite) for item in items]
        return {} if rewritten == items else {"items": rewritten}

    def save_rewritten(self, changes: dict[str, Any]) -> None:
        self.save_items(changes["items"])
