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
            name="Agent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("transcript_days", models.PositiveIntegerField(blank=True, null=True)),
                ("memory_days", models.PositiveIntegerField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="agents",
                        to="accounts.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AgentVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                (
                    "instructions",
                    models.TextField(
                        blank=True,
                        default="You are a helpful assistant with a long-term memory. Use what you remember about the user when it is relevant. If you remember nothing that answers a question about them, say so rather than guess.",
                    ),
                ),
                ("variables", models.JSONField(blank=True, default=dict)),
                ("model", models.CharField(blank=True, max_length=200)),
                ("temperature", models.FloatField(blank=True, null=True)),
                ("memory", models.BooleanField(default=True)),
                ("private_memory", models.BooleanField(default=False)),
                ("tools", models.BooleanField(default=True)),
                (
                    "extractor",
                    models.CharField(
                        choices=[
                            ("auto", "The agent's model, if it has one"),
                            ("builtin", "Built in, no language model"),
                            ("off", "Don't learn"),
                        ],
                        default="auto",
                        max_length=10,
                    ),
                ),
                ("recall_limit", models.PositiveIntegerField(default=8)),
                ("context_tokens", models.PositiveIntegerField(default=16000)),
                ("backend", models.CharField(blank=True, max_length=40)),
                ("max_messages", models.PositiveIntegerField(blank=True, null=True)),
                ("max_tokens", models.PositiveIntegerField(blank=True, null=True)),
                ("summarize", models.BooleanField(default=False)),
                ("history_ttl", models.PositiveBigIntegerField(blank=True, null=True)),
                ("author", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "agent",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="agents.agent",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="agent",
            name="published",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="agents.agentversion",
            ),
        ),
        migrations.CreateModel(
            name="ModelConnection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("base_url", models.CharField(max_length=500, verbose_name="address")),
                ("model", models.CharField(max_length=200)),
                ("encrypted_key", models.TextField(blank=True)),
                ("is_default", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="connections",
                        to="accounts.project",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="agentversion",
            constraint=models.UniqueConstraint(fields=("agent", "number"), name="one_version_per_number"),
        ),
        migrations.AddConstraint(
            model_name="agent",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_agent_per_name"),
        ),
        migrations.AddConstraint(
            model_name="modelconnection",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="one_connection_per_name"),
        ),
    ]
