"""Each database's own index over the users whom a list showed."""

from django.db import migrations

STATEMENTS = {
    # SQLite drops a table's triggers when a migration rebuilds it; such a migration must add these again.
    "sqlite": [
        "CREATE TABLE audit_shown (digest TEXT, entry_id INTEGER, PRIMARY KEY (digest, entry_id)) WITHOUT ROWID",
        "INSERT OR IGNORE INTO audit_shown SELECT value, entry.id FROM audit_auditentry AS entry, json_each(entry.also_shown) WHERE entry.target = ''",
        "CREATE TRIGGER audit_shown_added AFTER INSERT ON audit_auditentry WHEN new.target = '' BEGIN INSERT OR IGNORE INTO audit_shown SELECT value, new.id FROM json_each(new.also_shown); END",
        "CREATE TRIGGER audit_shown_removed AFTER DELETE ON audit_auditentry BEGIN DELETE FROM audit_shown WHERE entry_id = old.id AND digest IN (SELECT value FROM json_each(old.also_shown)); END",
    ],
    "postgresql": [
        "CREATE INDEX audit_shown ON audit_auditentry USING gin (also_shown) WHERE target = ''"
    ],
}


def create_index(apps, schema_editor):
    for statement in STATEMENTS[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("audit", "0002_append_only")]
    operations = [migrations.RunPython(create_index)]
