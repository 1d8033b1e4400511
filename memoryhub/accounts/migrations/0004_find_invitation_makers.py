"""Gives each open invitation its maker, as the audit log tells."""

from datetime import timedelta

from django.conf import settings
from django.db import migrations

LIFETIME = timedelta(days=7)


def entry_behind(AuditEntry, invitation):
    """The entry that was written just before the invitation, unless it has expired."""
    earlier = AuditEntry.objects.filter(
        project_pk=invitation.project_id,
        action="staff.invite",
        created_at__lte=invitation.expires_at - LIFETIME,
    )
    for entry in earlier.order_by("-created_at", "-pk"):
        if entry.details == {"roles": invitation.roles}:
            return entry
    return None


def find_makers(apps, schema_editor):
    AccessLink = apps.get_model("accounts", "AccessLink")
    AuditEntry = apps.get_model("audit", "AuditEntry")
    Staff = apps.get_model(settings.AUTH_USER_MODEL)
    for invitation in AccessLink.objects.filter(purpose="invite", made_by=None):
        entry = entry_behind(AuditEntry, invitation)
        if entry and entry.actor_kind != "staff":
            continue
        if entry and Staff.objects.filter(pk=entry.actor_pk).exists():
            invitation.made_by_id = entry.actor_pk
            invitation.save(update_fields=["made_by"])
        else:
            # It could be a removed admin's way back in, and another is quickly made.
            invitation.delete()


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0003_versions_and_makers"),
        ("audit", "0002_append_only"),
    ]
    operations = [migrations.RunPython(find_makers, migrations.RunPython.noop)]
