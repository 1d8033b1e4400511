"""Repeats the erasures that a ledger has and the database doesn't know of.

The database is then older than they are, so it was restored. An erasure that it does
know of is never repeated, and whoever came back after that one keeps their new data.
"""

from collections import defaultdict
from collections.abc import Collection

from django.db import transaction

from memoryhub.accounts.actors import Actor, system_actor
from memoryhub.accounts.models import EndUser, Project
from memoryhub.accounts.users import ensure_user
from memoryhub.audit import log as audit
from memoryhub.conversations import sessions
from memoryhub.conversations.models import ErasedMark
from memoryhub.core.database import in_order
from memoryhub.privacy import erasure, inventory
from memoryhub.privacy.ledger.entries import project_digest
from memoryhub.privacy.models import Erasure, LedgerEntry

ACTOR_NAME = "erasure ledger"
ROWS_PER_READ = 5000


class _ProjectReplay:
    """Finds whom some entries mean, by making the digest of each id in the project."""

    def __init__(self, project: Project, entries: Collection[LedgerEntry]) -> None:
        self.project = project
        self.actor: Actor = system_actor(project, ACTOR_NAME)

        subjects = {entry.subject for entry in entries}
        self.user_pks: dict[str, int] = {}
        users = project.users.values("pk", "external_id")
        for row in in_order(users, size=ROWS_PER_READ):
            subject = audit.subject_digest(project.pk, row["external_id"])
            if subject in subjects:
                self.user_pks[subject] = row["pk"]

        marks = {mark for entry in entries for mark in entry.marks}
        self.unowned_session_pks: dict[str, int] = {}
        unowned = project.sessions.filter(user=None).values("pk", "external_id")
        for row in in_order(unowned, size=ROWS_PER_READ):
            mark = sessions.erased_session_mark(project.pk, row["external_id"])
            if mark in marks:
                self.unowned_session_pks[mark] = row["pk"]

    def _user_of(self, entry: LedgerEntry) -> EndUser | None:
        # Someone who took the id after the erasure is not who was erased.
        return self.project.users.filter(
            pk=self.user_pks.get(entry.subject, 0),
            created_at__lte=entry.erased_at,
            erasing=False,
        ).first()

    def _with_their_sessions(
        self, entry: LedgerEntry, user: EndUser | None
    ) -> EndUser | None:
        """Gives the user the conversations that became theirs only after the backup.

        If the backup doesn't have the user either, a nameless one is made for that.
        """
        theirs = self.unowned_session_pks.keys() & entry.marks
        for mark in sorted(theirs):
            session = self.project.sessions.get(pk=self.unowned_session_pks.pop(mark))
            user = user or ensure_user(self.actor, entry.erasure_id)
            sessions.open_session(
                self.actor,
                session.external_id,
                known=session,
                user_id=user.external_id,
                agent=session.agent,
            )
        return user

    def _receipt_for(self, entry: LedgerEntry) -> Erasure:
        """Has the first receipt's id. The backup may hold it, as a request."""
        found, _ = self.project.erasures.get_or_create(
            public_id=entry.erasure_id,
            defaults={
                "subject": entry.subject,
                "requested_by": ACTOR_NAME,
                "created_at": entry.erased_at,
            },
        )
        return found

    def repeat(self, entry: LedgerEntry) -> Erasure | None:
        """Starts the erasure. None if the database holds nothing of that user."""
        user = self._with_their_sessions(entry, self._user_of(entry))
        marks = [ErasedMark(digest=mark) for mark in entry.marks]
        ErasedMark.objects.bulk_create(marks, ignore_conflicts=True)
        audit.record(
            self.actor, "erasure.repeat", entry.erasure_id, subject=entry.subject
        )
        receipt = self._receipt_for(entry)
        if user is None:
            receipt.status = Erasure.Status.COMPLETE
            receipt.decided_by = ACTOR_NAME
            receipt.counts = inventory.count([])
            receipt.completed_at = entry.erased_at
            receipt.save()
            return None
        receipt.status = Erasure.Status.REQUESTED
        receipt.user_pks = [user.pk]
        receipt.save()
        started = erasure.approve(self.actor, receipt)
        self._forget_files_of_uploads(entry)
        return started

    def _forget_files_of_uploads(self, entry: LedgerEntry) -> None:
        """A backup holds no uploaded file, so the erasure would wait for it in vain."""
        older = self.project.uploads.filter(created_at__lte=entry.erased_at)
        for upload in older.filter(has_file=True):
            if not upload.path.exists():
                older.filter(pk=upload.pk).update(has_file=False)


@transaction.atomic
def start_missing(entries: Collection[LedgerEntry]) -> list[Erasure]:
    """Enters what the database lacks, and returns the erasures that this started."""
    known = set(LedgerEntry.objects.values_list("erasure_id", flat=True))
    missing = [entry for entry in entries if entry.erasure_id not in known]
    missing.sort(key=lambda entry: entry.erased_at)
    LedgerEntry.objects.bulk_create(missing)

    by_project = defaultdict(list)
    for entry in missing:
        by_project[entry.project].append(entry)
    started = []
    for project in Project.objects.all():
        if own_entries := by_project.get(project_digest(project)):
            replay = _ProjectReplay(project, own_entries)
            started += [one for one in map(replay.repeat, own_entries) if one]
    return started
