"""Every table that holds a user's data. Erasure counts, empties and re-checks exactly these."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.db.models import Model, QuerySet

from memoryhub.accounts.models import BrowserToken, EndUser
from memoryhub.conversations.models import (
    Context,
    ContextItem,
    Flag,
    Message,
    Note,
    Passage,
    Session,
)
from memoryhub.memories.models import Memory, Retraction, Revision, Source
from memoryhub.workbench.models import Fork, Scenario, ScenarioRun


@dataclass(frozen=True)
class Holding:
    kind: str
    model: type[Model]
    owner: str

    def rows(self, user_pks: Collection[int]) -> QuerySet[Any]:
        return self.model._default_manager.filter(**{f"{self.owner}__in": user_pks})


# Each comes before what it points to, so that no delete cascades into an unbounded one.
HOLDINGS = [
    Holding("scenario_runs", ScenarioRun, "scenario__user"),
    Holding("scenarios", Scenario, "user"),
    Holding("forks", Fork, "session__user"),
    Holding("notes", Note, "session__user"),
    Holding("flags", Flag, "session__user"),
    Holding("retractions", Retraction, "user"),
    Holding("sources", Source, "memory__user"),
    Holding("revisions", Revision, "memory__user"),
    Holding("memories", Memory, "user"),
    Holding("index_entries", Passage, "message__session__user"),
    Holding("messages", Message, "session__user"),
    Holding("context_items", ContextItem, "context__user"),
    Holding("contexts", Context, "user"),
    Holding("sessions", Session, "user"),
    Holding("tokens", BrowserToken, "user"),
    Holding("users", EndUser, "pk"),
]


def with_copies(user: EndUser) -> list[int]:
    """The user, and the sandbox copies that were made of their memory."""
    return [user.pk, *user.copies.values_list("pk", flat=True)]


def messages_left(user_pks: Collection[int]) -> int:
    return Message.objects.filter(session__user__in=user_pks).count()


def count(user_pks: Collection[int]) -> dict[str, int]:
    counts = {holding.kind: holding.rows(user_pks).count() for holding in HOLDINGS}
    passages = Passage.objects.filter(user__in=user_pks, vector__isnull=False)
    memories = Memory.objects.filter(user__in=user_pks, vector__isnull=False)
    sessions = Session.objects.filter(user__in=user_pks)
    return counts | {
        "vectors": passages.count() + memories.count(),
        "summaries": sessions.exclude(summary="").count(),
        "histories": sessions.exclude(backend="").count(),
        "sandbox_copies": EndUser.objects.filter(
            pk__in=user_pks, copy_of__isnull=False
        ).count(),
    }
