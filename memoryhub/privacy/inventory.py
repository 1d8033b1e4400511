"""Finds and counts what is held about some users, from what each record declares."""

from collections.abc import Collection
from typing import Any

from django.db.models import Model, QuerySet, Sum

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Passage, Session
from memoryhub.core import bulk
from memoryhub.memories.models import Memory
from memoryhub.ownership.registry import OwnedModel, owned_models


def with_copies(user: EndUser) -> list[int]:
    """The user, and the sandbox copies that were made of their memory."""
    return [user.pk, *user.copies.values_list("pk", flat=True)]


def _along(model: type[Model], path: str, user_pks: Collection[int]) -> QuerySet[Any]:
    name, _, further = path.partition("__")
    rows = model._base_manager.order_by()
    if not further:
        return rows.filter(**{f"{name}__in": user_pks})
    link: Any = model._meta.get_field(name)
    parents = _along(link.related_model, further, user_pks)
    return rows.filter(bulk.Among(name, parents))


def held(model: OwnedModel, user_pks: Collection[int]) -> QuerySet[Any]:
    """As `rows_of`, for reading them all at once.

    It goes from index to index. For a large user, a join reads everyone's rows.
    """
    return _along(model, model.ownership.user, user_pks)


def _records(model: OwnedModel, user_pks: Collection[int]) -> int:
    rows = held(model, user_pks)
    if counted_by := model.ownership.counted_by:
        return rows.aggregate(total=Sum(counted_by, default=0))["total"]
    return rows.count()


@bulk.by_index()
def count(user_pks: Collection[int]) -> dict[str, int]:
    counts = {
        model.ownership.kind: _records(model, user_pks) for model in owned_models()
    }
    passages = Passage.objects.filter(user__in=user_pks, vector__isnull=False)
    memories = held(Memory, user_pks).filter(vector__isnull=False)
    sessions = held(Session, user_pks)
    return counts | {
        "vectors": passages.count() + memories.count(),
        "summaries": sessions.exclude(summary="").count(),
        "histories": sessions.exclude(backend="").count(),
        "sandbox_copies": held(EndUser, user_pks).exclude(copy_of=None).count(),
    }
