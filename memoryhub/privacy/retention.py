"""Deletes what has outlived its project's or agent's limit.

Nothing expires until a limit is set. A conversation with an open flag is held back.
"""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission, system_actor
from memoryhub.accounts.locks import lock_owner
from memoryhub.accounts.models import Project
from memoryhub.agents.models import Agent
from memoryhub.audit import log as audit
from memoryhub.audit.models import AuditEntry
from memoryhub.changes.kinds import Remove
from memoryhub.changes.messages import change_messages
from memoryhub.conversations import sessions
from memoryhub.conversations.models import Context, Flag, Message, Session
from memoryhub.conversations.sessions import LockedSession
from memoryhub.core import pacing
from memoryhub.core.database import batches
from memoryhub.core.errors import Gone, Invalid, NotFound
from memoryhub.memories import records
from memoryhub.memories.models import Memory
from memoryhub.privacy import losses, storage
from memoryhub.privacy.deletion import ROWS_PER_STEP, SessionRemoval
from memoryhub.quality import keeping

MOST_DAYS = 36_500
Limits = Mapping[str, int | None]
# Facts outlive the transcripts that they came from: they have a limit of their own.
EXPIRE = Remove(keeps_facts=True)
MESSAGES = Message.ownership.label
PROMPTS = Context.ownership.label
MEMORIES = Memory.ownership.label
AUDIT_ENTRIES = "audit_entries"


def _older_than(days: int, date: str) -> Q:
    return Q(**{f"{date}__lt": timezone.now() - timedelta(days=days)})


@dataclass(frozen=True)
class Policy:
    """Limits for the project, and by each agent's primary key.

    The limits are `transcript_days`, `memory_days` and, for a project, `audit_days`.
    """

    project: Limits
    agents: Mapping[int, Limits] = field(default_factory=dict)

    def overdue(self, limit: str, date: str, agent: str = "") -> Q:
        """The rows whose `date` is past the limit. `agent` leads to their agent."""
        due = Q(pk__in=[])
        has_own_limit = Q(pk__in=[])
        for pk, limits in self.agents.items():
            if agent and (days := limits.get(limit)):
                due |= Q(**{agent: pk}) & _older_than(days, date)
                has_own_limit |= Q(**{agent: pk})
        if days := self.project.get(limit):
            due |= ~has_own_limit & _older_than(days, date)
        return due


def _limits_of(holder: Project | Agent, *names: str) -> Limits:
    return {name: getattr(holder, name) for name in names}


def policy_of(project: Project) -> Policy:
    names = ("transcript_days", "memory_days")
    return Policy(
        _limits_of(project, *names, "audit_days"),
        {agent.pk: _limits_of(agent, *names) for agent in project.agents.all()},
    )


class Overdue:
    """The rows that a policy would delete now."""

    def __init__(self, project: Project, policy: Policy) -> None:
        flagged = Flag.objects.filter(verdict=Flag.Verdict.OPEN).values("session")
        old_messages = Message.objects.filter(
            policy.overdue("transcript_days", "created_at", "session__agent"),
            session__project=project,
        ).exclude(session__user__erasing=True)
        old_contexts = project.contexts.filter(
            policy.overdue("transcript_days", "created_at", "agent_version__agent")
        )
        self.messages = old_messages.exclude(session__in=flagged)
        self.contexts = old_contexts.exclude(session__in=flagged)
        self.held_back = old_messages.filter(session__in=flagged).values("session")

        # Memories with no user are the agents' settings: only their own expiry applies.
        stale = policy.overdue("memory_days", "stated_at", "learned_by")
        self.memories = project.memories.filter(
            (stale & Q(user__isnull=False)) | Q(expires_at__lte=timezone.now())
        )
        self.audit_entries = audit.entries(project.pk).filter(
            policy.overdue("audit_days", "created_at")
        )

    def whole_sessions(self) -> list[int]:
        """The sessions in which every message is overdue."""
        by_session = self.messages.values_list("session", "session__message_count")
        return [
            pk
            for pk, held, due in by_session.annotate(due=Count("pk")).order_by()
            if due == held
        ]


@dataclass(frozen=True)
class Preview:
    counts: dict[str, int]
    # Conversations with overdue messages that an open flag keeps.
    held_back: int


