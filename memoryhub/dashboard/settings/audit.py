"""The audit log, as a page and as CSV."""

from collections.abc import Iterator
from datetime import tzinfo

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils import timezone

from memoryhub.accounts import pasted
from memoryhub.accounts.actors import Permission
from memoryhub.accounts.users import users_meant
from memoryhub.audit import log, wording
from memoryhub.audit.models import AuditEntry
from memoryhub.core.database import batches, in_order
from memoryhub.core.errors import Invalid
from memoryhub.dashboard.settings.audit_targets import name_targets
from memoryhub.dashboard.shared import filters
from memoryhub.dashboard.shared.screen import PageRequest, page_of, screen
from memoryhub.text.spellings import any_spelling
from memoryhub.transfer.exports.downloads import download
from memoryhub.transfer.exports.tables import csv_lines

MOST_USERS = 50
COLUMNS = [
    "time",
    "actor",
    "actor_kind",
    "action",
    "target",
    "subject",
    "details",
    "request_id",
]


class AuditFilter(filters.Filter):
    user = forms.CharField(label="About user (id or e-mail)", required=False)
    actor_name = forms.CharField(label="Person or key", required=False, max_length=200)
    action = filters.options("Action", (wording.VERBS | wording.TOPICS).items())
    since = filters.day_field("From")
    until = filters.day_field("To")

    def rows(self) -> QuerySet[AuditEntry]:
        given = self.given
        found = log.entries(
            self.actor.project.pk,
            user_ids=self._meant(given["user"]) if "user" in given else None,
            action=given.get("action", ""),
            since=filters.start_of(given.get("since")),
            until=filters.start_of(given.get("until"), days_later=1),
        )
        if "actor_name" in given:
            found = found.filter(actor_name__regex=any_spelling(given["actor_name"]))
        return found

    def _meant(self, text: str) -> list[str]:
        """The ids of the users whom the text means.

        It is tried as an id first, since an erased user has nothing else.
        """
        project_pk = self.actor.project.pk
        if log.entries(project_pk, user_ids=[text]).exists():
            return [text]
        users = users_meant(self.actor, text)[: MOST_USERS + 1]
        user_ids = [user.external_id for user in users] or pasted.addresses_in(text)
        if len(user_ids) > MOST_USERS:
            raise Invalid(f"That fits more than {MOST_USERS} users. Give one's id.")
        return user_ids


@screen(Permission.ADMINISTER)
def audit_log(request: PageRequest) -> HttpResponse:
    form = AuditFilter(request)
    page = page_of(request, form.rows())
    targets = name_targets(request, page.rows)
    rows = [
        (entry, wording.action_of(entry), targets[entry.pk], wording.details_of(entry))
        for entry in page.rows
    ]
    return render(
        request, "settings/audit.html", {"filter": form, "page": page, "rows": rows}
    )


def _cells(
    request: PageRequest, entries: QuerySet[AuditEntry], zone: tzinfo
) -> Iterator[list[str]]:
    """The rows of the CSV file.

    They name staff, but never users, since an erasure can't reach a downloaded file.
    """
    yield COLUMNS
    for batch in batches(in_order(entries)):
        on_staff = [entry for entry in batch if entry.target.startswith("staff:")]
        members = name_targets(request, on_staff)
        for entry in batch:
            details = wording.details_of(entry)
            if entry.pk in members:
                details = f"person: {members[entry.pk].label}, {details}"
            yield [
                entry.created_at.astimezone(zone).isoformat(),
                entry.actor_name,
                entry.actor_kind,
                entry.action,
                entry.target,
                entry.subject,
                details,
                entry.request_id,
            ]


@screen(Permission.ADMINISTER)
def export(request: PageRequest) -> HttpResponseBase:
    rows = AuditFilter(request).strictly().rows()
    log.record(request.actor, "audit.export", entries=rows.count())
    # Read here, because the file is written after the viewer's zone has been unset.
    zone = timezone.get_current_timezone()
    return download(csv_lines(_cells(request, rows, zone)), "audit.csv")
