"""A memory from mem0."""

from collections.abc import Iterator

from memoryhub.transfer.formats.fields import TIME_KEYS, pick, users_in
from memoryhub.transfer.records import Fact, Json, Record


def recognises(record: Json) -> bool:
    return isinstance(pick(record, "memory"), str)


def read(record: Json, place: str) -> Iterator[Record]:
    yield Fact(
        place,
        "mem0",
        pick(record, "memory"),
        users_in(record),
        tags=pick(record, "categories", "tags"),
        metadata=pick(record, "metadata"),
        created_at=pick(record, *TIME_KEYS),
    )
