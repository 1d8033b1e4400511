from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memories", "0004_stamps"),
    ]

    operations = [
        migrations.AddField(
            model_name="retraction",
            name="gist_digest",
            field=models.CharField(max_length=32, null=True),
        ),
    ]
