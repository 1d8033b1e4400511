"""Indexes for finding users by a part of their id, name or address."""

from contextlib import suppress

from django.db import DatabaseError, migrations, transaction

JOINED = "external_id || ' ' || name || ' ' || email"
ADD = "INSERT INTO user_trigrams(rowid, external_id, name, email) VALUES (new.id, new.external_id, new.name, new.email);"
REMOVE = "INSERT INTO user_trigrams(user_trigrams, rowid, external_id, name, email) VALUES ('delete', old.id, old.external_id, old.name, old.email);"
# SQLite drops a table's triggers when a migration rebuilds it; such a migration must add these again.
ON_SQLITE = [
    "CREATE VIRTUAL TABLE user_trigrams USING fts5(external_id, name, email, content='accounts_enduser', content_rowid='id', tokenize=trigram, detail=none, columnsize=0)",
    "INSERT INTO user_trigrams(user_trigrams) VALUES ('rebuild')",
    f"CREATE TRIGGER user_trigrams_added AFTER INSERT ON accounts_enduser BEGIN {ADD} END",
    f"CREATE TRIGGER user_trigrams_removed AFTER DELETE ON accounts_enduser BEGIN {REMOVE} END",
    f"CREATE TRIGGER user_trigrams_changed AFTER UPDATE OF external_id, name, email ON accounts_enduser BEGIN {REMOVE} {ADD} END",
    f"CREATE INDEX users_beyond_ascii ON accounts_enduser (id) WHERE length(CAST({JOINED} AS BLOB)) > length({JOINED})",
]


def create_index(apps, schema_editor):
    if schema_editor.connection.vendor == "sqlite":
        for statement in ON_SQLITE:
            schema_editor.execute(statement)
        return
    schema_editor.execute(
        f"CREATE INDEX users_beyond_ascii ON accounts_enduser (id) WHERE octet_length({JOINED}) > length({JOINED})"
    )
    # The index only saves time, so a server that lacks or forbids pg_trgm goes without.
    with suppress(DatabaseError), transaction.atomic(schema_editor.connection.alias):
        schema_editor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
        schema_editor.execute(
            f"CREATE INDEX user_trigrams ON accounts_enduser USING gin (upper({JOINED}) gin_trgm_ops)"
        )


class Migration(migrations.Migration):
    dependencies = [("accounts", "0006_users_by_lower_id")]
    operations = [migrations.RunPython(create_index)]
