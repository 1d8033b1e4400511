"""Each database's own index over sessions' metadata."""

from django.db import migrations

ENTRIES = "SELECT key, coalesce(atom, ''), {0}.id FROM json_each({0}.metadata)"
ADD = f"INSERT OR IGNORE INTO session_metadata {ENTRIES.format('new')};"
REMOVE = "DELETE FROM session_metadata WHERE session_id = old.id;"
STATEMENTS = {
    # SQLite drops a table's triggers when a migration rebuilds it; such a migration must add these again.
    "sqlite": [
        "CREATE TABLE session_metadata (key TEXT, value, session_id INTEGER, PRIMARY KEY (key, value, session_id)) WITHOUT ROWID",
        "CREATE INDEX session_metadata_by_session ON session_metadata (session_id)",
        "INSERT OR IGNORE INTO session_metadata SELECT key, coalesce(atom, ''), session.id FROM conversations_session AS session, json_each(session.metadata)",
        f"CREATE TRIGGER session_metadata_added AFTER INSERT ON conversations_session BEGIN {ADD} END",
        f"CREATE TRIGGER session_metadata_removed AFTER DELETE ON conversations_session BEGIN {REMOVE} END",
        f"CREATE TRIGGER session_metadata_changed AFTER UPDATE OF metadata ON conversations_session BEGIN {REMOVE} {ADD} END",
    ],
    "postgresql": [
        "CREATE INDEX session_metadata ON conversations_session USING gin (metadata jsonb_path_ops)"
    ],
}


def create_index(apps, schema_editor):
    for statement in STATEMENTS[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("conversations", "0013_session_version")]
    operations = [migrations.RunPython(create_index)]
