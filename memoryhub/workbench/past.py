"""A user's memories and messages as they were when they asked a question."""

from datetime import UTC, datetime

from django.db.models import Q

from memoryhub.accounts.locks import LockedUser
from memoryhub.conversations.models import ItemList, Message
from memoryhub.core import ids
from memoryhub.memories.models import Memory, Revision, Source

Status = Memory.Status
MOST_MESSAGES = 2000


def moment_of(question: Message) -> datetime:
    """When the question's prompt was built, or else when the question was stored.

    Its `created_at` won't do, since a client may give any date.
    """
    prompts = question.session.contexts.filter(question_seq=question.seq)
    context = prompts.order_by("pk").first()
    if context:
        return context.created_at
    # An id holds the whole second in which it was made.
    return datetime.fromtimestamp(ids.seconds_in(question.public_id) + 1, UTC)


def _revision_at(
    memory: Memory, question: Message, moment: datetime
) -> Revision | None:
    """The revision that held at the question, or None if the memory came later."""
    revisions = sorted(memory.revisions.all(), key=lambda revision: revision.version)
    earlier = [revision for revision in revisions if revision.created_at <= moment]
    source_pks = [source.message_id for source in memory.sources.all()]
    was_said_before = any(pk < question.pk for pk in source_pks)
    was_given = memory.origin == Memory.Origin.GIVEN or not source_pks
    if earlier and (was_said_before or was_given):
        return earlier[-1]
    if was_said_before:
        # It had been said, though it was learned only afterwards.
        return revisions[0]
    return None


def memories_at(question: Message) -> list[Memory]:
    """The user's memories with the content and status of that time. Not to be saved."""
    user_pk = question.session.user_id
    if user_pk is None:
        return []
    moment = moment_of(question)
    theirs = Memory.objects.filter(user=user_pk).defer("vector")
    found = {}
    for memory in theirs.prefetch_related("revisions", "sources").order_by("pk"):
        revision = _revision_at(memory, question, moment)
        if revision:
            memory.content = revision.content
            memory.status = revision.status
            memory.until = revision.until
            found[memory.pk] = memory
    for memory in found.values():
        successor_pk = memory.superseded_by_id
        successor_came_later = successor_pk is not None and successor_pk not in found
        if memory.status == Status.SUPERSEDED and successor_came_later:
            memory.status = Status.ACTIVE
    return list(found.values())


def messages_before(user: LockedUser, question: Message) -> list[Message]:
    """The user's latest messages before the question, oldest first.

    Older ones count too if they are pinned in its session, or if its prompt or a
    memory drew on them.
    """
    earlier = Message.objects.filter(session__user=user, pk__lt=question.pk)
    latest = earlier.order_by("-pk").values_list("pk", flat=True)[:MOST_MESSAGES]
    sources = Source.objects.filter(memory__user=user)
    lists = ItemList.objects.filter(
        context__session=question.session, context__question_seq=question.seq
    )
    recalled = {item.ref for stored in lists for item in stored.items}
    wanted = (
        Q(pk__in=list(latest))
        | Q(pk__in=sources.values("message"))
        | Q(public_id__in=recalled)
        | Q(session=question.session, pinned=True)
    )
    return list(earlier.filter(wanted).select_related("session").order_by("pk"))
