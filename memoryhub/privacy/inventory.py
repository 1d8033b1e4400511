"""Counts what is held about some users, from what each record declares."""

from collections.abc import Collection

from django.db.models import Sum

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Passage, Session
from memoryhub.memories.models import Memory
from memoryhub.ownership.registry import OwnedModel, owned_models, rows_of


def with_copies(user: EndUser) -> list[int]:
    """The user, and the sandbox copies that were made of their memory."""
    return [user.pk, *user.copies.values_list("pk", flat=True)]


def _records(model: OwnedModel, user_pks: Collection[int]) -> int:
    rows = rows_of(model, user_pks)
    if counted_by := model.ownership.counted_by:
        return rows.aggregate(total=Sum(counted_by, default=0))["total"]
    return rows.count()


def count(user_pks: Collection[int]) -> dict[str, int]:
    counts = {
        model.ownership.kind: _records(model, user_pks) for model in owned_models()
    }
    passages = Passage.objects.filter(user__in=user_pks, vector__isnull=False)
    memories = rows_of(Memory, user_pks).filter(vector__isnull=False)
    sessions = rows_of(Session, user_pks)
    return counts | {
        "vectors": passages.count() + memories.count(),
        "summaries": sessions.exclude(summary="").count(),
        "histories": sessions.exclude(backend="").count(),
        "sandbox_copies": rows_of(EndUser, user_pks).exclude(copy_of=None).count(),
    }
