"""Moves test users from the ids that were typed for them to reserved ones."""

from contextlib import contextmanager

from django.db import migrations

from memoryhub.accounts.reserved_ids import is_reserved, reserved_id
from memoryhub.audit.log import subject_digest

UNLOCK_AND_LOCK = {
    "sqlite": (
        "DROP TRIGGER audit_is_append_only",
        "CREATE TRIGGER audit_is_append_only BEFORE UPDATE ON audit_auditentry "
        "BEGIN SELECT RAISE(ABORT, 'The audit log is append-only'); END",
    ),
    "postgresql": (
        "ALTER TABLE audit_auditentry DISABLE TRIGGER audit_is_append_only",
        "ALTER TABLE audit_auditentry ENABLE TRIGGER audit_is_append_only",
    ),
}


@contextmanager
def audit_log_unlocked(schema_editor):
    unlock, lock = UNLOCK_AND_LOCK[schema_editor.connection.vendor]
    schema_editor.execute(unlock)
    yield
    schema_editor.execute(lock)


def move_trail(apps, user, new_id):
    """Keeps what was recorded about a test user out of a real namesake's trail."""
    old = subject_digest(user.project_id, user.external_id)
    new = subject_digest(user.project_id, new_id)
    # Anything older is about someone who had the id before, and was erased.
    entries = apps.get_model("audit", "AuditEntry").objects.filter(
        project_pk=user.project_id, created_at__gte=user.created_at
    )
    entries.filter(subject=old).update(subject=new)
    for entry in entries.filter(also_shown__icontains=old):
        entry.also_shown = sorted({*entry.also_shown, new} - {old})
        entry.save(update_fields=["also_shown"])
    erasures = apps.get_model("privacy", "Erasure").objects
    erasures.filter(subject=old, created_at__gte=user.created_at).update(subject=new)


def reserve_ids(apps, schema_editor):
    EndUser = apps.get_model("accounts", "EndUser")
    # Sandbox copies have random ids already.
    test_users = EndUser.objects.filter(is_test=True, copy_of=None)
    typed = [user for user in test_users if not is_reserved(user.external_id)]
    if not typed:
        return
    with audit_log_unlocked(schema_editor):
        for user in typed:
            new_id = reserved_id(user.external_id)
            move_trail(apps, user, new_id)
            # A client asked for these by the typed id, so a real person may hold them.
            user.tokens.all().delete()
            user.name = user.name or user.external_id
            user.external_id = new_id
            user.save(update_fields=["name", "external_id"])


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0004_find_invitation_makers"),
        ("privacy", "0001_initial"),
    ]
    operations = [migrations.RunPython(reserve_ids, migrations.RunPython.noop)]
