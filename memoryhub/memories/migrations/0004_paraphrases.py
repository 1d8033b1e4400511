from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memories", "0003_until"),
    ]

    operations = [
        migrations.AddField(
            model_name="retraction",
            name="gist_digest",
            field=models.CharField(max_length=32, null=True),
        ),
    ]
