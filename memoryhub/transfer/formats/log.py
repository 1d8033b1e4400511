"""Gathers loose messages into conversations: by session, by user, in order of time."""

import json
import sqlite3
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from memoryhub.transfer.formats.fields import trimmed_id
from memoryhub.transfer.formats.owners import share_out, staff_ids, users_of
from memoryhub.transfer.records import (
    Conversation,
    Options,
    Progress,
    Record,
    Turn,
    Undecided,
)
from memoryhub.transfer.sources.spool import scratch_database
from memoryhub.transfer.sources.times import (
    Clock,
    order_shown_by,
    settled_order,
    zone_named,
)

SCHEMA = """
    CREATE TABLE turns (id INTEGER PRIMARY KEY, turn);
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY, place, format, role, time, moment,
        session, source_id, user, written_user, owner DEFAULT '', former, former_user
    );
    CREATE INDEX by_owner ON entries (session, owner);
"""
# Run once every entry is in.
SUMMARISE = """
    CREATE INDEX by_former ON entries (former);
    CREATE TABLE formers AS SELECT former, place, min(id), count(*) AS size, (
        SELECT former_user FROM entries AS named
        WHERE named.former = entries.former AND former_user IS NOT NULL
        ORDER BY id LIMIT 1
    ) AS user FROM entries GROUP BY former;
    CREATE INDEX formers_by_key ON formers (former);
"""


@dataclass
class Entry:
    """A message, with the session and the user that it names."""

    turn: Turn
    session: Any
    # None if it names no user; empty if it is known to be an anonymous one's.
    user: Any
    # Earlier releases grouped by this session alone, and took its first user.
    former_session: Any = None
    former_user: Any = None
    # Keeps apart messages that name no session, now and in earlier releases.
    part: str = ""
    former_part: str = ""


@dataclass
class Turns:
    """The turns that a query finds, read from disk each time."""

    database: sqlite3.Connection
    condition: str
    values: list[str]
    order: str = "id"

    def __iter__(self) -> Iterator[Turn]:
        query = f"""
            SELECT turn FROM entries JOIN turns USING (id)
            WHERE {self.condition} ORDER BY {self.order}
        """
        for (turn,) in self.database.execute(query, self.values):
            yield Turn(**json.loads(turn))


def moment_of(time: Any, clock: Clock) -> float | None:
    """The time as a number to sort by; None if it can't be told."""
    try:
        moment = clock.read(time)
    except Undecided:
        return None
    return moment.timestamp() if moment else None


class Log:
    """A conversation's messages may lie anywhere in a file, so they wait on disk."""

    def __init__(
        self,
        options: Options,
        *,
        keeps_order: bool = False,
        named_around: Sequence[Any] = (),
    ) -> None:
        """With `keeps_order`, times matter only if the file is newest first.

        `named_around` are the users of a record that holds the messages.
        """
        self._options = options
        self._keeps_order = keeps_order
        self._named_around = list(named_around)
        self._database = scratch_database(SCHEMA)
        self._date_orders: set[str] = set()
        self._formers: dict[str, Conversation] = {}
        self._count = 0
        self._order = "id"

    def close(self) -> None:
        self._database.close()

    def add(self, entry: Entry, format_name: str) -> None:
        self._count += 1
        turn, time = entry.turn, entry.turn.message.get("created_at")
        self._date_orders.add(order_shown_by(time))
        source_id = _as_text(entry.session)
        session = unicodedata.normalize("NFKC", trimmed_id(entry.session))
        row = {
            "id": self._count,
            "place": turn.place,
            "format": format_name,
            "role": turn.message["role"],
            "time": json.dumps(time),
            "session": json.dumps(session or [entry.part]),
            "source_id": source_id,
            "user": None if entry.user is None else trimmed_id(entry.user),
            "written_user": json.dumps(entry.user),
            "former": json.dumps([_as_text(entry.former_session), entry.former_part]),
            "former_user": json.dumps(entry.former_user) if entry.former_user else None,
        }
        slots = ", ".join(f":{name}" for name in row)
        self._database.execute(
            f"INSERT INTO entries ({', '.join(row)}) VALUES ({slots})", row
        )
        self._database.execute(
            "INSERT INTO turns VALUES (?, ?)", [self._count, json.dumps(vars(turn))]
        )

    def records(self) -> Iterator[Record]:
        if not self._count:
            return
        self._database.executescript(SUMMARISE)
        self._put_in_order()
        staff = staff_ids(self._database)
        done = 0
        sessions = "SELECT session, count(*) FROM entries GROUP BY 1 ORDER BY min(id)"
        for session, size in self._database.execute(sessions):
            yield Progress(100 * done // self._count)
            done += size
            users = users_of(self._database, session, staff)
            if len(users) > 1 and self._options.user_id is None:
                yield from share_out(self._database, session, users, self._order)
                for owner, written in users.items():
                    yield from self._conversation(session, owner, [written])
            elif len(users) <= 1 and self._named_around:
                yield from self._conversation(session, "", self._named_around)
            else:
                yield from self._conversation(session, "", list(users.values()))

    def _put_in_order(self) -> None:
        """Dates each entry, and finds out whether the file runs backwards."""
        date_order = self._options.date_order or settled_order(self._date_orders)
        clock = Clock(date_order, zone_named(self._options.time_zone))
        forwards = backwards = 0
        last_session, last = None, None
        query = "SELECT id, session, time FROM entries ORDER BY session, id"
        for pk, session, time in self._database.execute(query):
            if session != last_session:
                last_session, last = session, None
            moment = moment_of(json.loads(time), clock) or last
            if last and moment and moment > last:
                forwards += 1
            elif last and moment and moment < last:
                backwards += 1
            last = moment
            self._database.execute(
                "UPDATE entries SET moment = ? WHERE id = ?", [moment, pk]
            )
        if backwards > forwards:
            self._order = "moment NULLS LAST, id DESC"
        elif not self._keeps_order:
            self._order = "moment, id"

    def _conversation(
        self, session: str, owner: str, user_ids: list[Any]
    ) -> Iterator[Conversation]:
        condition, values = "session = ? AND owner = ?", [session, owner]
        query = f"""
            SELECT place, format, source_id, count(*), min(id) FROM entries
            WHERE {condition}
        """
        row = self._database.execute(query, values).fetchone()
        place, format_name, source_id, size, _ = row
        if not size:
            return
        conversation = Conversation(
            place,
            format_name,
            Turns(self._database, condition, values, self._order),
            source_id or None,
            [user for user in user_ids if user],
            settled_order(self._date_orders),
            is_gathered=True,
        )
        query = f"SELECT DISTINCT former FROM entries WHERE {condition}"
        for (key,) in self._database.execute(query, values):
            former, former_size = self._former(key, format_name)
            if former_size != size or _identity(former) != _identity(conversation):
                conversation.former.append(self._formers.setdefault(key, former))
        yield conversation

    def _former(self, key: str, format_name: str) -> tuple[Conversation, int]:
        """A conversation as earlier releases gathered it, and its size."""
        query = "SELECT place, user, size FROM formers WHERE former = ?"
        place, user, size = self._database.execute(query, [key]).fetchone()
        former = Conversation(
            place,
            format_name,
            Turns(self._database, "former = ?", [key]),
            json.loads(key)[0] or None,
            [json.loads(user)] if user else [],
        )
        return former, size


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return str(value).strip()


def _identity(conversation: Conversation) -> list[str]:
    return [
        trimmed_id(part) for part in (conversation.source_id, *conversation.user_ids)
    ]
