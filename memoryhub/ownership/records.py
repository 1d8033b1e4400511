"""The base class of every record that holds a user's data."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Self, TypeVar

from django.db import models

from memoryhub.core.querying.prepared import insert_rows
from memoryhub.ownership import intake
from memoryhub.ownership.declaration import Ownership
from memoryhub.text.masking import Rewrite

Row = TypeVar("Row", bound="OwnedRecord")


class OwnedQuerySet(models.QuerySet[Row]):
    """Django's bulk writes skip `save`, so each takes its text through the intake."""

    def bulk_create(self, objs: Iterable[Row], *args: Any, **kwargs: Any) -> list[Row]:
        rows = list(objs)
        for row in rows:
            intake.admit(row)
        return super().bulk_create(rows, *args, **kwargs)

    def bulk_update(
        self, objs: Iterable[Row], fields: Iterable[str], batch_size: int | None = None
    ) -> int:
        rows, names = list(objs), list(fields)
        for row in rows:
            intake.admit(row, names)
        return super().bulk_update(rows, names, batch_size)

    def update(self, **values: Any) -> int:
        ownership = self.model.ownership
        if ownership.text.keys() & values.keys():
            by_row = self.values_list(f"{ownership.project}__masking_rules", flat=True)
            rules = {rule for project_rules in by_row for rule in project_rules}
            values = intake.masked(self.model, rules, values)
        return super().update(**values)


class OwnedManager(models.Manager[Row]):
    def get_queryset(self) -> OwnedQuerySet[Row]:
        return OwnedQuerySet(self.model, using=self._db)


class OwnedRecord(models.Model):
    """A subclass sets `ownership`, and is masked, erased, redacted and exported."""

    ownership: ClassVar[Ownership]
    objects: ClassVar[OwnedManager[Self]] = OwnedManager()

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        intake.admit(self, kwargs.get("update_fields"))
        super().save(*args, **kwargs)

    @classmethod
    def insert(cls, rows: Sequence[Self]) -> None:
        """As `bulk_create`, by a statement whose plan is kept. For busy tables."""
        if cls.ownership.text:
            for row in rows:
                intake.admit(row)
        insert_rows(rows)

    @classmethod
    def in_project(cls, project_pk: int) -> models.Q:
        return models.Q(**{cls.ownership.project: project_pk})

    @property
    def is_unmasked(self) -> bool:
        """True for a row that holds the team's own words, which no rule applies to."""
        return False

    def masking_rules(self) -> list[str]:
        """The rules under which this row's text is stored."""
        project: Any = self
        for name in self.ownership.project.split("__"):
            project = getattr(project, name)
        return project.masking_rules

    def rewritten(self, rewrite: Rewrite) -> dict[str, Any]:
        """The fields that the rewrite would change, with their new values."""
        shapes = self.ownership.all_text
        values = {name: getattr(self, name) for name in shapes}
        return intake.rewrite_fields(type(self), shapes, values, rewrite)

    def save_rewritten(self, changes: dict[str, Any]) -> None:
        marker = self.ownership.change_marker
        if marker == "version":
            # A form that was opened before is then a conflict, and can't undo this.
            changes = changes | {marker: getattr(self, marker) + 1}
        for name, value in changes.items():
            setattr(self, name, value)
        self.save(update_fields=list(changes))
