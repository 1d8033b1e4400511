"""Records the copies that programs' own objects were given before any were recorded."""

from django.conf import settings
from django.db import migrations

PREFIX = "python-"
FAMILY_LENGTH = 32


def find_copies(apps, schema_editor):
    found = set()
    memories = apps.get_model("memories", "Memory").objects
    stored = memories.filter(stored_in__startswith=PREFIX)
    for label, key in stored.values_list("stored_in", "public_id"):
        found.add(("memory", label.partition(" ")[0], key))

    sessions = apps.get_model("conversations", "Session").objects
    stored = sessions.filter(backend__startswith=PREFIX)
    for name, project, session_id in stored.values_list(
        "backend", "project__name", "external_id"
    ):
        key = f"{settings.AGENT_MEMORY_KEY_PREFIX}{project}:{session_id}"
        found.add(("history", name, key))

    removals = apps.get_model("stores", "PendingRemoval").objects
    waiting = removals.filter(store__startswith=PREFIX)
    found.update(waiting.values_list("kind", "store", "key"))

    configured = {*settings.AGENT_MEMORY_BACKENDS, *settings.MEMORYHUB_STORES}
    HeldCopy = apps.get_model("stores", "HeldCopy")
    HeldCopy.objects.bulk_create(
        HeldCopy(kind=kind, family=name[:FAMILY_LENGTH], key=key)
        for kind, name, key in found
        if name not in configured
    )


class Migration(migrations.Migration):
    dependencies = [
        ("stores", "0002_held_copies"),
        ("conversations", "0001_initial"),
        ("memories", "0001_initial"),
    ]

    operations = [migrations.RunPython(find_copies, migrations.RunPython.noop)]
