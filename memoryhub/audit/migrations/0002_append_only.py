"""The database itself refuses to change an audit entry."""

from django.db import migrations

STATEMENTS = {
    "sqlite": [
        "CREATE TRIGGER audit_is_append_only BEFORE UPDATE ON audit_auditentry BEGIN SELECT RAISE(ABORT, 'The audit log is append-only'); END"
    ],
    "postgresql": [
        "CREATE FUNCTION refuse_audit_update() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE EXCEPTION 'The audit log is append-only'; END $$",
        "CREATE TRIGGER audit_is_append_only BEFORE UPDATE ON audit_auditentry FOR EACH ROW EXECUTE FUNCTION refuse_audit_update()",
    ],
}


def create_trigger(apps, schema_editor):
    for statement in STATEMENTS[schema_editor.connection.vendor]:
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial")]
    operations = [migrations.RunPython(create_trigger)]
