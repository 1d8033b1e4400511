"""Finds and counts what is held about some users, from what each record declares."""

from collections.abc import Collection
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import BooleanField, Model, QuerySet
from django.db.models.expressions import RawSQL

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Passage, Session
from memoryhub.core import bulk
from memoryhub.memories.models import Memory
from memoryhub.ownership.registry import OwnedModel, owned_models


def with_copies(user: EndUser) -> list[int]:
    """The user, and the sandbox copies that were made of their memory."""
    return [user.pk, *user.copies.values_list("pk", flat=True)]


def _leads_to(model: type[Model], path: str, user_pks: Collection[int]) -> str:
    """SQL for the rows from which this lookup leads to one of the users.

    It goes from index to index. For a large user, a join reads everyone's rows.
    """
    name, _, further = path.partition("__")
    link: Any = model._meta.pk if name == "pk" else model._meta.get_field(name)
    if not further:
        numbers = ", ".join(f"{pk:d}" for pk in user_pks)
        return f'"{link.column}" IN ({numbers or "NULL"})'
    parent = link.related_model
    parents = (
        f'SELECT "{link.target_field.column}" FROM "{parent._meta.db_table}" '
        f"WHERE {_leads_to(parent, further, user_pks)}"
    )
    return bulk.is_among(f'"{link.column}"', parents)


def leading_to(
    model: type[Model], path: str, user_pks: Collection[int]
) -> QuerySet[Any]:
    """As filtering by `path__in`, for reading all the rows at once `bulk.by_index`."""
    condition = RawSQL(_leads_to(model, path, user_pks), [], BooleanField())
    return model._base_manager.filter(condition).order_by()


class _Count(NamedTuple):
    model: OwnedModel
    total: str = "count(*)"
    condition: str = "true"
    # A shorter way to the user than the model's own.
    path: str = ""

    def sql(self, user_pks: Collection[int]) -> str:
        path = self.path or self.model.ownership.user
        return (
            f'(SELECT {self.total} FROM "{self.model._meta.db_table}" '
            f"WHERE {_leads_to(self.model, path, user_pks)} AND {self.condition})"
        )


def _records(model: OwnedModel) -> _Count:
    if counted_by := model.ownership.counted_by:
        return _Count(model, total=f'coalesce(sum("{counted_by}"), 0)')
    return _Count(model)


# What a receipt names besides the records.
PARTS = [
    ("vectors", _Count(Passage, condition="vector IS NOT NULL", path="user")),
    ("vectors", _Count(Memory, condition="vector IS NOT NULL")),
    ("summaries", _Count(Session, condition="summary <> ''")),
    ("histories", _Count(Session, condition="backend <> ''")),
    ("sandbox_copies", _Count(EndUser, condition="copy_of_id IS NOT NULL")),
]


def count(user_pks: Collection[int]) -> dict[str, int]:
    """In one statement, so that the counts are those of one moment."""
    wanted = [(model.ownership.kind, _records(model)) for model in owned_models()]
    wanted += PARTS
    with bulk.by_index(), connection.cursor() as cursor:
        cursor.execute("SELECT " + ", ".join(one.sql(user_pks) for _, one in wanted))
        totals = cursor.fetchone()
    counts: dict[str, int] = {}
    for (kind, _), total in zip(wanted, totals, strict=True):
        counts[kind] = counts.get(kind, 0) + int(total)
    return counts
