import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import memoryhub.core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "public_id",
                    models.CharField(default=memoryhub.core.ids.erasure_id, max_length=40, unique=True),
                ),
                ("subject", models.CharField(db_index=True, max_length=32)),
                ("user_pks", models.JSONField(default=list)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("preview", "Preview"),
                            ("requested", "Awaiting approval"),
                            ("declined", "Declined"),
                            ("running", "Running"),
                            ("complete", "Complete"),
                        ],
                        db_index=True,
                        max_length=10,
                    ),
                ),
                ("counts", models.JSONField(default=dict)),
                ("backends", models.JSONField(default=list)),
                ("waiting_for", models.JSONField(default=list)),
                ("checks", models.JSONField(default=dict)),
                ("requested_by", models.CharField(max_length=200)),
                ("decided_by", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("completed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="erasures",
                        to="accounts.project",
                    ),
                ),
            ],
        ),
    ]
