"""What readers make of a file, and the account that is given of an import."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypedDict

from memoryhub.core.errors import Invalid

Json = dict[str, Any]
MOST_PROBLEMS = 100
KNOWN = "Already here."
ERASED = "Its user was erased."


@dataclass
class Options:
    user_id: str | None = None
    agent: str | None = None
    learn: bool = True
    # Lets memories that name no user be shared with every user.
    shared: bool = False
    # For a table: each column's heading by purpose. An empty heading means "none".
    columns: dict[str, str] = field(default_factory=dict)
    # For a table: the speakers who are not users.
    assistants: list[str] = field(default_factory=list)
    # "dmy" or "mdy", for dates such as 01/02/2024.
    date_order: str = ""
    # For times that name no zone, or an ambiguous one. Empty means UTC.
    time_zone: str = ""
    # For a table: "1-5", "1-10" or "0-1", for ratings that are bare numbers.
    rating_scale: str = ""


class Rating(TypedDict):
    # "good" or "bad". Empty in a row that has only the comment.
    rating: str
    comment: str


@dataclass
class Turn:
    """One message of a conversation."""

    # In OpenAI's form, with `created_at` as the file wrote it.
    message: Json
    # Where it is in the file, if it has a place of its own.
    place: str = ""
    # It lies on a branch that the user left.
    is_replaced: bool = False
    # The fingerprint under which earlier releases stored it, if that was another.
    former_mark: str = ""
    # What the user thought of this reply, and of the whole conversation.
    rating: Rating | None = None
    conversation_ratings: list[Rating] = field(default_factory=list)
    # The file's id for it, if ratings elsewhere may refer to that.
    source_id: str = ""


@dataclass(eq=False)
class Conversation:
    place: str
    format: str
    # Can be gone through more than once, and may be too many to hold in memory.
    turns: Iterable[Turn]
    source_id: Any = None
    # The users whom the file names for it: normally one, or none.
    user_ids: list[Any] = field(default_factory=list)
    # "dmy" or "mdy", if the file's other dates settle it.
    date_order: str = ""
    # Its messages were gathered from rows or lines, with no record around them.
    is_gathered: bool = False
    # The conversations into which earlier releases put its messages, if other ones.
    former: list["Conversation"] = field(default_factory=list)
    # Its turns are in memory, and fit in one transaction.
    is_short: bool = False


@dataclass
class Fact:
    place: str
    format: str
    content: str
    user_ids: list[Any] = field(default_factory=list)
    tags: Any = None
    metadata: Any = None
    created_at: Any = None
    date_order: str = ""
    # For a named memory.
    name: str = ""
    description: str = ""
    # How earlier releases read its text, if that may have been different.
    former_content: str = ""


@dataclass
class Skip:
    """What is left out. It never quotes the file, since reports outlive an erasure."""

    place: str
    reason: str
    count: int = 1
    # False for what is left out by design, such as a branch that the user abandoned.
    is_fault: bool = True
    # The fields of `Options` that would let it in.
    wanted_options: tuple[str, ...] = ()


@dataclass
class Note:
    """Something worth knowing of how the file was read. It never quotes the file."""

    sentence: str
    # The field of `Options` that would let more in.
    wanted_option: str = ""


@dataclass
class Choices:
    """What a table offers to choose from. It quotes the file, so no report keeps it."""

    headings: list[str] = field(default_factory=list)
    # The heading in use, by purpose.
    columns: dict[str, str] = field(default_factory=dict)
    speakers: list[str] = field(default_factory=list)


@dataclass
class Progress:
    """How far a reader is, when that isn't its position in the file."""

    percent: int


Record = Conversation | Fact | Skip | Note | Choices | Progress


class Undecided(Invalid):
    """It can't be read as it is. One of these fields of `Options` may say how."""

    def __init__(self, message: str, *wanted_options: str) -> None:
        super().__init__(message, field=next(iter(wanted_options), None))
        self.wanted_options = wanted_options


@dataclass
class Report:
    sessions: int = 0
    messages: int = 0
    memories: int = 0
    ratings: int = 0
    formats: list[str] = field(default_factory=list)
    reasons: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The fields of `Options` that would let more in.
    wanted_options: list[str] = field(default_factory=list)
    # How many messages will be learned from, and the ids between which they lie.
    to_learn: int = 0
    learning_span: list[int] = field(default_factory=list)

    def skip(self, skipped: Skip) -> None:
        if skipped.count:
            self.reasons[skipped.reason] += skipped.count
        if skipped.is_fault and len(self.problems) < MOST_PROBLEMS:
            self.problems.append(f"{skipped.place}: {skipped.reason}")
        for option in skipped.wanted_options:
            self.want(option)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def take_notes(self, notes: Iterable[Note]) -> None:
        for note in notes:
            self.note(note.sentence)
            if note.wanted_option:
                self.want(note.wanted_option)

    def name_format(self, name: str) -> None:
        if name not in self.formats:
            self.formats.append(name)

    def want(self, option: str) -> None:
        if option not in self.wanted_options:
            self.wanted_options.append(option)

    def counts(self) -> dict[str, int]:
        counts = {
            "sessions": self.sessions,
            "messages": self.messages,
            "memories": self.memories,
        }
        if self.ratings:
            counts["ratings"] = self.ratings
        return counts | {"skipped": self.reasons.total()}

    def as_json(self) -> Json:
        return {
            "counts": self.counts(),
            "reasons": list(self.reasons.items()),
            "formats": self.formats,
            "problems": self.problems,
            "notes": self.notes,
            "to_learn": self.to_learn,
            "learning_span": self.learning_span,
        }
