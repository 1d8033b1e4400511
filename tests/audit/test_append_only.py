import pytest
from django.db import IntegrityError, InternalError, ProgrammingError, connection

from memoryhub.audit.models import AppendOnly, AuditEntry


@pytest.fixture
def entry(api):
    api.remember("I keep bees")
    return AuditEntry.objects.last()


def test_the_model_refuses_to_change_or_delete_an_entry(entry):
    entries = AuditEntry.objects.all()
    for change in (entry.save, entry.delete, entries.delete, entries.update):
        with pytest.raises(AppendOnly):
            change()


def test_the_database_refuses_to_change_an_entry(entry):
    refusals = (IntegrityError, InternalError, ProgrammingError)
    with pytest.raises(refusals, match="append-only"):
        connection.cursor().execute("UPDATE audit_auditentry SET action = 'x'")
