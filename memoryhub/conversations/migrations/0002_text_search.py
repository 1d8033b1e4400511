"""Each database's own text index over passages, for staff search."""

from django.db import migrations

ADD = "INSERT INTO passage_search(rowid, terms) VALUES (new.id, new.terms);"
REMOVE = "INSERT INTO passage_search(passage_search, rowid, terms) VALUES ('delete', old.id, old.terms);"
STATEMENTS = {
    # SQLite drops a table's triggers when a migration rebuilds it; such a migration must add these again.
    "sqlite": [
        "CREATE VIRTUAL TABLE passage_search USING fts5(terms, content='conversations_passage', content_rowid='id', detail=none, columnsize=0)",
        f"CREATE TRIGGER passage_added AFTER INSERT ON conversations_passage BEGIN {ADD} END",
        f"CREATE TRIGGER passage_removed AFTER DELETE ON conversations_passage BEGIN {REMOVE} END",
        f"CREATE TRIGGER passage_changed AFTER UPDATE OF terms ON conversations_passage BEGIN {REMOVE} {ADD} END",
    ],
    "postgresql": [
        "CREATE INDEX passage_search ON conversations_passage USING gin (string_to_array(terms, ' '))"
    ],
}


def create_index(apps, schema_editor):
    for statement in STATEMENTS[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("conversations", "0001_initial")]
    operations = [migrations.RunPython(create_index)]
