from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("conversations", "0002_text_search")]

    operations = [
        migrations.AddField(
            model_name="message",
            name="chosen_model",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name="session",
            name="reply_attempt",
            field=models.BigIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="reply_seen_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
    ]
