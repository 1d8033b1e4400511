"""Finds what sandbox copies of a user hold of their messages and memories.

A copy keeps no pointer to its original, which may be in another installation's export.
It is recognised by the fields that were copied unchanged.
"""

from collections import defaultdict
from collections.abc import Collection

from memoryhub.accounts.locks import LockedOwner, LockedUser, lock_user
from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Message
from memoryhub.memories.models import Memory, Revision
from memoryhub.memories.retractions import statement_digest


def _copy_pks(user_pk: int | None) -> list[int]:
    if user_pk is None:
        return []
    copies = EndUser.objects.filter(copy_of=user_pk).order_by("pk")
    return list(copies.values_list("pk", flat=True))


def _likeness(message: Message) -> tuple[object, ...]:
    """The fields that a message and its copies share, even after an edit."""
    return message.seq, message.created_at, message.first_fingerprint


def is_copy(copy: Message, original: Message) -> bool:
    return _likeness(copy) == _likeness(original)


def of_messages(
    user_pk: int | None, messages: Collection[Message]
) -> list[list[Message]]:
    """The copies of a user's messages, in one list for each sandbox session."""
    copy_pks = _copy_pks(user_pk)
    if not copy_pks:
        return []
    wanted = {_likeness(message) for message in messages}
    candidates = Message.objects.filter(
        session__user__in=copy_pks,
        created_at__in={message.created_at for message in messages},
    )
    by_session = defaultdict(list)
    for candidate in candidates.select_related("session").order_by("pk"):
        if _likeness(candidate) in wanted:
            by_session[candidate.session_id].append(candidate)
    return list(by_session.values())


def of_memories(
    owner: LockedOwner, memories: Collection[Memory]
) -> list[tuple[LockedUser, list[Memory]]]:
    """Locks the owner's sandbox users, and lists each with their copies of these.

    A copy is a memory that says what one of these says now, or has ever said.
    """
    if not isinstance(owner, EndUser):
        return []
    copy_pks = _copy_pks(owner.pk)
    if not copy_pks:
        return []

    by_name = set()
    by_date = set()
    revisions = Revision.objects.filter(memory__in=memories)
    wordings = revisions.values_list("content", "memory__name", "memory__created_at")
    for content, name, created_at in wordings:
        digest = statement_digest(content)
        by_name.add((digest, name))
        # A variable may have been renamed since it was copied.
        by_date.add((digest, created_at))

    found = []
    for pk in copy_pks:
        sandbox_user = lock_user(pk, even_if_erasing=True)
        alike = [
            memory
            for memory in sandbox_user.memories.defer("vector")
            if (memory.digest, memory.name) in by_name
            or (memory.digest, memory.created_at) in by_date
        ]
        if alike:
            found.append((sandbox_user, alike))
    return found
