"""Writes and filters audit entries."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import partial
from typing import Any, Protocol

from django.db.models import Q, QuerySet

from memoryhub.audit.models import AuditEntry
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.logs import request_id


class Acting(Protocol):
    @property
    def project(self) -> Any: ...
    @property
    def kind(self) -> str: ...
    @property
    def pk(self) -> int | None: ...
    @property
    def name(self) -> str: ...


class Subject(Protocol):
    @property
    def external_id(self) -> str: ...


def subject_digest(project_pk: int, user_id: str) -> str:
    return keyed_digest("subject", f"{project_pk}:{user_id}")


def record(
    actor: Acting,
    action: str,
    target: str = "",
    *,
    user: Subject | None = None,
    subject: str = "",
    shown: Iterable[Subject | None] = (),
    counts: Mapping[str, int] | None = None,
    **details: Any,
) -> None:
    """Writes what an actor did to `target`, which belongs to `user`.

    `shown` are the users whose rows a list displayed. Beside a target, that list gets
    an entry of its own. `details` takes counts and names of fields, never users' text.
    """
    project_pk = actor.project.pk
    if user:
        subject = subject_digest(project_pk, user.external_id)
    listed = {subject_digest(project_pk, one.external_id) for one in shown if one}
    write = partial(
        AuditEntry.objects.create,
        project_pk=project_pk,
        actor_kind=actor.kind,
        actor_pk=actor.pk,
        actor_name=actor.name,
        request_id=request_id.get(),
    )
    if target:
        others = listed - {subject}
        if others:
            thing = action.partition(".")[0]
            write(action=f"{thing}.list", also_shown=sorted(others))
        listed = set()
    write(
        action=action,
        target=target,
        subject=subject,
        also_shown=sorted(listed),
        details={**(counts or {}), **details},
    )


def about(project_pk: int, user_ids: Iterable[str]) -> Q:
    """Matches these users' trail: entries on their records, and lists that had them."""
    trail = Q(pk__in=[])
    for user_id in user_ids:
        trail |= _about_subject(subject_digest(project_pk, user_id))
    return trail


def _about_subject(digest: str) -> Q:
    # Older entries name a record, and also the other users in the list beside it.
    return Q(subject=digest) | Q(target="", also_shown__has_item=digest)


def entries(
    project_pk: int,
    *,
    user_id: str = "",
    subject: str = "",
    action: str = "",
    actor: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[AuditEntry]:
    """A project's entries. `action` is a name such as memory.edit, or half of one."""
    found = AuditEntry.objects.filter(project_pk=project_pk)
    if user_id:
        found = found.filter(about(project_pk, [user_id]))
    elif subject:
        found = found.filter(_about_subject(subject))
    if action:
        found = found.filter(
            Q(action=action)
            | Q(action__startswith=f"{action}.")
            | Q(action__endswith=f".{action}")
        )
    if actor:
        found = found.filter(actor_name=actor)
    if since:
        found = found.filter(created_at__gte=since)
    if until:
        found = found.filter(created_at__lt=until)
    return found
