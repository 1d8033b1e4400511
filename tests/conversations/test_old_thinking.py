"""The release indexed a reply with its thinking. A migration takes that out."""

from importlib import import_module

from django.apps import apps

from memoryhub.conversations.models import Message
from memoryhub.conversations.passages import forget_cached
from memoryhub.pipeline.embedding import catch_up_batch, waiting_count
from tests.clients import assistant

migration = import_module("memoryhub.conversations.migrations.0009_unindex_thinking")


def test_a_reply_that_was_indexed_with_its_thinking_is_indexed_again(api):
    api.append("s", assistant("Quokkas are small. You have four hives."))
    content = "<think>Quokkas are small.</think>You have four hives."
    Message.objects.update(body={"content": content})
    migration.index_again(apps, None)
    forget_cached(Message.objects.get().session.user_id)
    assert waiting_count() == 1
    catch_up_batch()
    assert api.search("quokkas") == []
    assert api.search("hives") == ["You have four hives."]
