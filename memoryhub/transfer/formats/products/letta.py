"""A Letta agent file: each agent's messages, and its memory blocks by name."""

import re
from collections.abc import Iterator

from memoryhub.transfer.formats import chat
from memoryhub.transfer.formats.fields import LISTS, users_in
from memoryhub.transfer.records import Conversation, Fact, Json, Record, Skip

NAME = "Letta"
NOT_KEPT = "A Letta agent's tools, files and data sources have no place here."


def recognises(record: Json) -> bool:
    has_agents = isinstance(record.get("agents"), LISTS) and "blocks" in record
    # Older files hold one agent, with its blocks inside.
    return has_agents or isinstance(record.get("core_memory"), LISTS)


def _memory(block: Json, place: str, record: Json) -> Record:
    if not (block.get("value") or "").strip():
        return Skip(place, "The memory block is empty.", is_fault=False)
    return Fact(
        place,
        NAME,
        block["value"],
        users_in(record, depth=0),
        name=re.sub(r"[^\w.-]+", "_", block.get("label") or ""),
        description=block.get("description") or "",
    )


def _conversation(agent: Json, place: str, record: Json) -> Iterator[Record]:
    raws = list(agent.get("messages") or [])
    # The first message normally repeats the prompt, with the blocks filled in.
    if raws and raws[0].get("role") == "system":
        agent = agent | {"system": None}
    for found in chat.listed(agent, raws, place):
        if isinstance(found, Conversation):
            found.format = NAME
            found.user_ids = found.user_ids or users_in(record, depth=0)
        yield found


def read(record: Json, place: str) -> Iterator[Record]:
    blocks = list(record.get("blocks") or [])
    for number, agent in enumerate(record.get("agents", [record]), 1):
        yield from _conversation(agent, f"{place}, agent {number}", record)
        blocks += agent.get("core_memory") or agent.get("memory_blocks") or []
    for number, block in enumerate(blocks, 1):
        yield _memory(block, f"{place}, block {number}", record)
    others = [list(record.get(key) or []) for key in ("tools", "files", "sources")]
    yield Skip(place, NOT_KEPT, sum(map(len, others)), is_fault=False)
