"""Finds the session that holds a file's conversation already, or names a new one."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from memoryhub.accounts.actors import Actor
from memoryhub.conversations import sessions
from memoryhub.conversations.incoming import fingerprint
from memoryhub.conversations.models import Session
from memoryhub.core import limits
from memoryhub.core.errors import Gone, Refusal
from memoryhub.transfer.formats.fields import plain_name
from memoryhub.transfer.imports.identity import Owner, owner_of
from memoryhub.transfer.imports.ledger import Ledger, Overlap
from memoryhub.transfer.imports.probing import unused_names
from memoryhub.transfer.marks import unmasked
from memoryhub.transfer.records import ERASED, Conversation, Options


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _usable_id(source_id: Any) -> str:
    if source_id is None:
        return ""
    given = str(source_id).strip().replace("/", "-")[:150]
    if given.isprintable() and given.strip("."):
        return given
    return ""


@dataclass
class Outline:
    """What one pass over a conversation shows. A new one with an id needs no pass."""

    conversation: Conversation
    owner: Owner
    # The file's id for it; empty if it has none that can be used.
    given_id: str
    # Empty until the pass is made.
    content_digest: str = ""
    first_said: list[Any] = field(default_factory=list)
    # The fingerprints of its user's first message: now, and in earlier releases.
    opening: tuple[str, ...] = ()
    # Those of a conversation in memory wait here, in case the ledger needs them.
    marks: list[tuple[int, str, str]] | None = None

    @property
    def stem(self) -> str:
        return self.given_id or plain_name(self.conversation.format)

    @property
    def name(self) -> str:
        return self.given_id or f"{self.stem}-{self.content_digest[:16]}"


@dataclass
class Match:
    name: str
    # None if there is no such session yet.
    session: Session | None
    # Other sessions, in which earlier releases put its messages.
    former: list[Session]


@dataclass
class Matcher:
    actor: Actor
    options: Options
    ledger: Ledger
    # For each conversation as earlier releases read it, its session's id.
    _former_names: WeakKeyDictionary[Conversation, str | None] = field(
        default_factory=WeakKeyDictionary
    )

    # What each id led to during this match: a session, nothing, or an erasure.
    _looked_up: dict[str, Session | Gone | None] = field(default_factory=dict)

    # What `look_ahead` found.
    _outlines: dict[Conversation, Outline] = field(default_factory=dict)
    _unused: set[str] = field(default_factory=set)

    def look_ahead(self, owners: Mapping[Conversation, Owner]) -> None:
        """Finds out at once which of the next conversations' ids are free."""
        self._outlines = {
            conversation: self._outline(conversation, owner)
            for conversation, owner in owners.items()
            if isinstance(conversation.turns, list)
        }
        names = {outline.name for outline in self._outlines.values()}
        self._unused = unused_names(self.actor.project, names)

    def match(self, conversation: Conversation, owner: Owner) -> Match:
        self._looked_up.clear()
        found = [self._former_name(former) for former in conversation.former]
        outline = self._outlines.pop(conversation, None)
        if outline is None:
            outline = self._outline(conversation, owner)
        # Identical dialogues count separately, so each repeat has a number.
        number = self.ledger.count(f"session {outline.name}")
        ending = f"-{number}" if number > 1 else ""
        former = [self._session(name) for name in found if name]
        session = self._find(outline, outline.name + ending)
        if session:
            name = session.external_id
        elif None in former:
            raise Gone(ERASED)
        else:
            name = self._free_name(outline, ending)
        self.ledger.claim(name)
        self._unused.discard(name)
        return Match(name, session, [one for one in former if one])

    def _outline(self, conversation: Conversation, owner: Owner) -> Outline:
        outline = Outline(conversation, owner, _usable_id(conversation.source_id))
        if not outline.given_id:
            self._read_through(outline)
        return outline

    def _read_through(self, outline: Outline) -> None:
        """Completes the outline."""
        if outline.content_digest:
            return
        if isinstance(outline.conversation.turns, list):
            outline.marks = list(self._marks(outline))
        else:
            self.ledger.set_incoming(self._marks(outline))

    def _make_incoming(self, outline: Outline) -> None:
        """Makes it the conversation that the ledger compares sessions with."""
        self._read_through(outline)
        if outline.marks is not None:
            self.ledger.set_incoming(outline.marks)
            outline.marks = None

    def _overlap(self, outline: Outline, session: Session) -> Overlap:
        self._make_incoming(outline)
        return self.ledger.overlap(session)

    def _marks(self, outline: Outline) -> Iterator[tuple[int, str, str]]:
        # The same as `_digest([user_id, said])`, without holding all that was said.
        digest = hashlib.sha256(f"[[{json.dumps(outline.owner.user_id)}, [".encode())
        for position, turn in enumerate(outline.conversation.turns):
            try:
                message = unmasked(turn.message)
            except Refusal:
                continue
            mark = fingerprint(message)
            said: Any = [message.role, message.text, message.tool_calls]
            # An id must be no way to test guesses at what was masked.
            if self.actor.project.masking_rules:
                said = mark
            comma = ", " if outline.first_said else ""
            digest.update(f"{comma}{json.dumps(said)}".encode())
            if len(outline.first_said) < 2:
                outline.first_said.append(said)
            if message.role == "user" and not outline.opening:
                outline.opening = (mark, turn.former_mark)
            yield position, mark, turn.former_mark
        digest.update(b"]]]")
        outline.content_digest = digest.hexdigest()

    def _look_up(self, name: str) -> Session | Gone | None:
        if name not in self._looked_up:
            self._looked_up[name] = self._fetch(name)
        return self._looked_up[name]

    def _fetch(self, name: str) -> Session | Gone | None:
        if limits.check_session_id(name) in self._unused:
            return None
        try:
            return sessions.look_up(self.actor, name)
        except Gone as refusal:
            return refusal

    def _session(self, name: str) -> Session | None:
        found = self._look_up(name)
        return found if isinstance(found, Session) else None

    def _is_erased(self, name: str) -> bool:
        return isinstance(self._look_up(name), Gone)

    def _former_name(self, former: Conversation) -> str | None:
        """The id of the session that held it, which may since have been erased."""
        if former not in self._former_names:
            try:
                outline = self._outline(former, owner_of(former.user_ids, self.options))
            except Refusal:
                return None
            session = self._find(outline, outline.name)
            name = session.external_id if session else None
            if session is None and self._is_erased(outline.name):
                name = outline.name
            self._former_names[former] = name
        return self._former_names[former]

    def _find(self, outline: Outline, expected: str) -> Session | None:
        session = None
        if expected not in self._unused and not self.ledger.is_claimed(expected):
            session = self._session(expected)
        if session and (not outline.given_id or self._fits(outline, session)):
            return session
        # Its id may have been taken, or made from content that has changed since.
        owners = [*outline.owner.spellings, ""]
        if outline.given_id:
            names = self.ledger.relatives(outline.stem, owners)
            if expected != outline.name and not self.ledger.is_claimed(outline.name):
                names.append(outline.name)
        elif self.ledger.has_openings(outline.stem):
            self._make_incoming(outline)
            names = self.ledger.opening_alike(outline.stem, owners)
        else:
            return None
        best, most = None, 0
        for session in filter(None, map(self._session, names)):
            shared = self._overlap(outline, session).stored_and_incoming
            if shared > most and self._fits(outline, session):
                best, most = session, shared
        return best

    def _fits(self, outline: Outline, session: Session) -> bool:
        """True if the session is this conversation, maybe at another stage of it."""
        conversation, owner = outline.conversation, outline.owner
        stored_for = session.user.external_id if session.user else None
        if stored_for and owner.user_id and stored_for not in owner.spellings:
            return False
        overlap = self._overlap(outline, session)
        if not outline.given_id:
            return _is_same_log(overlap, conversation.is_gathered)
        if bool(stored_for) == bool(owner.user_id):
            opens_alike = any(self.ledger.holds(session, m) for m in outline.opening)
            return opens_alike or not outline.opening or overlap.is_same_or_grown
        # Only one side names a user, so a greeting in common is too little.
        if stored_for and not overlap.stored:
            return overlap.is_all_stored
        if conversation.former and not stored_for:
            return overlap.is_same_or_grown
        return overlap.is_same_or_grown or overlap.is_all_stored

    def _free_name(self, outline: Outline, ending: str) -> str:
        for name in self._names(outline, ending):
            if self._is_erased(name):
                # Only a file that names another user shows it to be another's.
                if not (outline.given_id and outline.owner.is_from_file):
                    raise Gone(ERASED)
            elif not self.ledger.is_claimed(name) and self._session(name) is None:
                break
        return name

    def _names(self, outline: Outline, ending: str) -> Iterator[str]:
        name = outline.name
        yield name + ending
        if outline.given_id:
            self._read_through(outline)
            name += "-" + _digest(outline.owner.user_id, outline.first_said)[:8]
            yield name + ending
        for number in count(2):
            yield f"{name}-{number}"


def _is_same_log(overlap: Overlap, is_gathered: bool) -> bool:
    """For a conversation with no id, which only its messages identify."""
    if overlap.is_same_or_grown and overlap.stored <= overlap.incoming:
        return True
    return is_gathered and overlap.is_all_stored
