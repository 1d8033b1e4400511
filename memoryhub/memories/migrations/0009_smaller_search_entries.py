"""On PostgreSQL, stores memories' terms as integers, and halves their vectors."""

from django.db import migrations

from memoryhub.core.querying.terms_field import TermsField

# A column's conversion may hold no subquery, so this needs a function.
CONVERTER = """
    CREATE FUNCTION memoryhub_term_codes(terms text) RETURNS integer[]
    LANGUAGE sql IMMUTABLE AS $$
        SELECT ARRAY(
            SELECT ('x' || code)::bit(32)::integer
            FROM unnest(string_to_array(terms, ' ')) code
        )
    $$
"""


def convert(apps, schema_editor):
    if schema_editor.connection.vendor != "postgresql":
        return
    changes = ["ALTER terms TYPE integer[] USING memoryhub_term_codes(terms)"]
    with schema_editor.connection.cursor() as cursor:
        # pgvector has had it since 0.7.
        cursor.execute("SELECT to_regtype('halfvec') IS NOT NULL")
        if cursor.fetchone()[0]:
            changes.append("ALTER vector TYPE halfvec")
    for statement in (
        CONVERTER,
        "DROP INDEX memory_search",
        f"ALTER TABLE memories_memory {', '.join(changes)}",
        "DROP FUNCTION memoryhub_term_codes",
        # A list of pending entries keeps its pages for good, and every search reads it.
        "CREATE INDEX memory_search ON memories_memory USING gin (terms) WITH (fastupdate = off)",
        "ANALYZE memories_memory",
    ):
        schema_editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("memories", "0008_smaller_on_postgresql")]

    operations = [
        migrations.SeparateDatabaseAndState(
            database_operations=[migrations.RunPython(convert)],
            state_operations=[
                migrations.AlterField(
                    model_name="memory", name="terms", field=TermsField(blank=True)
                )
            ],
        )
    ]
