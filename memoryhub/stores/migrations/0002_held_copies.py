from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("stores", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="HeldCopy",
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
                (
                    "kind",
                    models.CharField(
                        choices=[("history", "History"), ("memory", "Memory")],
                        max_length=10,
                    ),
                ),
                ("family", models.CharField(max_length=40)),
                ("key", models.CharField(db_index=True, max_length=500)),
                ("holder", models.CharField(blank=True, max_length=40)),
                ("place", models.CharField(blank=True, max_length=64)),
            ],
        ),
    ]
