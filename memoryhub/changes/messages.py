"""Changes or removes messages, and brings all that was made from them into line."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from memoryhub.conversations import history, passages, sessions
from memoryhub.conversations.contexts import DELETED
from memoryhub.conversations.models import Message
from memoryhub.conversations.sessions import LockedSession
from memoryhub.core.errors import NotFound
from memoryhub.core.queue import Job, enqueue
from memoryhub.memories import copies
from memoryhub.ownership import quotations
from memoryhub.signals import checking


class Change(ABC):
    """What is particular to one way of changing messages. `kinds` has each of them."""

    @abstractmethod
    def apply(
        self,
        session: LockedSession,
        messages: Sequence[Message],
    ) -> None:
        """Changes the rows, the facts learned from them and the recorded prompts.

        Prompts refer to a message's words, so they must be scrubbed, or else be given
        a copy by `contexts.copy_out_messages` before the words change.
        """

    @property
    def alters_what_was_said(self) -> bool:
        return True

    def in_forks(self) -> Self | None:
        """What happens to copies that were handed to developers. None leaves them."""
        return self


def change_messages(
    session: LockedSession,
    messages: Sequence[Message],
    change: Change,
) -> None:
    """Applies the change to these messages of the session, read under its lock."""
    if not messages:
        return
    said_before = {message.pk: message.text for message in messages}
    change_in_forks = change.in_forks()
    forked = copies.of_messages(session.user_id, messages) if change_in_forks else []

    if change.alters_what_was_said:
        checking.follow_change(session, min(message.seq for message in messages))
    change.apply(session, messages)

    if change.alters_what_was_said:
        remaining = list(
            session.messages.filter(pk__in=said_before).select_related("agent_version")
        )
        passages.reindex(sessions.locked_user(session), remaining)
        history.invalidate(session)
        _follow_in_quotations(session, said_before, remaining)
        if remaining:
            enqueue(Job.EMBED, session.pk)

    if change_in_forks:
        for found in forked:
            _follow_in_fork(found, change_in_forks)


def _follow_in_quotations(
    session: LockedSession, said_before: dict[int, str], remaining: list[Message]
) -> None:
    # A test user's scenarios are the team's own work, and quote no customer.
    if session.user is None or session.user.is_test:
        return
    said_now = {message.pk: message.text for message in remaining}
    replacements = {
        text: said_now.get(pk, DELETED)
        for pk, text in said_before.items()
        if said_now.get(pk) != text
    }
    if replacements:
        quotations.follow(session.user.pk, replacements)


def _follow_in_fork(found: list[Message], change: Change) -> None:
    # A developer may be deleting the copy's session at this moment.
    with suppress(NotFound):
        fork = sessions.lock(found[0].session, even_if_erasing=True)
        current = fork.messages.filter(pk__in=[message.pk for message in found])
        change_messages(fork, list(current), change)
