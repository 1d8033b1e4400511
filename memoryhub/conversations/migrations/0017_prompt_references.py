"""Lets a recorded prompt refer to a text. Older records keep their copies."""

from django.db import migrations, models

from memoryhub.conversations.models import context_fields

# Django gives PostgreSQL a second index for LIKE, which nothing asks of `ref`.
DROP_INDEX = "DROP INDEX IF EXISTS conversations_contextitem_ref_e0f06128_like"


class Migration(migrations.Migration):
    dependencies = [("conversations", "0016_signal_progress")]

    operations = [
        migrations.RunSQL(DROP_INDEX, migrations.RunSQL.noop),
        migrations.AddField(
            model_name="contextitem",
            name="quoted_from",
            field=models.IntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="contextitem",
            name="quoted_length",
            field=models.IntegerField(blank=True, null=True),
        ),
        # The columns stay as they are, though Django would rebuild both tables.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="context",
                    name="window",
                    field=context_fields.WindowField(default=list),
                ),
                migrations.AlterField(
                    model_name="contextitem",
                    name="content",
                    field=context_fields.ItemTextField(blank=True),
                ),
                migrations.AlterField(
                    model_name="contextitem",
                    name="signals",
                    field=context_fields.SignalsField(default=dict),
                ),
            ]
        ),
    ]
