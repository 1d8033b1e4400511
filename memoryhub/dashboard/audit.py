from collections.abc import Iterator
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render

from memoryhub.accounts.actors import Permission
from memoryhub.accounts.users import users_called
from memoryhub.audit import log
from memoryhub.audit.models import AuditEntry
from memoryhub.dashboard import filters
from memoryhub.dashboard.screen import PageRequest, link, page_of, screen
from memoryhub.transfer.downloads import download
from memoryhub.transfer.tables import csv_lines

VERBS = {
    "view": "Viewed",
    "list": "Listed",
    "search": "Searched",
    "add": "Added",
    "edit": "Edited",
    "redact": "Redacted",
    "delete": "Deleted",
    "export": "Exported",
}
TOPICS = {
    "erasure": "Erasures",
    "flag": "Flags",
    "agent": "Agents",
    "key": "Keys",
    "staff": "Staff",
}
NOUNS = {"session": "conversation", "review": "review item", "audit": "audit log"}
PLURALS = {"memory": "memories"}
SCREENS = {
    "session": "conversation",
    "user": "user",
    "mem": "memory",
    "msg": "message",
    "era": "erasure",
}


class AuditFilter(filters.Filter):
    user = forms.CharField(label="About user (id or e-mail)", required=False)
    actor_name = forms.CharField(label="Person or key", required=False)
    action = filters.options("Action", (VERBS | TOPICS).items())
    since = filters.day_field("From")
    until = filters.day_field("To")

    def rows(self) -> QuerySet[AuditEntry]:
        given = self.given
        known = (
            users_called(self.actor, given["user"]).first() if "user" in given else None
        )
        return log.entries(
            self.actor.project.pk,
            user_id=known.external_id if known else given.get("user", ""),
            actor=given.get("actor_name", ""),
            action=given.get("action", ""),
            since=filters.start_of(given.get("since")),
            until=filters.start_of(given.get("until"), days_later=1),
        )


def _sentence(action: str) -> str:
    thing, _, verb = action.rpartition(".")
    noun = NOUNS.get(thing, thing)
    if verb == "list":
        noun = PLURALS.get(noun, f"{noun}s")
    return (
        f"{VERBS[verb]} {noun}".strip()
        if verb in VERBS
        else f"{noun.capitalize()}: {verb}"
    )


def _target_link(request: PageRequest, target: str) -> str:
    kind, _, pk = target.replace("_", ":").partition(":")
    if (
        kind not in SCREENS
        or not pk.isalnum()
        or (":" in target and not pk.isdecimal())
    ):
        return ""
    return link(request, SCREENS[kind], pk if ":" in target else target)


def _details(entry: AuditEntry) -> str:
    shown = {
        name: " ".join(value) if isinstance(value, list) else value
        for name, value in entry.details.items()
        if value
    }
    return ", ".join(
        f"{name.replace('_', ' ')}: {value}" for name, value in shown.items()
    )


@screen(Permission.ADMINISTER)
def audit_log(request: PageRequest) -> HttpResponse:
    form = AuditFilter(request)
    page = page_of(request, form.rows())
    rows = [
        (
            entry,
            _sentence(entry.action),
            _target_link(request, entry.target),
            _details(entry),
        )
        for entry in page.rows
    ]
    return render(request, "audit.html", {"filter": form, "page": page, "rows": rows})


def _cells(entries: QuerySet[AuditEntry]) -> Iterator[list[Any]]:
    yield [
        "time",
        "actor",
        "actor_kind",
        "action",
        "target",
        "subject",
        "details",
        "request_id",
    ]
    for entry in entries.order_by("pk").iterator():
        who = [entry.actor_name, entry.actor_kind]
        yield [
            entry.created_at.isoformat(),
            *who,
            entry.action,
            entry.target,
            entry.subject,
            _details(entry),
            entry.request_id,
        ]


@screen(Permission.ADMINISTER)
def export(request: PageRequest) -> HttpResponseBase:
    rows = AuditFilter(request).strictly().rows()
    log.record(request.actor, "audit.export", entries=rows.count())
    return download(csv_lines(_cells(rows)), "audit.csv")
