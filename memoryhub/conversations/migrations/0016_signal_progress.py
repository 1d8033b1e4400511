"""How far each session has been checked for signals. Older ones start at 0."""

from django.db import migrations, models

# Django would rebuild the table on SQLite, which is slow and drops its triggers.
ADD_COLUMN = "ALTER TABLE conversations_session ADD COLUMN checked_seq integer DEFAULT 0 NOT NULL CHECK (checked_seq >= 0)"
DROP_COLUMN = "ALTER TABLE conversations_session DROP COLUMN checked_seq"


class Migration(migrations.Migration):
    dependencies = [("conversations", "0015_note_versions")]

    operations = [
        migrations.RunSQL(
            ADD_COLUMN,
            DROP_COLUMN,
            state_operations=[
                migrations.AddField(
                    model_name="session",
                    name="checked_seq",
                    field=models.PositiveIntegerField(db_default=0, default=0),
                ),
            ],
        ),
        migrations.AddField(
            model_name="session",
            name="reply_due_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                condition=models.Q(("checked_seq__lt", models.F("last_seq"))),
                fields=["-last_message_at"],
                name="unchecked_sessions",
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                condition=models.Q(("reply_due_at__isnull", False)),
                fields=["reply_due_at"],
                name="sessions_awaiting_reply",
            ),
        ),
    ]
