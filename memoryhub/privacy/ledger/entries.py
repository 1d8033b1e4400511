"""The ledger as the database holds it: an entry for each erasure that was approved."""

from django.utils import timezone

from memoryhub.accounts.models import EndUser, Project
from memoryhub.conversations.models import Session
from memoryhub.conversations.sessions import erased_session_mark, erased_user_mark
from memoryhub.core.crypto import keyed_digest
from memoryhub.privacy.models import Erasure, LedgerEntry

APPROVED = (Erasure.Status.RUNNING, Erasure.Status.COMPLETE)


def project_digest(project: Project) -> str:
    # With the date, since after a restore a new project may get a lost one's key.
    return keyed_digest("project", f"{project.pk}:{project.created_at.timestamp()}")


def _entry_of(erasure: Erasure) -> LedgerEntry:
    """What the erasure's own row can tell, once its user is gone."""
    return LedgerEntry(
        erasure_id=erasure.public_id,
        project=project_digest(erasure.project),
        subject=erasure.subject,
        erased_at=erasure.created_at,
    )


def record(erasure: Erasure, user: EndUser | None) -> None:
    """Enters an erasure as it is approved. One that is being repeated has its entry."""
    entry = _entry_of(erasure)
    if user:
        # Another machine's clock may be ahead of this one's.
        entry.erased_at = max(timezone.now(), user.created_at)
        sessions = Session.objects.filter(user=user).order_by("pk")
        entry.marks = [erased_user_mark(user.project_id, user.external_id)]
        for session_id in sessions.values_list("external_id", flat=True):
            entry.marks.append(erased_session_mark(user.project_id, session_id))
    LedgerEntry.objects.bulk_create([entry], ignore_conflicts=True)


def add_older_erasures() -> None:
    """Enters the erasures of releases that had no ledger.

    This is no migration, since a migration runs before the secret has been checked.
    """
    approved = Erasure.objects.filter(status__in=APPROVED).select_related("project")
    missing = approved.exclude(public_id__in=LedgerEntry.objects.values("erasure_id"))
    LedgerEntry.objects.bulk_create(
        map(_entry_of, missing.order_by("pk")), ignore_conflicts=True
    )
