"""Lists the test users, whom most lists leave out."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("accounts", "0011_letter_pairs")]

    operations = [
        migrations.AddIndex(
            model_name="enduser",
            index=models.Index(
                fields=["id"], name="test_users", condition=models.Q(is_test=True)
            ),
        ),
    ]
