"""Has the database note each change that bears on the figures.

So no door, import or restore can forget to, and a chat turn makes no query for it.
The triggers are made at start-up and not by a migration, because on SQLite any later
migration that rebuilds a table drops them.
"""

from dataclasses import dataclass

from django.conf import settings
from django.db import connection, transaction

from memoryhub.quality.models import Calendar

NOTE = "INSERT INTO quality_change (session_pk, usage_pk)"
SESSION_COLUMNS = (
    "last_message_at, created_at, agent_id, agent_version_id, user_id, message_count"
)
LIST_TRIGGERS = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'trigger'",
    "postgresql": "SELECT tgname FROM pg_trigger WHERE pg_table_is_visible(tgrelid)",
}


@dataclass(frozen=True)
class Trigger:
    table: str
    event: str
    # SQL for the two columns of the note.
    session: str
    usage: str = "NULL"

    @property
    def name(self) -> str:
        _, _, model = self.table.partition("_")
        return f"count_{model}_{self.event.split()[0].lower()}"

    def statements(self) -> list[str]:
        note = f"{NOTE} VALUES ({self.session}, {self.usage});"
        head = f"CREATE TRIGGER {self.name} AFTER {self.event} ON {self.table}"
        if connection.vendor == "sqlite":
            return [f"{head} BEGIN {note} END"]
        return [
            f"CREATE OR REPLACE FUNCTION {self.name}() RETURNS trigger "
            f"LANGUAGE plpgsql AS $$ BEGIN {note} RETURN NULL; END $$",
            f"{head} FOR EACH ROW EXECUTE FUNCTION {self.name}()",
        ]


def _on_every_change(table: str, session: str, columns: str) -> list[Trigger]:
    return [
        Trigger(table, "INSERT", f"NEW.{session}"),
        Trigger(table, f"UPDATE OF {columns}", f"NEW.{session}"),
        Trigger(table, "DELETE", f"OLD.{session}"),
    ]


TRIGGERS = [
    *_on_every_change("conversations_session", "id", SESSION_COLUMNS),
    *_on_every_change("conversations_feedback", "session_id", "rating"),
    *_on_every_change("conversations_flag", "session_id", "verdict"),
    *_on_every_change("signals_signal", "session_id", "name"),
    *_on_every_change("grading_grade", "session_id", "verdict"),
    Trigger(
        "conversations_modelusage",
        "INSERT",
        "NEW.session_id",
        "CASE WHEN NEW.session_id IS NULL THEN NEW.id END",
    ),
    # Relearning works on a copy of the user, and then detaches what that cost.
    Trigger(
        "conversations_modelusage",
        "UPDATE OF session_id",
        "NULL",
        "CASE WHEN NEW.session_id IS NULL AND OLD.session_id IS NOT NULL "
        "THEN NEW.id END",
    ),
]


def install() -> None:
    """Makes the triggers that are missing, and has all counted that they missed.

    Every conversation is also counted again when the installation's zone has changed.
    """
    zone = settings.MEMORYHUB_TIME_ZONE
    with connection.cursor() as cursor:
        cursor.execute(LIST_TRIGGERS[connection.vendor])
        present = {name for (name,) in cursor.fetchall()}
    missing = [trigger for trigger in TRIGGERS if trigger.name not in present]
    calendar = Calendar.objects.first()
    if calendar and calendar.zone == zone and not missing:
        return
    with transaction.atomic(), connection.cursor() as cursor:
        for trigger in missing:
            for statement in trigger.statements():
                cursor.execute(statement)
        cursor.execute(f"{NOTE} SELECT id, NULL FROM conversations_session")
        if calendar is None:
            # Only this once, since nothing records which of these were counted.
            cursor.execute(
                f"{NOTE} SELECT NULL, id FROM conversations_modelusage "
                "WHERE session_id IS NULL"
            )
        Calendar.objects.update_or_create(defaults={"zone": zone})
