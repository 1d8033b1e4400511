"""Gathers a file's records into groups, each of which fills about one transaction."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from memoryhub.core import limits, pacing
from memoryhub.core.errors import Refusal
from memoryhub.transfer.records import Conversation, Fact, Json, Record

# What one transaction stores at most.
BATCH_MESSAGES = 1500
BATCH_CHARACTERS = 768 * limits.KB
MOST_RECORDS = 500
# While others write, it stores this many times less.
SHRINKING = 4


def characters_in(message: Json) -> int:
    characters = 0
    for value in message.values():
        if value:
            characters += len(value if isinstance(value, str) else str(value))
    return characters


@dataclass
class Room:
    """What one transaction has room for still."""

    messages: int
    characters: int

    @classmethod
    def for_a_step(cls) -> "Room":
        divisor = SHRINKING if pacing.has_company() else 1
        return cls(max(BATCH_MESSAGES // divisor, 1), BATCH_CHARACTERS // divisor)

    def take(self, characters: int) -> None:
        self.messages -= 1
        self.characters -= characters

    @property
    def is_full(self) -> bool:
        return self.messages <= 0 or self.characters <= 0


def _keep_in_memory(conversation: Conversation, room: Room) -> None:
    """Lets it outlive its reader's files on disk, unless it fills the room."""
    turns = []
    for turn in conversation.turns:
        room.take(characters_in(turn.message))
        if room.is_full:
            return
        turns.append(turn)
    conversation.turns, conversation.is_short = turns, True


def _ends_group(record: Record, room: Room) -> bool:
    if isinstance(record, Fact):
        room.take(len(str(record)))
    if isinstance(record, Conversation):
        _keep_in_memory(record, room)
        # These stay on disk too, so they are stored before the reader moves on.
        if record.former:
            return True
    return room.is_full


def in_groups(records: Iterable[Record]) -> Iterator[list[Record]]:
    group: list[Record] = []
    room = Room.for_a_step()
    try:
        for record in records:
            group.append(record)
            if _ends_group(record, room) or len(group) == MOST_RECORDS:
                yield group
                group, room = [], Room.for_a_step()
    except Refusal:
        # A file that turns out to be damaged still gives what came before.
        yield group
        raise
    yield group
