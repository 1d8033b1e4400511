"""Halves memories" vectors on PostgreSQL, and trims their indexes."""

from django.db import migrations

# Django adds an index for LIKE to each indexed text column. Nothing asks that of these.
UNUSED_INDEXES = [
    "memories_memory_public_id_398420dc_like",
    "memories_memory_embedding_model_cc7e14e1_like",
]
# A list of pending entries keeps its pages for good, and every search reads it.
SETTINGS = [
    "ALTER INDEX memory_search SET (fastupdate = off)",
    "SELECT gin_clean_pending_list('memory_search')",
    "ALTER INDEX IF EXISTS memory_trigrams SET (gin_pending_list_limit = 64)",
]


def shrink(apps, schema_editor):
    if schema_editor.connection.vendor != "postgresql":
        return
    for name in UNUSED_INDEXES:
        schema_editor.execute(f"DROP INDEX IF EXISTS {name}")
    for statement in SETTINGS:
        schema_editor.execute(statement)
    with schema_editor.connection.cursor() as cursor:
        # pgvector has had it since 0.7.
        cursor.execute("SELECT to_regtype('halfvec') IS NOT NULL")
        (has_halfvec,) = cursor.fetchone()
    if has_halfvec:
        schema_editor.execute(
            "ALTER TABLE memories_memory ALTER COLUMN vector TYPE halfvec"
        )


class Migration(migrations.Migration):
    dependencies = [("memories", "0007_trigrams")]

    operations = [migrations.RunPython(shrink, migrations.RunPython.noop)]
