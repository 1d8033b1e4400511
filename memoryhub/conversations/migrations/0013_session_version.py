"""Each session notes the agent version of its newest message."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_time_zones"),
        ("agents", "0004_profile"),
        ("conversations", "0012_settings_left_out"),
    ]

    operations = [
        migrations.AddField(
            model_name="session",
            name="agent_version",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="agents.agentversion",
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                fields=["project", "agent_version", "-last_message_at", "-id"],
                name="active_sessions_by_version",
            ),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                fields=["project", "agent_version", "-id"], name="sessions_by_version"
            ),
        ),
    ]
