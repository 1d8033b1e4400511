"""An index for finding users beyond ASCII in any spelling. It is `spellings.letter_pairs` in SQL."""

from django.db import migrations, models

from memoryhub.text.spellings import LIGATURES, plain_letters

COLUMNS = ("external_id", "name", "email")


def _joined(row=""):
    return " || ' ' || ".join(row + column for column in COLUMNS)


def _alphabets():
    """The letters, and their plain forms at the same places. Accents come last, and have none."""
    table = plain_letters()
    # The list is searched from its start, so what is most often looked up goes first.
    table = {character: character for character in " @.-0123456789"} | table
    letters = sorted(table, key=lambda letter: (not table[letter], letter))
    return "".join(letters), "".join(table[letter] for letter in letters)


def _without_ligatures(sql):
    for pair, ligature in LIGATURES.items():
        sql = f"replace({sql}, '{ligature}', '{pair}')"
    return sql


def _on_postgres():
    letters, plain = _alphabets()
    translated = _without_ligatures(f"translate(profile, '{letters}', '{plain}')")
    joined = _joined()
    return [
        # The cost keeps the planner from calling it for each row in place of the index.
        f"""CREATE FUNCTION letter_pairs(profile text) RETURNS text[]
        LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE COST 2000 AS $$
            SELECT array_agg(substr(plain, place, size))
            FROM {translated} AS plain, generate_series(1, length(plain)) AS place, generate_series(1, 2) AS size
        $$""",
        f"CREATE INDEX user_letter_pairs ON accounts_enduser USING gin (letter_pairs({joined})) "
        f"WHERE octet_length({joined}) > length({joined})",
        # Or each ANALYZE would call it for thousands of rows.
        "ALTER INDEX user_letter_pairs ALTER COLUMN 1 SET STATISTICS 0",
    ]


def _on_sqlite():
    letters, plain = _alphabets()
    joined = _joined("new.")
    is_beyond_ascii = f"length(CAST({joined} AS BLOB)) > length({joined})"
    place = f"nullif(instr('{letters}', substr(rest, 1, 1)), 0)"
    pairs = f"""(
        WITH RECURSIVE translating(rest, plain) AS (
            SELECT {joined}, ''
            UNION ALL
            SELECT substr(rest, 2), plain || coalesce(substr('{plain}', {place}, 1), substr(rest, 1, 1))
            FROM translating WHERE rest <> ''
        ), endings(ending) AS (
            SELECT {_without_ligatures("plain")} FROM translating WHERE rest = ''
            UNION ALL
            SELECT substr(ending, 2) FROM endings WHERE length(ending) > 1
        )
        SELECT group_concat(hex(substr(ending, 1, 1)) || ' ' || hex(substr(ending, 1, 2)), ' ') FROM endings
    )"""
    into = f"INSERT INTO user_letter_pairs(rowid, pairs) SELECT new.id, {pairs}"
    add = f"{into} WHERE {is_beyond_ascii};"
    remove = "DELETE FROM user_letter_pairs WHERE rowid = old.id;"
    # SQLite drops a table's triggers when a migration rebuilds it; such a migration must add these again.
    return [
        "CREATE VIRTUAL TABLE user_letter_pairs USING fts5(pairs, detail=none, columnsize=0)",
        f"{into} FROM accounts_enduser AS new WHERE {is_beyond_ascii}",
        f"CREATE TRIGGER user_letter_pairs_added AFTER INSERT ON accounts_enduser WHEN {is_beyond_ascii} BEGIN {add} END",
        f"CREATE TRIGGER user_letter_pairs_removed AFTER DELETE ON accounts_enduser BEGIN {remove} END",
        f"CREATE TRIGGER user_letter_pairs_changed AFTER UPDATE OF {', '.join(COLUMNS)} ON accounts_enduser BEGIN {remove} {add} END",
    ]


def create_index(apps, schema_editor):
    is_sqlite = schema_editor.connection.vendor == "sqlite"
    for statement in _on_sqlite() if is_sqlite else _on_postgres():
        schema_editor.execute(statement, params=None)
    schema_editor.execute("DROP INDEX users_beyond_ascii")


class Migration(migrations.Migration):
    dependencies = [("accounts", "0010_resumable_samples")]
    operations = [
        migrations.RunPython(create_index),
        migrations.AddIndex(
            model_name="enduser",
            index=models.Index(
                fields=["id"],
                name="users_being_erased",
                condition=models.Q(erasing=True),
            ),
        ),
    ]
