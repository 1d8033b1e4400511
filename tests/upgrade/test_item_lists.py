"""Items that had a row each, some with references to their texts, are packed."""

from importlib import import_module

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from memoryhub.conversations import item_lists
from memoryhub.conversations.models import ItemList
from memoryhub.transfer.archive.prompt_items import TYPES
from tests.clients import assistant

packing = import_module("memoryhub.conversations.migrations.0018_item_lists")


@pytest.fixture
def models_midway(project):
    """The migration's models while both tables exist. The old one is made again."""
    loader = MigrationLoader(connection)
    state = loader.project_state(("conversations", "0017_prompt_references"))
    for operation in packing.Migration.operations[:-1]:
        operation.state_forwards("conversations", state)
    old_model = state.apps.get_model("conversations", "ContextItem")
    with connection.schema_editor() as editor:
        editor.create_model(old_model)
    yield state.apps
    with connection.schema_editor() as editor:
        editor.delete_model(old_model)


def as_old_row(item):
    values = {name: getattr(item, name) for name in TYPES}
    if item.span:
        start, end = item.span
        values |= {"quoted_from": start, "quoted_length": end - start}
    return values


def test_a_packed_prompt_reads_and_is_found_as_before(api, models_midway):
    api.remember("I keep a quokka")
    api.remember("The quokka shop opens at nine", None)
    api.append("old", assistant("The quokka slept all day"), learn=False)
    path = f"contexts/{api.chat('Where did the quokka sleep?')['context_id']}"
    before = api.get(path)
    stored = ItemList.objects.get()
    assert {bool(item.span) for item in stored.items} == {True, False}
    old_model = models_midway.get_model("conversations", "ContextItem")
    for item in reversed(stored.items):
        old_model.objects.create(context_id=stored.context_id, **as_old_row(item))
    ItemList.objects.all().delete()

    packing.pack_items(models_midway, None)

    assert api.get(path) == before
    found = item_lists.holding([api.memories()[0]["id"]])
    assert found.get().links == stored.links


def test_signals_that_were_stored_as_letters_are_read(api, models_midway):
    api.chat("Hello")
    context = models_midway.get_model("conversations", "Context").objects.get()
    context.items.create(position=0, kind="memory", signals="A430B1000")
    packing.pack_items(models_midway, None)
    (item,) = item_lists.items_of(context.pk)
    assert item.signals == {"similarity": 0.43, "coverage": 1.0}
