"""Gives older sessions their version.

It stands alone, since PostgreSQL alters no table that has updates waiting for checks.
"""

from django.db import migrations, models


def note_versions(apps, schema_editor):
    messages = apps.get_model("conversations", "Message").objects
    newest = messages.filter(session=models.OuterRef("pk")).order_by("-seq")
    apps.get_model("conversations", "Session").objects.update(
        agent_version=models.Subquery(newest.values("agent_version")[:1])
    )


class Migration(migrations.Migration):
    dependencies = [("conversations", "0014_metadata_index")]
    operations = [migrations.RunPython(note_versions)]
