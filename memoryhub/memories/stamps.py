"""Gives a memory a new random stamp with every write, for caches to compare."""

import secrets
from typing import Any

from django.db import models

from memoryhub.ownership.records import OwnedManager, OwnedQuerySet, Row


def new_stamp() -> int:
    # Few enough bits that the sum of eight million fits a database's integer.
    return secrets.randbits(40)


class StampField(models.BigIntegerField):
    def pre_save(self, model_instance: models.Model, add: bool) -> int:
        stamp = new_stamp()
        setattr(model_instance, self.attname, stamp)
        return stamp


class StampingQuerySet(OwnedQuerySet[Row]):
    def update(self, **values: Any) -> int:
        return super().update(**{**values, "stamp": new_stamp()})


class StampingManager(OwnedManager[Row]):
    def get_queryset(self) -> StampingQuerySet[Row]:
        return StampingQuerySet(self.model, using=self._db)
