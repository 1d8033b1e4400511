import django.db.models.deletion
import django.db.models.functions.comparison
import django.utils.timezone
from django.db import migrations, models

import memoryhub.core.database
import memoryhub.core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("agents", "0001_initial"),
        ("conversations", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Memory",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "public_id",
                    models.CharField(default=memoryhub.core.ids.memory_id, max_length=40, unique=True),
                ),
                ("name", models.CharField(blank=True, max_length=100)),
                ("description", models.TextField(blank=True)),
                ("content", models.TextField(blank=True)),
                ("tags", models.JSONField(blank=True, default=list)),
                ("metadata", models.JSONField(blank=True, default=dict)),
                (
                    "read_mode",
                    models.CharField(
                        choices=[
                            ("tool_calling", "Recalled when relevant"),
                            ("system_prompt", "Always in the prompt"),
                        ],
                        default="tool_calling",
                        max_length=20,
                    ),
                ),
                (
                    "access",
                    models.CharField(
                        choices=[
                            ("read_write", "Agents may read and change it"),
                            ("read", "Agents may only read it"),
                            ("write", "Agents may only change it"),
                        ],
                        default="read_write",
                        max_length=20,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("superseded", "Superseded"),
                            ("pending", "Pending"),
                            ("muted", "Muted"),
                        ],
                        default="active",
                        max_length=20,
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("given", "Added directly"),
                            ("learned", "Learned"),
                            ("tool", "Saved by the agent"),
                            ("default", "The agent's default"),
                        ],
                        default="given",
                        max_length=10,
                    ),
                ),
                ("version", models.PositiveIntegerField(default=1)),
                ("superseded_at", models.DateTimeField(blank=True, null=True)),
                ("stated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("event_date", models.DateField(blank=True, null=True)),
                ("expires_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("digest", models.CharField(max_length=32)),
                ("slot", models.CharField(blank=True, max_length=30)),
                ("terms", models.TextField(blank=True)),
                ("embedding_model", models.CharField(blank=True, db_index=True, max_length=200)),
                ("stored_in", models.CharField(blank=True, db_index=True, max_length=250)),
                ("vector", memoryhub.core.database.VectorField(null=True)),
                (
                    "agent",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="memories",
                        to="agents.agent",
                    ),
                ),
                (
                    "conflicts_with",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.memory",
                    ),
                ),
                (
                    "learned_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="agents.agent",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memories",
                        to="accounts.project",
                    ),
                ),
                (
                    "superseded_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="predecessors",
                        to="memories.memory",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memories",
                        to="accounts.enduser",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "memories",
            },
        ),
        migrations.CreateModel(
            name="Retraction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("superseded", "Superseded"),
                            ("muted", "Muted"),
                            ("corrected", "Corrected"),
                            ("deleted", "Deleted"),
                        ],
                        max_length=10,
                    ),
                ),
                ("claim_digest", models.CharField(max_length=32)),
                ("sentence_digest", models.CharField(blank=True, max_length=32)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "memory",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="retractions",
                        to="memories.memory",
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="retractions",
                        to="conversations.message",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="retractions",
                        to="accounts.enduser",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveIntegerField()),
                ("content", models.TextField(blank=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("superseded", "Superseded"),
                            ("pending", "Pending"),
                            ("muted", "Muted"),
                        ],
                        max_length=20,
                    ),
                ),
                ("changed", models.JSONField(default=list)),
                ("reason", models.TextField(blank=True)),
                ("author", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "memory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="memories.memory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sentence", models.TextField()),
                (
                    "memory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sources",
                        to="memories.memory",
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sourced",
                        to="conversations.message",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["project", "status", "-id"], name="memories_me_project_eb60f2_idx"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["user", "project", "slot"], name="memories_me_user_id_a9bfa8_idx"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("conflicts_with__isnull", False)),
                fields=["project", "status", "id"],
                name="conflicts",
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.UniqueConstraint(
                models.F("project"),
                django.db.models.functions.comparison.Coalesce("user", 0),
                django.db.models.functions.comparison.Coalesce("agent", 0),
                models.F("name"),
                condition=models.Q(("name", ""), _negated=True),
                name="one_variable_per_name",
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.UniqueConstraint(
                models.F("project"),
                django.db.models.functions.comparison.Coalesce("user", 0),
                django.db.models.functions.comparison.Coalesce("agent", 0),
                models.F("digest"),
                condition=models.Q(("name", "")),
                name="one_memory_per_statement",
            ),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("memory", "version"), name="one_revision_per_version"),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(fields=("memory", "message"), name="one_source_per_message"),
        ),
    ]