def _check(policy: Policy) -> None:
    for limits in (policy.project, *policy.agents.values()):
        for name, days in limits.items():
            if days is not None and not 1 <= days <= MOST_DAYS:
                raise Invalid(
                    f"A limit is 1 to {MOST_DAYS:,} days, or empty for none.",
                    field=name,
                )


def preview(actor: Actor, policy: Policy) -> Preview:
    actor.require(Permission.ADMINISTER)
    _check(policy)
    overdue = Overdue(actor.project, policy)
    whole = overdue.whole_sessions()
    counts = losses.of_sessions_alone(whole)
    counts[MESSAGES] = overdue.messages.count()
    # Those of the whole sessions are counted already, whatever their age.
    counts[PROMPTS] += overdue.contexts.count() - sum(
        overdue.contexts.filter(session__in=batch).count() for batch in batches(whole)
    )
    counts[MEMORIES] = overdue.memories.count()
    counts[AUDIT_ENTRIES] = overdue.audit_entries.count()
    return Preview(dict(counts), overdue.held_back.distinct().count())


@transaction.atomic
def set_policy(actor: Actor, policy: Policy) -> None:
    actor.require(Permission.ADMINISTER)
    _check(policy)
    Project.objects.filter(pk=actor.project.pk).update(**policy.project)
    for pk, limits in policy.agents.items():
        actor.project.agents.filter(pk=pk).update(**limits)
    actor.project.refresh_from_db()
    days_by_name = {name: days or 0 for name, days in policy.project.items()}
    audit.record(actor, "retention.set", counts=days_by_name)


def _expire_session(session: Session, overdue: Overdue, removed: Counter[str]) -> None:
    # Read under the lock each time, since a flag or a message may have come.
    due = overdue.messages.filter(session=session)

    def is_wholly_due(locked: LockedSession) -> bool:
        if locked.message_count == 0 or locked.message_count != due.count():
            return False
        removed.update(losses.of_sessions_alone([locked.pk]))
        return True

    if SessionRemoval(session, EXPIRE).run(is_wholly_due):
        return
    while True:
        with pacing.step():
            locked = sessions.lock(session)
            messages = list(due.order_by("seq")[:ROWS_PER_STEP])
            with keeping.deleting_messages(locked):
                change_messages(locked, messages, EXPIRE)
        removed[MESSAGES] += len(messages)
        if len(messages) < ROWS_PER_STEP:
            return


def _expire_memories(due: QuerySet[Memory], removed: Counter[str]) -> None:
    newest_first = due.order_by("-pk").values_list("pk", "project", "user")
    for pk, project_pk, user_pk in list(newest_first):
        with suppress(Gone), pacing.step():
            owner = lock_owner(project_pk, user_pk)
            still_due = list(due.filter(pk=pk).defer("vector"))
            records.remove(owner, still_due)
            removed[MEMORIES] += len(still_due)


def enforce(project: Project) -> dict[str, int]:
    """Deletes what is overdue, and returns the counts, named as in the preview."""
    overdue = Overdue(project, policy_of(project))
    removed: Counter[str] = Counter()
    # Newest first: a sandbox copy is then counted before it follows its original.
    session_pks = set(overdue.messages.values_list("session", flat=True).distinct())
    for pk in sorted(session_pks, reverse=True):
        with suppress(Session.DoesNotExist, Gone, NotFound):
            _expire_session(project.sessions.get(pk=pk), overdue, removed)
    _expire_memories(overdue.memories, removed)
    while pks := list(overdue.contexts.values_list("pk", flat=True)[:ROWS_PER_STEP]):
        with pacing.step():
            Context.objects.filter(pk__in=pks).only("pk").delete()
        removed[PROMPTS] += len(pks)
    while pks := list(overdue.audit_entries.values_list("pk", flat=True)[:1000]):
        with pacing.step():
            removed[AUDIT_ENTRIES] += AuditEntry.objects.filter(pk__in=pks).expire()

    counts = {kind: count for kind, count in removed.items() if count}
    if counts:
        audit.record(system_actor(project, "retention"), "retention.run", counts=counts)
        storage.scrub_files()
    return counts


def enforce_all() -> None:
    for project in Project.objects.all():
        enforce(project)
