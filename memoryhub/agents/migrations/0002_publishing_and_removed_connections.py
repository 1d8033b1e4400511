from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def date_publications(apps: Any, schema_editor: Any) -> None:
    """Only the audit log knows which versions were once published."""
    versions = apps.get_model("agents", "AgentVersion").objects
    entries = apps.get_model("audit", "AuditEntry").objects
    for entry in entries.filter(action="agent.publish").order_by("created_at"):
        # A restored entry names an agent of another installation.
        if "imported" in entry.details:
            continue
        published = versions.filter(
            agent=entry.target.removeprefix("agent:"), number=entry.details["version"]
        )
        published.update(published_at=entry.created_at)


def mark_versions_that_name_a_connection(apps: Any, schema_editor: Any) -> None:
    versions = apps.get_model("agents", "AgentVersion").objects
    for connection in apps.get_model("agents", "ModelConnection").objects.all():
        naming_it = versions.filter(
            agent__project=connection.project_id, model=connection.name
        )
        naming_it.update(names_connection=True)


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("agents", "0001_initial"),
        ("audit", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="agentversion",
            name="published_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="agentversion",
            name="names_connection",
            field=models.BooleanField(blank=True, null=True),
        ),
        migrations.CreateModel(
            name="RemovedConnection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True,
                        primary_key=True,
                        serialize=False,
                        verbose_name="ID",
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="removed_connections",
                        to="accounts.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("project", "name"),
                        name="one_removed_connection_per_name",
                    )
                ],
            },
        ),
        migrations.RunPython(date_publications, migrations.RunPython.noop),
        migrations.RunPython(
            mark_versions_that_name_a_connection, migrations.RunPython.noop
        ),
    ]
