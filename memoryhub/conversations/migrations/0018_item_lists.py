"""Packs each prompt's items into one row, and drops the table that had a row for each.

The packing is written out here, so that later changes to the live one leave it alone.
"""

import json
import zlib
from base64 import b32encode
from hashlib import blake2b
from itertools import groupby

from django.db import migrations, models

from memoryhub.conversations.models import context_fields

PROMPTS_AT_ONCE = 200
ADD = "INSERT INTO prompt_links(rowid, links) VALUES (new.id, new.links);"
REMOVE = "INSERT INTO prompt_links(prompt_links, rowid, links) VALUES ('delete', old.id, old.links);"
INDEX = {
    # SQLite drops a table's triggers when a migration rebuilds it; such a migration must add these again.
    "sqlite": [
        "CREATE VIRTUAL TABLE prompt_links USING fts5(links, content='conversations_itemlist', content_rowid='id', detail=none, columnsize=0)",
        "INSERT INTO prompt_links(prompt_links) VALUES ('rebuild')",
        f"CREATE TRIGGER prompt_links_added AFTER INSERT ON conversations_itemlist BEGIN {ADD} END",
        f"CREATE TRIGGER prompt_links_removed AFTER DELETE ON conversations_itemlist BEGIN {REMOVE} END",
        f"CREATE TRIGGER prompt_links_changed AFTER UPDATE OF links ON conversations_itemlist BEGIN {REMOVE} {ADD} END",
    ],
    "postgresql": [
        "CREATE INDEX prompt_links ON conversations_itemlist USING gin ((string_to_array(links, ' ') COLLATE \"C\")) WITH (fastupdate = off)"
    ],
}


def digest(text):
    hashed = blake2b(text.encode(errors="surrogatepass"), digest_size=10).digest()
    return b32encode(hashed)[:9].decode().lower()


def span_of(item):
    if item.quoted_from is None or item.content:
        return None
    return [item.quoted_from, item.quoted_from + item.quoted_length]


def links_of(item):
    if item.kind == "summary" and not item.scrubbed:
        yield "summary"
    if not item.ref:
        return
    if item.dropped:
        yield "l" + digest(item.ref)
        return
    if item.part == "further" or (item.part == "profile" and item.score is None):
        yield "u" + digest(item.ref)
    else:
        yield "r" + digest(item.ref)
    if item.kind in ("memory", "variable") and not span_of(item):
        yield "c" + digest(item.ref)
        yield "t" + digest(f"{item.ref} {item.content}")


def fields_of_list(items):
    indexes = {}
    rows = [
        (
            item.position - place,
            item.kind,
            item.part,
            item.ref,
            item.version,
            span_of(item) or indexes.setdefault(item.content, len(indexes)),
            indexes.setdefault(item.rendered, len(indexes)),
            item.score,
            item.signals,
            item.dropped,
            item.scrubbed,
        )
        for place, item in enumerate(items)
    ]
    columns = json.dumps(list(zip(*rows, strict=True)), separators=(",", ":"))
    return {
        "size": len(items),
        "packed": zlib.compress(columns.encode(), wbits=-zlib.MAX_WBITS),
        "texts": list(indexes),
        "links": " ".join(sorted({link for item in items for link in links_of(item)})),
    }


def pack_items(apps, schema_editor):
    Context = apps.get_model("conversations", "Context")
    ContextItem = apps.get_model("conversations", "ContextItem")
    ItemList = apps.get_model("conversations", "ItemList")
    all_pks = Context.objects.order_by("pk").values_list("pk", flat=True)
    reached = 0
    while pks := list(all_pks.filter(pk__gt=reached)[:PROMPTS_AT_ONCE]):
        reached = pks[-1]
        items = ContextItem.objects.filter(context__in=pks)
        rows = items.order_by("context_id", "position", "pk").values_list(named=True)
        ItemList.objects.bulk_create(
            ItemList(context_id=pk, **fields_of_list(list(own)))
            for pk, own in groupby(rows, lambda item: item.context_id)
        )


def create_index(apps, schema_editor):
    for statement in INDEX[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("conversations", "0017_prompt_references")]

    operations = [
        migrations.AddField(
            model_name="context",
            name="query_is_question",
            field=models.BooleanField(blank=True, null=True),
        ),
        # The columns stay as they are, though Django would rebuild the table.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(model_name="context", name=name, field=field)
                for name, field in {
                    "query": context_fields.QueryField(blank=True),
                    "layout": context_fields.DeflatedField(default=list),
                    "beside": context_fields.DeflatedField(blank=True, null=True),
                    "tokens": context_fields.DeflatedField(default=dict),
                    "timings": context_fields.DeflatedField(default=dict),
                }.items()
            ]
        ),
        migrations.CreateModel(
            name="ItemList",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True,
                        primary_key=True,
                        serialize=False,
                        verbose_name="ID",
                    ),
                ),
                ("size", models.PositiveIntegerField()),
                ("packed", models.BinaryField()),
                ("texts", models.JSONField(default=list)),
                ("links", models.TextField(blank=True)),
                (
                    "context",
                    models.OneToOneField(
                        on_delete=models.CASCADE,
                        related_name="item_list",
                        to="conversations.context",
                    ),
                ),
            ],
            options={"abstract": False},
        ),
        migrations.RunPython(pack_items),
        migrations.RunPython(create_index),
        migrations.DeleteModel(name="ContextItem"),
    ]
