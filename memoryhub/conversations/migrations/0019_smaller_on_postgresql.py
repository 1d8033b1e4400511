"""Trims the indexes and the storage of each turn's rows on PostgreSQL."""

from django.db import migrations

# Django adds an index for LIKE to each indexed text column. Nothing asks that of these.
UNUSED_INDEXES = [
    "conversations_context_public_id_9af492ef_like",
    "conversations_message_public_id_96a2cd13_like",
    "conversations_passage_embedding_model_fefbdb60_like",
]
SETTINGS = [
    # Many rows are a little over the usual 2 kB, and take more room if they are split.
    "ALTER TABLE conversations_passage SET (toast_tuple_target = 4080)",
    "ALTER TABLE conversations_itemlist SET (toast_tuple_target = 4080)",
]


def shrink(apps, schema_editor):
    if schema_editor.connection.vendor != "postgresql":
        return
    for name in UNUSED_INDEXES:
        schema_editor.execute(f"DROP INDEX IF EXISTS {name}")
    for statement in SETTINGS:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("conversations", "0018_item_lists")]

    operations = [migrations.RunPython(shrink, migrations.RunPython.noop)]
