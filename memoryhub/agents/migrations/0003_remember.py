from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0002_publishing_and_removed_connections"),
    ]

    operations = [
        migrations.AddField(
            model_name="agentversion",
            name="remember",
            field=models.TextField(blank=True),
        ),
    ]
