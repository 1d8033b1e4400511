import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models
from pgvector.django import VectorExtension

import memoryhub.core.database
import memoryhub.core.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("agents", "0001_initial"),
    ]

    operations = [
        VectorExtension(),
        migrations.CreateModel(
            name="ErasedMark",
            fields=[
                ("digest", models.CharField(max_length=32, primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Context",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "public_id",
                    models.CharField(default=memoryhub.core.ids.context_id, max_length=40, unique=True),
                ),
                ("model", models.CharField(blank=True, max_length=200)),
                ("backend", models.CharField(blank=True, max_length=40)),
                ("query", models.TextField(blank=True)),
                ("question_seq", models.PositiveIntegerField(null=True)),
                ("layout", models.JSONField(default=list)),
                ("window", models.JSONField(default=list)),
                ("tokens", models.JSONField(default=dict)),
                ("timings", models.JSONField(default=dict)),
                ("warnings", models.JSONField(default=list)),
                ("error", models.CharField(blank=True, max_length=40)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "agent_version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="agents.agentversion",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="contexts",
                        to="accounts.project",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="contexts",
                        to="accounts.enduser",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ContextItem",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("variable", "Variable"),
                            ("memory", "Memory"),
                            ("message", "Message"),
                            ("summary", "Summary"),
                            ("correction", "Correction"),
                            ("turn", "Turn"),
                        ],
                        max_length=10,
                    ),
                ),
                ("ref", models.CharField(blank=True, db_index=True, max_length=40)),
                ("version", models.PositiveIntegerField(null=True)),
                ("content", models.TextField(blank=True)),
                ("rendered", models.TextField(blank=True)),
                ("score", models.FloatField(null=True)),
                ("signals", models.JSONField(default=dict)),
                (
                    "dropped",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("irrelevant", "Not relevant enough"),
                            ("ranked_low", "Ranked below the agent's recall limit"),
                            ("budget", "Cut by the token budget"),
                            ("superseded", "Superseded by a newer fact"),
                            ("repeated", "Already in the prompt"),
                            ("no_access", "The agent may not read it"),
                        ],
                        max_length=12,
                    ),
                ),
                ("scrubbed", models.BooleanField(default=False)),
                (
                    "context",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="items",
                        to="conversations.context",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("external_id", models.CharField(max_length=200, verbose_name="session id")),
                ("last_seq", models.PositiveIntegerField(default=0)),
                ("message_count", models.PositiveIntegerField(default=0)),
                ("deleted_turns", models.JSONField(blank=True, default=list)),
                ("backend", models.CharField(blank=True, max_length=40)),
                ("chosen_backend", models.CharField(blank=True, max_length=40)),
                ("history_start", models.PositiveIntegerField(default=1)),
                ("history_version", models.BigIntegerField(default=memoryhub.core.ids.new_epoch)),
                ("history_holder", models.CharField(blank=True, max_length=40)),
                ("history_expires_at", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("summary", models.TextField(blank=True)),
                ("summary_seq", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("last_message_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="sessions",
                        to="agents.agent",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sessions",
                        to="accounts.project",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sessions",
                        to="accounts.enduser",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField()),
                ("author", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="conversations.session",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "public_id",
                    models.CharField(default=memoryhub.core.ids.message_id, max_length=40, unique=True),
                ),
                ("seq", models.PositiveIntegerField()),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("system", "System"),
                            ("developer", "Developer"),
                            ("user", "User"),
                            ("assistant", "Assistant"),
                            ("tool", "Tool"),
                        ],
                        max_length=10,
                    ),
                ),
                ("body", models.JSONField(default=dict)),
                ("metadata", models.JSONField(blank=True, default=dict)),
                ("fingerprints", models.TextField(blank=True)),
                (
                    "origin",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "Sent by the client"),
                            ("model", "Model"),
                            ("builtin", "Built-in responder"),
                            ("tool", "Memory tool"),
                        ],
                        max_length=10,
                    ),
                ),
                ("pinned", models.BooleanField(default=False)),
                ("replaced", models.BooleanField(default=False)),
                ("withheld", models.CharField(blank=True, max_length=10)),
                (
                    "learning",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "Not learned from"),
                            ("waiting", "Waiting"),
                            ("no_user", "Waiting For User"),
                            ("model", "Waiting For Model"),
                            ("done", "Done"),
                        ],
                        max_length=10,
                    ),
                ),
                ("lessons", models.JSONField(blank=True, default=list)),
                ("created_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("version", models.PositiveIntegerField(default=1)),
                ("edited_at", models.DateTimeField(blank=True, null=True)),
                ("redacted", models.BooleanField(default=False)),
                (
                    "agent_version",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="agents.agentversion",
                    ),
                ),
                (
                    "context",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="replies",
                        to="conversations.context",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="conversations.session",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Flag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("author", models.CharField(max_length=200)),
                (
                    "verdict",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("", "Open"),
                            ("wrong", "The reply was wrong"),
                            ("fine", "The reply was fine"),
                        ],
                        db_index=True,
                        max_length=10,
                    ),
                ),
                ("decided_by", models.CharField(blank=True, max_length=200)),
                ("decided_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "message",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="flags",
                        to="conversations.message",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="flags",
                        to="conversations.session",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="context",
            name="session",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="contexts",
                to="conversations.session",
            ),
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("private_to", models.BigIntegerField(null=True)),
                ("start", models.PositiveIntegerField()),
                ("end", models.PositiveIntegerField()),
                ("traits", models.PositiveSmallIntegerField(default=0)),
                ("speaker", models.BigIntegerField(default=0)),
                ("stamp", models.BigIntegerField(default=0)),
                ("embedding_model", models.CharField(db_index=True, max_length=200, null=True)),
                ("terms", models.TextField(blank=True)),
                ("vector", memoryhub.core.database.VectorField(null=True)),
                (
                    "message",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="passages",
                        to="conversations.message",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="accounts.enduser",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["user", "stamp"], name="conversatio_user_id_f6cc0b_idx")],
            },
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(
                fields=["project", "-last_message_at", "-id"], name="conversatio_project_5cdc3e_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="session",
            constraint=models.UniqueConstraint(fields=("project", "external_id"), name="one_session_per_id"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("pinned", True)), fields=["session", "seq"], name="pinned_messages"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["learning", "session"], name="messages_by_learning"),
        ),
        migrations.AddConstraint(
            model_name="message",
            constraint=models.UniqueConstraint(fields=("session", "seq"), name="one_message_per_seq"),
        ),
    ]
