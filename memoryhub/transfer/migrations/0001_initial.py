import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("checking", "Checking"),
                            ("ready", "Ready to import"),
                            ("blocked", "Needs an answer"),
                            ("importing", "Importing"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="checking",
                        max_length=10,
                    ),
                ),
                ("size", models.BigIntegerField()),
                ("has_file", models.BooleanField(db_index=True, default=True)),
                ("options", models.JSONField(default=dict)),
                ("question", models.JSONField(default=dict)),
                ("sample", models.JSONField(default=list)),
                ("percent", models.PositiveSmallIntegerField(default=0)),
                ("report", models.JSONField(default=dict)),
                ("error", models.TextField(blank=True)),
                ("holder", models.CharField(blank=True, max_length=40)),
                ("author", models.CharField(max_length=200)),
                ("author_pk", models.BigIntegerField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="uploads",
                        to="accounts.project",
                    ),
                ),
            ],
        ),
    ]
