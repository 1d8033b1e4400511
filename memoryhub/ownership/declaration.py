"""What a model says, once, about whose data it holds and where the words are.

Erasure, redaction, masking, retention, export, forks and every preview read this, so
none of them keeps a list of models.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from memoryhub.ownership.shapes import Shape


class Audience(StrEnum):
    """Who a record was written for. A user's export may leave the last two out."""

    USER = "user"
    NOTES = "notes"
    PROMPTS = "prompts"


@dataclass(frozen=True, kw_only=True)
class Ownership:
    # The plural that names these records in receipts and in exports.
    kind: str
    # The lookups that lead from a row to its user and to its project.
    user: str
    project: str

    # Fields that people or programs write into. They are masked as they are stored,
    # and rewritten by a redaction.
    text: Mapping[str, Shape] = field(default_factory=dict)
    # Fields that only repeat stored text, or that a mask's label doesn't fit. They are
    # rewritten like `text`, but stored as they come.
    other_text: Mapping[str, Shape] = field(default_factory=dict)
    # Masking rules that don't apply to this record.
    spared_rules: frozenset[str] = frozenset()
    # True if its text was lifted from the user's messages and memories, and must go
    # when they do.
    quotes_user: bool = False

    # What a confirmation calls these records. Without a label they aren't listed.
    label: str = ""
    # For a row that packs several records: the field that says how many.
    counted_by: str = ""
    # A field whose value moves whenever the row is changed. A purge spares what has
    # changed since it was counted.
    change_marker: str = ""

    # False for what is rebuilt on import, or is secret.
    exported: bool = True
    audience: Audience = Audience.USER
    # The fields by which other records refer to this one in an export.
    reference: tuple[str, ...] = ()
    # A restore takes a row to be here already if these fields match.
    identity: tuple[str, ...] = ()
    # The foreign key of the record that this one is restored with. An old export then
    # can't bring back what was deleted from a record that is still here.
    restored_with: str = ""

    # True if a reply that is handed to developers takes a copy of these rows along.
    copied_to_forks: bool = False

    @property
    def all_text(self) -> dict[str, Shape]:
        return {**self.text, **self.other_text}
