"""Writes and filters audit entries."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import partial
from typing import Any, Protocol

from django.db import connection
from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from memoryhub.audit.models import AuditEntry
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.logs import request_id
from memoryhub.core.querying.narrowing import Condition, Narrowed, either, selected


class Acting(Protocol):
    """What the log needs of an `Actor`, whose package lies above this one."""

    @property
    def project(self) -> Any: ...
    @property
    def kind(self) -> str: ...
    @property
    def pk(self) -> int | None: ...
    @property
    def name(self) -> str: ...


class Subject(Protocol):
    """What the log needs of an `EndUser`."""

    @property
    def external_id(self) -> str: ...


def subject_digest(project_pk: int, user_id: str) -> str:
    """What the log stores in place of a user's id, so that it can outlive them."""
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

    Where only the user's digest is known, give it as `subject`. `shown` are the users
    whose rows a list displayed. If there is a target too, that list gets an entry of
    its own. `counts` and `details` take numbers and names of fields, never users' text.
    """
    project_pk = actor.project.pk
    if user:
        subject = subject_digest(project_pk, user.external_id)
    listed = {
        subject_digest(project_pk, person.external_id) for person in shown if person
    }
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


def _shown_in_lists(digest: str) -> RawSQL:
    """Selects the entries of lists that had this user, from a migration's index."""
    if connection.vendor == "postgresql":
        return RawSQL(
            "SELECT id FROM audit_auditentry WHERE target = '' AND also_shown ? %s",
            [digest],
        )
    return RawSQL("SELECT entry_id FROM audit_shown WHERE digest = %s", [digest])


def _trail(found: QuerySet[AuditEntry], digests: list[str]) -> QuerySet[AuditEntry]:
    """These users' trail: entries on their records, and lists that had them."""
    if not digests:
        return found.none()
    # An older entry may have both a target and `also_shown`. It is about its subject
    # alone, so `also_shown` counts only without a target.
    holds = Q(subject__in=digests)
    on_theirs = selected(AuditEntry.objects.filter(holds))
    for digest in digests:
        holds |= Q(target="", also_shown__has_item=digest)
    candidates = either(on_theirs, *map(_shown_in_lists, digests))
    return Narrowed(found, [Condition(holds, candidates)]).all()


def entries(
    project_pk: int,
    *,
    user_ids: Iterable[str] | None = None,
    action: str = "",
    actor: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[AuditEntry]:
    """A project's entries, narrowed by the filters that are given.

    `action` is a whole name such as "memory.edit", or a half: "memory" or "edit".
    """
    found: QuerySet[AuditEntry] = AuditEntry.objects.filter(project_pk=project_pk)
    if user_ids is not None:
        found = _trail(found, [subject_digest(project_pk, one) for one in user_ids])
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
