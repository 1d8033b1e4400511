"""Finds a pasted address among ids, in any case."""

import django.db.models.functions.text
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0005_time_zones"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="enduser",
            index=models.Index(
                models.F("project"),
                django.db.models.functions.text.Lower("external_id"),
                name="users_by_lower_id",
            ),
        ),
    ]
