from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0009_sample_projects"),
    ]

    operations = [
        migrations.AddField(
            model_name="project",
            name="next_sample_step",
            field=models.PositiveIntegerField(editable=False, null=True),
        ),
    ]
