"""An index for finding memories by a part of a word."""

from contextlib import suppress

from django.db import DatabaseError, migrations, transaction

JOINED = "name || ' ' || content"
ADD = "INSERT INTO memory_trigrams(rowid, name, content) VALUES (new.id, new.name, new.content);"
REMOVE = "INSERT INTO memory_trigrams(memory_trigrams, rowid, name, content) VALUES ('delete', old.id, old.name, old.content);"
# SQLite drops a table's triggers when a migration rebuilds it; such a migration must add these again.
ON_SQLITE = [
    "CREATE VIRTUAL TABLE memory_trigrams USING fts5(name, content, content='memories_memory', content_rowid='id', tokenize=trigram, detail=none, columnsize=0)",
    "INSERT INTO memory_trigrams(memory_trigrams) VALUES ('rebuild')",
    f"CREATE TRIGGER memory_trigrams_added AFTER INSERT ON memories_memory BEGIN {ADD} END",
    f"CREATE TRIGGER memory_trigrams_removed AFTER DELETE ON memories_memory BEGIN {REMOVE} END",
    f"CREATE TRIGGER memory_trigrams_changed AFTER UPDATE OF name, content ON memories_memory BEGIN {REMOVE} {ADD} END",
]


def create_index(apps, schema_editor):
    if schema_editor.connection.vendor == "sqlite":
        for statement in ON_SQLITE:
            schema_editor.execute(statement)
        return
    # The index only saves time, so a server that lacks or forbids pg_trgm goes without.
    with suppress(DatabaseError), transaction.atomic(schema_editor.connection.alias):
        schema_editor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
        schema_editor.execute(
            f"CREATE INDEX memory_trigrams ON memories_memory USING gin (upper({JOINED}) gin_trgm_ops)"
        )


class Migration(migrations.Migration):
    dependencies = [("memories", "0006_profile")]
    operations = [migrations.RunPython(create_index)]
