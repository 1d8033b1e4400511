"""An import's notes, on disk, of what is stored and of what it has dealt with."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby

from memoryhub.accounts.models import Project
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message, Session
from memoryhub.core.database import batches, in_order
from memoryhub.transfer.sources.spool import scratch_database

SCHEMA = """
    CREATE TABLE seen (key PRIMARY KEY, times);
    CREATE TABLE claimed (name PRIMARY KEY);
    CREATE TABLE incoming (position INTEGER PRIMARY KEY, mark, former_mark);
    CREATE TABLE loaded (session INTEGER PRIMARY KEY, size);
    CREATE TABLE held (session, seq, form, taken DEFAULT 0);
    CREATE INDEX held_forms ON held (session, form, taken);
    CREATE INDEX held_messages ON held (session, seq);
    CREATE TABLE relatives (stem, name, owner);
    CREATE INDEX stems ON relatives (stem, owner);
    CREATE TABLE openings (first, last, stem, name, owner);
    CREATE INDEX firsts ON openings (first, last);
"""
INCOMING_MARKS = "SELECT mark FROM incoming UNION SELECT former_mark FROM incoming"
# The endings that an import gives an id that is taken.
ENDINGS = (re.compile(r"(.+)-\d+"), re.compile(r"(.+)-[0-9a-f]{8}(?:-\d+)?"))
NAMED_BY_CONTENT = re.compile(r"([a-z0-9]+)-[0-9a-f]{16}(?:-\d+)?")
OPENING_LENGTH = 4


@dataclass(frozen=True)
class Overlap:
    """How a stored session compares with the incoming conversation."""

    stored: int
    incoming: int
    stored_and_incoming: int
    incoming_and_stored: int

    @property
    def is_same_or_grown(self) -> bool:
        return self.stored_and_incoming == self.stored

    @property
    def is_all_stored(self) -> bool:
        return self.incoming_and_stored == self.incoming


class Ledger:
    """Knows each session as it was when the import first looked at it."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._database = scratch_database(SCHEMA)
        self._has_relatives = False
        self._has_openings = False
        self._is_any_related = False
        self._opening_stems: set[str] = set()

    def close(self) -> None:
        self._database.close()

    def _one(self, query: str, *values: object) -> int | None:
        row = self._database.execute(query, values).fetchone()
        return row[0] if row else None

    def count(self, key: str) -> int:
        """Notes that the key came up, and returns how often it has."""
        query = """
            INSERT INTO seen VALUES (?, 1)
            ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times
        """
        return self._database.execute(query, [key]).fetchall()[0][0]

    def claim(self, name: str) -> None:
        """Notes that a conversation of the file has this session."""
        self._database.execute("REPLACE INTO claimed VALUES (?)", [name])

    def is_claimed(self, name: str) -> bool:
        return bool(self._one("SELECT 1 FROM claimed WHERE name = ?", name))

    def set_incoming(self, marks: Iterable[tuple[int, str, str]]) -> None:
        """Takes each message's position, fingerprint and former fingerprint."""
        self._database.execute("DELETE FROM incoming")
        self._database.executemany("INSERT INTO incoming VALUES (?, ?, ?)", marks)

    def _load(self, session: Session) -> int:
        """Notes every form that each of its messages has had, and returns how many."""
        size = self._one("SELECT size FROM loaded WHERE session = ?", session.pk)
        if size is not None:
            return size
        rows = in_order(session.messages.values("seq", "fingerprints"), "seq", 2000)
        stored = ((row["seq"], row["fingerprints"]) for row in rows)
        deleted = ((seq, forms) for seq, _, forms in session.deleted_turns)
        size = 0
        for seq, forms in chain(stored, deleted):
            size += 1
            self._database.executemany(
                "INSERT INTO held (session, seq, form) VALUES (?, ?, ?)",
                [(session.pk, seq, form) for form in forms.split()],
            )
        self._database.execute("INSERT INTO loaded VALUES (?, ?)", [session.pk, size])
        return size

    def overlap(self, session: Session) -> Overlap:
        stored = self._load(session)
        from_stored = f"""
            SELECT count(DISTINCT seq) FROM held
            WHERE session = ? AND form IN ({INCOMING_MARKS})
        """
        from_incoming = """
            SELECT count(*) FROM incoming WHERE EXISTS (
                SELECT 1 FROM held WHERE session = ? AND form IN (mark, former_mark)
            )
        """
        return Overlap(
            stored,
            self._one("SELECT count(*) FROM incoming") or 0,
            self._one(from_stored, session.pk) or 0,
            self._one(from_incoming, session.pk) or 0,
        )

    def holds(self, session: Session, mark: str) -> bool:
        self._load(session)
        query = "SELECT 1 FROM held WHERE session = ? AND form = ?"
        return bool(self._one(query, session.pk, mark))

    def take(self, session: Session, mark: str) -> int | None:
        """Pairs a message with a stored one that is still unpaired. Returns its seq."""
        self._load(session)
        query = "SELECT seq FROM held WHERE session = ? AND form = ? AND taken = 0"
        seq = self._one(query, session.pk, mark)
        if seq is None:
            return None
        self._database.execute(
            "UPDATE held SET taken = 1 WHERE session = ? AND seq = ?", [session.pk, seq]
        )
        return seq

    def _sessions(self) -> Iterator[tuple[int, str, str]]:
        sessions = self._project.sessions.filter(external_id__contains="-")
        rows = sessions.values("pk", "external_id", "user__external_id")
        for row in in_order(rows, size=2000):
            yield row["pk"], row["external_id"], row["user__external_id"] or ""

    def relatives(self, stem: str, owners: list[str]) -> list[str]:
        """The ids of these users' sessions that are this id with an import's ending."""
        if not self._has_relatives:
            self._has_relatives = True
            for _, name, owner in self._sessions():
                matches = [ending.fullmatch(name) for ending in ENDINGS]
                rows = [(match[1], name, owner) for match in matches if match]
                self._database.executemany("INSERT INTO relatives VALUES (?,?,?)", rows)
            self._is_any_related = bool(self._one("SELECT 1 FROM relatives"))
        if not self._is_any_related:
            return []
        query = """
            SELECT name FROM relatives WHERE stem = ? AND owner = ?
            AND name NOT IN claimed
        """
        return self._names(query, stem, owners)

    def _note_openings(self) -> None:
        named = (row for row in self._sessions() if NAMED_BY_CONTENT.fullmatch(row[1]))
        for batch in batches(named):
            sessions = {pk: (name, owner) for pk, name, owner in batch}
            early = Message.objects.filter(
                session__in=sessions, seq__lte=OPENING_LENGTH
            )
            rows = early.order_by("session", "seq").values_list(
                "session", "role", "fingerprints"
            )
            for pk, group in groupby(rows, key=lambda row: row[0]):
                turns = [(role, forms[:32]) for _, role, forms in group]
                spoken = [turn for turn in turns if turn[0] not in INSTRUCTION_ROLES]
                first, last = (spoken or turns)[0][1], turns[-1][1]
                name, owner = sessions[pk]
                stem = name.partition("-")[0]
                self._opening_stems.add(stem)
                self._database.execute(
                    "INSERT INTO openings VALUES (?, ?, ?, ?, ?)",
                    [first, last, stem, name, owner],
                )

    def has_openings(self, stem: str) -> bool:
        """Whether any session has an id that was made of this stem and its content."""
        if not self._has_openings:
            self._has_openings = True
            self._note_openings()
        return stem in self._opening_stems

    def opening_alike(self, stem: str, owners: list[str]) -> list[str]:
        """Those of such ids whose sessions open with incoming messages."""
        query = f"""
            SELECT name FROM openings WHERE stem = ? AND owner = ?
            AND first IN ({INCOMING_MARKS}) AND +last IN ({INCOMING_MARKS})
            AND name NOT IN claimed
        """
        return self._names(query, stem, owners)

    def _names(self, query: str, stem: str, owners: list[str]) -> list[str]:
        return [
            name
            for owner in owners
            for (name,) in self._database.execute(query, [stem, owner])
        ]
