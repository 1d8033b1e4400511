import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memories", "0002_text_search"),
    ]

    operations = [
        migrations.AddField(
            model_name="memory",
            name="until",
            field=models.DateField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="memory",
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
        migrations.AddField(
            model_name="revision",
            name="until",
            field=models.DateField(blank=True, null=True),
        ),
    ]
