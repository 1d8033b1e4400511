"""Makes models of a prepared query's rows, as Django would, but planned once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.db.models import Model
from django.db.models.base import ModelState


@dataclass(frozen=True)
class ModelBuilder:
    """Where one model's fields lie in a row, and the models that come with it."""

    model: type[Model]
    columns: slice
    names: list[str]
    key_column: int
    related: list["Relation"]

    @classmethod
    def of(cls, described: dict[str, Any], select: Sequence[Any]) -> "ModelBuilder":
        """`described` is a compiler's `klass_info`, and `select` its columns."""
        model = described["model"]
        positions = described["select_fields"]
        names = [select[position][0].target.attname for position in positions]
        related = [
            Relation(cls.of(one, select), one["local_setter"], one["remote_setter"])
            for one in described.get("related_klass_infos", [])
        ]
        key_column = positions[names.index(model._meta.pk.attname)]
        columns = slice(positions[0], positions[-1] + 1)
        return cls(model, columns, names, key_column, related)

    def build(self, row: Sequence[Any]) -> Model | None:
        """None where an outer join found nothing."""
        if row[self.key_column] is None:
            return None
        # Not the constructor, whose signals and descriptors cost ten times as much.
        instance = object.__new__(self.model)
        instance._state = ModelState()
        instance._state.adding = False
        instance._state.db = DEFAULT_DB_ALIAS
        vars(instance).update(zip(self.names, row[self.columns], strict=True))
        for relation in self.related:
            other = relation.builder.build(row)
            relation.point_to(instance, other)
            if other is not None:
                relation.point_back(other, instance)
        return instance


@dataclass(frozen=True)
class Relation:
    builder: ModelBuilder
    point_to: Callable[[Model, Model | None], None]
    point_back: Callable[[Model, Model], None]
