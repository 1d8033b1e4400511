"""Stores many new conversations in one transaction, with a few statements in all.

It takes only the plain case. Whatever needs a decision, such as an erasure or a test
user, is left to `transcript.append`, one conversation at a time.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import IntegrityError, OperationalError
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.locks import LockedUser, create_locked_users, lock_users_called
from memoryhub.accounts.reserved_ids import is_reserved
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import current_version, find_agent
from memoryhub.conversations import images, passages, sessions, transcript
from memoryhub.conversations.models import ErasedMark, Message, Session
from memoryhub.conversations.sessions import LockedSession
from memoryhub.core import limits, pacing
from memoryhub.core.errors import Refusal
from memoryhub.core.inserting import link
from memoryhub.core.querying.prepared import update_rows
from memoryhub.core.queue import Job, enqueue
from memoryhub.transfer.imports.identity import Owner
from memoryhub.transfer.imports.rating import Rated, store_new
from memoryhub.transfer.records import Options


@dataclass(frozen=True)
class Start:
    """A whole conversation that has no session yet."""

    name: str
    owner: Owner
    drafts: list[Message]
    ratings: list[Rated]


class NotPlain(Exception):
    """Undoes the transaction."""


def is_unspoken(draft: Message) -> bool:
    """True for what the user never saw, or took back."""
    return draft.replaced or draft.metadata.get("hidden") is True


def start_all(actor: Actor, options: Options, starts: Sequence[Start]) -> bool:
    """Stores all of them, or else returns False and stores none."""
    try:
        with pacing.step():
            _store(actor, options, starts)
    # On PostgreSQL, someone who makes one of these users or sessions at the same
    # moment causes a duplicate or a deadlock.
    except (NotPlain, Refusal, IntegrityError, OperationalError):
        return False
    return True


def _store(actor: Actor, options: Options, starts: Sequence[Start]) -> None:
    actor.require(Permission.WRITE)
    version = current_version(find_agent(actor.project, options.agent))
    if not version.memory:
        raise NotPlain
    users = _locked_users(actor, starts)
    # After the locks, since an erasure may have ended while they were waited for.
    if _names_something_erased(actor, starts):
        raise NotPlain
    made = [
        _unsaved_session(actor, version, users, start, learn=options.learn)
        for start in starts
    ]
    Session.insert(made)
    pairs = list(zip(made, starts, strict=True))
    by_user: dict[LockedUser | None, list[Message]] = defaultdict(list)
    for session, start in pairs:
        link(start.drafts, "session", session)
        by_user[sessions.locked_user(session)] += start.drafts
    Message.insert([draft for start in starts for draft in start.drafts])
    passages.index_all(by_user)
    store_new([(session, one) for session, start in pairs for one in start.ratings])
    backdated = set()
    for session, start in pairs:
        images.keep(session, start.drafts)
        user = session.user
        if user is None:
            continue
        if session.created_at < user.created_at:
            user.created_at = session.created_at
            backdated.add(user)
        enqueue(Job.EMBED, session.pk)
    update_rows(list(backdated), "created_at")


def _locked_users(actor: Actor, starts: Sequence[Start]) -> dict[str, LockedUser]:
    """Everyone who is named, by id. Owners who are missing are created."""
    named = {user_id for start in starts for user_id in start.owner.named}
    users = lock_users_called(actor.project, named)
    if any(user.is_test for user in users):
        raise NotPlain
    known = {user.external_id for user in users}
    owners = dict.fromkeys(start.owner.user_id for start in starts)
    missing = [one for one in owners if one is not None and one not in known]
    if any(is_reserved(limits.check_id(one, field="user_id")) for one in missing):
        raise NotPlain
    users += create_locked_users(actor.project, missing)
    return {user.external_id: user for user in users}


def _names_something_erased(actor: Actor, starts: Sequence[Start]) -> bool:
    project_pk = actor.project.pk
    named = {user_id for start in starts for user_id in start.owner.named}
    marks = [sessions.erased_user_mark(project_pk, user_id) for user_id in named]
    marks += [sessions.erased_session_mark(project_pk, one.name) for one in starts]
    return ErasedMark.objects.filter(digest__in=marks).exists()


def _unsaved_session(
    actor: Actor,
    version: AgentVersion,
    users: dict[str, LockedUser],
    start: Start,
    *,
    learn: bool,
) -> LockedSession:
    """Its history backend gets no copy of the window, until that is first read."""
    user = users[start.owner.user_id] if start.owner.user_id else None
    session = sessions.unsaved(actor, start.name, user, version.agent)
    transcript.place(session, version, start.drafts, learn=learn)
    for draft in filter(is_unspoken, start.drafts):
        draft.learning = Message.Learning.SKIPPED
    if start.drafts[-1].role == "user":
        # The conversation is over, so its last question needs no grace.
        session.reply_due_at = timezone.now()
    return session
