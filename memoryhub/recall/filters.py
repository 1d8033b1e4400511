"""What a caller may narrow a search to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from memoryhub.conversations.incoming import parse_time
from memoryhub.conversations.models import Message
from memoryhub.core import limits
from memoryhub.core.errors import Invalid
from memoryhub.memories.scopes import Scope
from memoryhub.recall.bm25 import Mask
from memoryhub.text.repair import repair

MOST_METADATA_KEYS = 20
Columns = Mapping[str, NDArray[Any]]


def read_time(given: datetime | date | str | None, field: str) -> datetime | None:
    """Reads a program's `since` or `until` as the API reads a client's."""
    if given is None:
        return None
    if isinstance(given, date):
        given = given.isoformat()
    return parse_time(given, field=field)


def check_times(since: datetime | None, until: datetime | None) -> None:
    if since and until and since > until:
        raise Invalid("since must not be later than until.", field="since")


def check_metadata(wanted: Any) -> None:
    """Refuses what is no filter on metadata."""
    is_object = isinstance(wanted, dict) and 0 < len(wanted) <= MOST_METADATA_KEYS
    if is_object:
        limits.check_metadata(wanted)
    # Repairing a NUL or half an emoji would make the filter match other text.
    if not is_object or repair(wanted) != wanted:
        raise Invalid(
            f"metadata must be a JSON object with 1 to {MOST_METADATA_KEYS} keys, "
            'as in {"plan":"pro"}.',
            field="metadata",
        )


def microseconds(moment: datetime) -> int:
    """Unix time, exactly."""
    return int(moment.replace(microsecond=0).timestamp()) * 10**6 + moment.microsecond


def _among(pks: NDArray[Any], rows: QuerySet[Any]) -> Mask:
    return np.isin(pks, list(rows.values_list("pk", flat=True)))


@dataclass(frozen=True)
class Filters:
    """A result must meet all that are given."""

    # When it was said: at or after `since`, and before `until`.
    since: datetime | None = None
    until: datetime | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    tags: Sequence[str] = ()
    # A session's messages, and the memories that were learned from them.
    session_pk: int | None = None

    def _in_time(self, said_at: NDArray[Any]) -> Mask:
        kept = np.ones(len(said_at), dtype=bool)
        if self.since:
            kept &= said_at >= microseconds(self.since)
        if self.until:
            kept &= said_at < microseconds(self.until)
        return kept

    def _with_metadata(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        for entry in self.metadata.items():
            rows = rows.filter(metadata__has_entry=entry)
        return rows

    def of_memories(self, scope: Scope, columns: Columns) -> Mask:
        kept = self._in_time(columns["said_at"])
        if not (self.metadata or self.tags or self.session_pk):
            return kept
        memories = self._with_metadata(scope.within_reach())
        for tag in self.tags:
            memories = memories.filter(tags__has_item=tag)
        if self.session_pk:
            memories = memories.filter(sources__message__session=self.session_pk)
        return kept & _among(columns["pk"], memories)

    def of_messages(self, scope: Scope, columns: Columns) -> Mask:
        kept = self._in_time(columns["said_at"])
        # Messages have no tags, so a tag filter matches none of them.
        kept &= not self.tags
        if self.session_pk:
            kept &= columns["session"] == self.session_pk
        if self.metadata:
            theirs = Message.objects.filter(session__user=scope.user)
            kept &= _among(columns["message"], self._with_metadata(theirs))
        return kept


UNFILTERED = Filters()
