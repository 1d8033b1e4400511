"""Indexes again the replies that were stored with a model's thinking in their text."""

from django.db import migrations

from memoryhub.conversations.passages import stretches_of, text_with_calls
from memoryhub.text.thinking import without_thinking
from memoryhub.text.tokens import content_text


def index_again(apps, schema_editor):
    Message = apps.get_model("conversations", "Message")
    Passage = apps.get_model("conversations", "Passage")
    replies = Message.objects.filter(role="assistant", body__icontains="think>")
    for pk in list(replies.values_list("pk", flat=True)):
        body = Message.objects.values_list("body", flat=True).get(pk=pk)
        text = content_text(body.get("content"))
        spoken = without_thinking(text)
        passages = Passage.objects.filter(message=pk)
        old = passages.values(
            "user_id", "private_to", "speaker", "stamp", "embedding_model"
        ).first()
        if spoken == text or old is None:
            continue
        # An empty name has the sweep make a new vector.
        if old["embedding_model"]:
            old["embedding_model"] = ""
        passages.delete()
        searchable = text_with_calls(spoken, body.get("tool_calls") or [])
        Passage.objects.bulk_create(
            Passage(message_id=pk, **old, **stretch._asdict())
            for stretch in stretches_of(searchable)
        )


class Migration(migrations.Migration):
    dependencies = [("conversations", "0008_prompt_pieces")]

    operations = [migrations.RunPython(index_again, migrations.RunPython.noop)]
