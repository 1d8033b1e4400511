"""Deletes what has outlived its project's or agent's limit. Nothing expires until a limit is set."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission, system_actor
from memoryhub.accounts.models import Project
from memoryhub.accounts.users import lock_owner
from memoryhub.audit import log as audit
from memoryhub.audit.models import AuditEntry
from memoryhub.conversations import sessions
from memoryhub.conversations.models import Context, Message
from memoryhub.core.errors import Gone, Invalid, NotFound
from memoryhub.memories import records
from memoryhub.memories.models import Memory
from memoryhub.privacy import storage
from memoryhub.privacy.deletion import remove_messages, remove_session

BATCH = 500
MOST_DAYS = 36_500
Limits = Mapping[str, int | None]


@dataclass(frozen=True)
class Policy:
    """Days by name (`transcript_days`, `memory_days`, `audit_days`), for the project and by agent's pk."""

    project: Limits
    agents: Mapping[int, Limits] = field(default_factory=dict)

    def overdue(self, limit: str, date: str, agent: str = "") -> Q:
        def older(days: int) -> Q:
            return Q(**{f"{date}__lt": timezone.now() - timedelta(days=days)})

        own = {
            pk: days
            for pk, limits in self.agents.items()
            if agent and (days := limits.get(limit))
        }
        due = Q(pk__in=[])
        for pk, days in own.items():
            due |= older(days) & Q(**{agent: pk})
        if general := self.project.get(limit):
            due |= older(general) & ~Q(**{f"{agent or 'pk'}__in": list(own)})
        return due


def policy_of(project: Project) -> Policy:
    limits = {
        name: getattr(project, name)
        for name in ("transcript_days", "memory_days", "audit_days")
    }
    agents = project.agents.values_list("pk", "transcript_days", "memory_days")
    return Policy(
        limits,
        {
            pk: {"transcript_days": said, "memory_days": kept}
            for pk, said, kept in agents
        },
    )


def _due(project: Project, policy: Policy) -> dict[str, QuerySet[Any]]:
    # Memories that belong to no user are the agents' configuration, so only their own expiry applies.
    stale = policy.overdue("memory_days", "stated_at", "learned_by") & Q(
        user__isnull=False
    )
    return {
        "messages": Message.objects.filter(
            policy.overdue("transcript_days", "created_at", "session__agent"),
            session__project=project,
        ),
        "contexts": project.contexts.filter(
            policy.overdue("transcript_days", "created_at", "agent_version__agent")
        ),
        "memories": project.memories.filter(stale | Q(expires_at__lte=timezone.now())),
        "audit_entries": audit.entries(project.pk).filter(
            policy.overdue("audit_days", "created_at")
        ),
    }


def _check(policy: Policy) -> None:
    for limits in (policy.project, *policy.agents.values()):
        for name, days in limits.items():
            if days is not None and not 1 <= days <= MOST_DAYS:
                raise Invalid(
                    f"A limit is 1 to {MOST_DAYS:,} days, or empty for none.",
                    field=name,
                )


def preview(actor: Actor, policy: Policy) -> dict[str, int]:
    actor.require(Permission.ADMINISTER)
    _check(policy)
    return {kind: rows.count() for kind, rows in _due(actor.project, policy).items()}


@transaction.atomic
def set_policy(actor: Actor, policy: Policy) -> None:
    actor.require(Permission.ADMINISTER)
    _check(policy)
    Project.objects.filter(pk=actor.project.pk).update(**policy.project)
    for pk, limits in policy.agents.items():
        actor.project.agents.filter(pk=pk).update(**limits)
    actor.project.refresh_from_db()
    audit.record(
        actor,
        "retention.set",
        counts={name: days or 0 for name, days in policy.project.items()},
    )


def _expire_messages(project: Project, due: QuerySet[Message]) -> int:
    """Facts outlive the transcripts that they came from: they have a limit of their own."""
    rows = list(
        due.exclude(session__user__erasing=True).values_list("session", "seq")[:BATCH]
    )
    for session in project.sessions.filter(pk__in={pk for pk, _ in rows}):
        with suppress(Gone, NotFound), transaction.atomic():
            seqs = [seq for pk, seq in rows if pk == session.pk]
            if len(seqs) == sessions.lock(session).message_count:
                remove_session(session)
            else:
                remove_messages(session, seqs)
    return len(rows)


def _expire_memories(due: QuerySet[Memory]) -> int:
    memories = list(due.defer("vector")[:BATCH])
    for memory in memories:
        with suppress(Gone), transaction.atomic():
            lock_owner(memory.project_id, memory.user_id)
            if due.filter(pk=memory.pk).exists():
                records.remove(memory)
    return len(memories)


def enforce(project: Project) -> dict[str, int]:
    due, total = _due(project, policy_of(project)), Counter[str]()
    while True:
        contexts, entries = (
            list(due[kind].values_list("pk", flat=True)[:BATCH])
            for kind in ("contexts", "audit_entries")
        )
        Context.objects.filter(pk__in=contexts).only("pk").delete()
        done = {
            "contexts": len(contexts),
            "audit_entries": AuditEntry.objects.filter(pk__in=entries).expire(),
            "messages": _expire_messages(project, due["messages"]),
            "memories": _expire_memories(due["memories"]),
        }
        total.update(done)
        if max(done.values()) < BATCH:
            break
    if total := +total:
        audit.record(system_actor(project, "retention"), "retention.run", counts=total)
        storage.scrub_files()
    return dict(total)


def enforce_all() -> None:
    for project in Project.objects.all():
        enforce(project)
