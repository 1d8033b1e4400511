"""What readers make of a file, and the account that is given of an import."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from memoryhub.core.errors import Invalid

MOST_PROBLEMS = 100


@dataclass
class Options:
    user_id: str | None = None
    agent: str | None = None
    learn: bool = True
    # Lets memories that name no user be shared with every user.
    shared: bool = False
    # For a CSV file: its column's heading by purpose, and the speakers who are not users.
    columns: dict[str, str] = field(default_factory=dict)
    assistants: list[str] = field(default_factory=list)
    # "dmy" or "mdy", for dates such as 01/02/2024.
    date_order: str = ""


@dataclass
class Conversation:
    place: str
    format: str
    messages: list[dict[str, Any]]
    source_id: Any = None
    user_id: Any = None


@dataclass
class Fact:
    place: str
    format: str
    fields: dict[str, Any]
    user_id: Any = None


@dataclass
class Skip:
    """Neither the place nor the reason quotes the file: reports outlive an erasure."""

    place: str
    reason: str
    count: int = 1
    # False for what is left out by design, such as a branch that the user abandoned.
    is_fault: bool = True


Record = Conversation | Fact | Skip


class Undecided(Invalid):
    """The file can be read, once someone says how."""

    def __init__(self, message: str, **choices: list[str]) -> None:
        super().__init__(message)
        self.choices = choices


@dataclass
class Report:
    sessions: int = 0
    messages: int = 0
    memories: int = 0
    formats: list[str] = field(default_factory=list)
    reasons: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def skip(self, skipped: Skip) -> None:
        if skipped.count:
            self.reasons[skipped.reason] += skipped.count
        if skipped.is_fault and len(self.problems) < MOST_PROBLEMS:
            self.problems.append(f"{skipped.place}: {skipped.reason}")

    def counts(self) -> dict[str, int]:
        added = {
            "sessions": self.sessions,
            "messages": self.messages,
            "memories": self.memories,
        }
        return added | {"skipped": self.reasons.total()}

    def as_json(self) -> dict[str, Any]:
        details = {
            "formats": self.formats,
            "problems": self.problems,
            "notes": self.notes,
        }
        return {
            "counts": self.counts(),
            "reasons": list(self.reasons.items()),
            **details,
        }
