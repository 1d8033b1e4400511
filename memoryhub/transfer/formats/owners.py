"""Tells whose each message of a `Log` is, in sessions that may name several users."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from memoryhub.transfer.records import Skip

UNCLEAR = "Several users share this conversation, and the file doesn't say whose it is."
# For each id on a reply: is it that of a user who speaks in the same session?
IDS_ON_REPLIES = """
    WITH speakers AS (
        SELECT DISTINCT session, user FROM entries WHERE role = 'user' AND user != ''
    )
    SELECT user, (session, user) IN speakers, count(*) FROM entries
    WHERE role != 'user' AND user != '' AND session IN (SELECT session FROM speakers)
    GROUP BY 1, 2
"""


def staff_ids(database: sqlite3.Connection) -> set[str]:
    """The ids on replies, if those mostly name the reply's author and not its user."""
    strangers, to_users, by_strangers = set(), 0, 0
    for user, is_speaker, count in database.execute(IDS_ON_REPLIES):
        if is_speaker:
            to_users += count
        else:
            by_strangers += count
            strangers.add(user)
    if by_strangers > to_users:
        return strangers
    return set()


def users_of(
    database: sqlite3.Connection, session: str, staff: set[str]
) -> dict[str, Any]:
    """The session's users: each id as it was written, by its trimmed form."""
    query = """
        SELECT user, written_user, role = 'user', min(id) FROM entries
        WHERE session = ? AND user IS NOT NULL GROUP BY 1, 3 ORDER BY 4
    """
    users: dict[str, Any] = {}
    for user, written, speaks, _ in database.execute(query, [session]):
        if speaks or user not in staff:
            users.setdefault(user, json.loads(written))
    return users


@dataclass
class Floor:
    """Follows who is waiting for a reply, through a session's messages in order."""

    waiting: set[str | None] = field(default_factory=set)
    answered: set[str | None] = field(default_factory=set)

    def owner_of(self, role: str, named: str | None) -> str | None:
        """The user whom a message names, or the only one whom it can be answering."""
        if role == "user":
            self.waiting.add(named)
            return named
        if named is not None:
            self.waiting.discard(named)
            self.answered = {named}
        elif self.waiting:
            self.answered, self.waiting = self.waiting, set()
        if len(self.answered) == 1:
            return next(iter(self.answered))
        return None


def share_out(
    database: sqlite3.Connection, session: str, users: dict[str, Any], order: str
) -> Iterator[Skip]:
    """Gives each entry of a shared session its owner, and reports those with none."""
    floor = Floor()
    query = f"""
        SELECT id, place, role, user FROM entries WHERE session = ? ORDER BY {order}
    """
    for pk, place, role, user in database.execute(query, [session]):
        owner = floor.owner_of(role, user if user in users else None)
        if owner is None:
            yield Skip(place, UNCLEAR)
        database.execute("UPDATE entries SET owner = ? WHERE id = ?", [owner, pk])
