"""Test users: copies of real ones, replies handed to developers, and their removal."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import Q

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.locks import lock_user
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.reserved_ids import reserved_id
from memoryhub.audit import log as audit
from memoryhub.conversations import history, sessions
from memoryhub.conversations.models import Message, Session
from memoryhub.core import limits
from memoryhub.core.errors import Conflict
from memoryhub.memories import indexing
from memoryhub.memories.models import Memory
from memoryhub.workbench.copying import Copy
from memoryhub.workbench.models import Fork


def new_test_user(actor: Actor, kind: str, source: EndUser | None = None) -> EndUser:
    """A test user who is erased with `source`, or with whoever that is a copy of."""
    name = f"{kind}-{secrets.token_hex(4)}"
    original = source
    if source and source.copy_of:
        original = source.copy_of
    return EndUser.objects.create(
        project=actor.project,
        external_id=reserved_id(name),
        name=name,
        is_test=True,
        copy_of=original,
        time_zone=source.time_zone if source else "",
    )


@transaction.atomic
def copy_user(
    actor: Actor, kind: str, question: Message, *, through: Message | None = None
) -> Copy:
    """Copies the question's user as they were just before it, or up to `through`."""
    if question.session.user_id is None:
        raise Conflict("This conversation has no user, so there is no memory to copy.")
    source = lock_user(question.session.user_id)
    test_user = new_test_user(actor, kind, source)
    copy = Copy(source, lock_user(test_user.pk))
    copy.fill(question, through)
    return copy


def question_behind(reply: Message) -> Message | None:
    """The user's last message before this reply."""
    earlier = reply.session.messages.filter(role="user", seq__lt=reply.seq)
    return earlier.order_by("-seq").first()


@transaction.atomic
def hand_over(actor: Actor, reply: Message, note: str = "") -> Fork:
    """Gives developers this reply, on a sandbox copy of its user as they were then.

    Nothing is written to the real user.
    """
    actor.require(Permission.REVIEW)
    limits.check_size(note, limits.MEMORY_BYTES, field="note")
    question = question_behind(reply)
    if question is None:
        raise Conflict(
            "No user's message comes before this reply, so there is nothing to run "
            "again."
        )
    # Read again under the lock, so that a colleague's deletion or edit isn't missed.
    session = sessions.lock(reply.session)
    reply = sessions.message_in(session, reply.pk)
    question = sessions.message_in(session, question.pk)
    copy = copy_user(actor, "fork", question, through=reply)
    if reply.context:
        copy.add_context(reply.context, copy.messages[reply.pk])
    audit.record(actor, "reply.fork", reply.public_id, user=reply.session.user)
    return Fork.objects.create(
        session=copy.sessions[reply.session_id],
        question_seq=question.seq,
        note=note.strip(),
        author=actor.name,
    )


@transaction.atomic
def discard(actor: Actor, user: EndUser) -> None:
    """Deletes a test user at once. A real one must be erased, which gives a receipt."""
    actor.require(Permission.PLAY)
    if not user.is_test:
        raise Conflict(
            "Only a test user can be discarded. Erase a real one from the Privacy "
            "screen."
        )
    delete_test_user(user)


def delete_test_user(user: EndUser) -> None:
    """Deletes the user and their copies, also from outside stores."""
    theirs = Q(user=user) | Q(user__copy_of=user)
    for session in Session.objects.filter(theirs).select_related("project"):
        history.discard_stored(session)
    for memory in Memory.objects.filter(theirs).defer("vector"):
        indexing.remove_from_store(memory)
    # Its scenarios are the team's work, and stay.
    user.scenarios.update(user=None)
    EndUser.objects.filter(pk=user.pk).delete()


@contextmanager
def temporary(actor: Actor, user: EndUser) -> Iterator[EndUser]:
    """Discards the test user when the block ends."""
    try:
        yield user
    finally:
        discard(actor, user)
