"""Trims the indexes of memories on PostgreSQL."""

from django.db import migrations

# Django adds an index for LIKE to each indexed text column. Nothing asks that of these.
UNUSED_INDEXES = [
    "memories_memory_public_id_398420dc_like",
    "memories_memory_embedding_model_cc7e14e1_like",
]
# A list of pending entries keeps its pages for good, and every search reads it.
SETTINGS = ["ALTER INDEX IF EXISTS memory_trigrams SET (fastupdate = off)"]


def shrink(apps, schema_editor):
    if schema_editor.connection.vendor != "postgresql":
        return
    for name in UNUSED_INDEXES:
        schema_editor.execute(f"DROP INDEX IF EXISTS {name}")
    for statement in SETTINGS:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("memories", "0007_trigrams")]

    operations = [migrations.RunPython(shrink, migrations.RunPython.noop)]
