"""Writes and filters audit entries."""

from collections.abc import Iterable, Mapping
from datetime import datetime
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
    """`details` takes counts and the names of fields, never their values."""
    project_pk = actor.project.pk
    AuditEntry.objects.create(
        project_pk=project_pk,
        actor_kind=actor.kind,
        actor_pk=actor.pk,
        actor_name=actor.name,
        action=action,
        target=target,
        subject=subject_digest(project_pk, user.external_id) if user else subject,
        also_shown=sorted(
            {subject_digest(project_pk, other.external_id) for other in shown if other}
        ),
        details={**(counts or {}), **details},
        request_id=request_id.get(),
    )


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
    """`action` is a whole name such as memory.edit, or either half of one."""
    given = {"actor_name": actor, "created_at__gte": since, "created_at__lt": until}
    found = AuditEntry.objects.filter(
        project_pk=project_pk, **{key: value for key, value in given.items() if value}
    )
    if action:
        found = found.filter(
            Q(action=action)
            | Q(action__startswith=f"{action}.")
            | Q(action__endswith=f".{action}")
        )
    if digest := subject_digest(project_pk, user_id) if user_id else subject:
        found = found.filter(Q(subject=digest) | Q(also_shown__has_item=digest))
    return found
