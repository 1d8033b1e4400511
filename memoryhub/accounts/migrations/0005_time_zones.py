from django.db import migrations, models

import memoryhub.core.time_zones


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_find_invitation_makers"),
    ]

    operations = [
        migrations.AddField(
            model_name="enduser",
            name="time_zone",
            field=models.CharField(
                blank=True,
                max_length=64,
                validators=[memoryhub.core.time_zones.validate_name],
            ),
        ),
    ]
