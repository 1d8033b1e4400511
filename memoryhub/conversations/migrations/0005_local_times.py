import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0004_queued_learning"),
    ]

    operations = [
        migrations.AddField(
            model_name="message",
            name="utc_offset",
            field=models.SmallIntegerField(
                blank=True,
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(-1439),
                    django.core.validators.MaxValueValidator(1439),
                ],
            ),
        ),
    ]
