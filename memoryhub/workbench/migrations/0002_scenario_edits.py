from typing import Any

from django.db import migrations, models


def mark_runs_before_the_last_save(apps: Any, schema_editor: Any) -> None:
    """Only the audit log knows when a scenario was last saved."""
    saves = apps.get_model("audit", "AuditEntry").objects.filter(action="scenario.save")
    last_saved = {}
    for entry in saves.order_by("created_at"):
        # A restored entry names a row of another installation.
        if "imported" not in entry.details:
            last_saved[entry.target] = entry.created_at
    for scenario in apps.get_model("workbench", "Scenario").objects.only("pk"):
        saved_at = last_saved.get(f"scenario:{scenario.pk}")
        if saved_at is not None:
            scenario.runs.filter(created_at__lt=saved_at).update(outdated=True)


class Migration(migrations.Migration):
    dependencies = [("workbench", "0001_initial"), ("audit", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="scenario",
            name="version",
            field=models.PositiveIntegerField(default=1),
        ),
        migrations.AddField(
            model_name="scenariorun",
            name="outdated",
            field=models.BooleanField(default=False),
        ),
        migrations.RunPython(mark_runs_before_the_last_save, migrations.RunPython.noop),
    ]
