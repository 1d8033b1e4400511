"""Makes corrections stick.

The messages behind a claim that no longer stands are withheld from recall, and aren't
learned from again.
"""

from collections import defaultdict
from collections.abc import Collection

from django.db.models import Q

from memoryhub.accounts.locks import LockedOwner, covers, lock_user
from memoryhub.conversations import passages
from memoryhub.conversations.models import ContextItem, Message, Passage, Session
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.database import batches
from memoryhub.core.ids import new_epoch
from memoryhub.memories.models import Memory, Retraction, Source
from memoryhub.text.terms import canonical

Kind = Retraction.Kind
FOR_GOOD = (Kind.CORRECTED, Kind.DELETED)
# A reply, with the memory tool calls that may come before it.
REPLY_SPAN = 12


def statement_digest(text: str) -> str:
    return keyed_digest("statement", canonical(text))


def _answers_to(message: Message) -> set[int]:
    following = Message.objects.filter(session=message.session_id, seq__gt=message.seq)
    answers = set()
    for pk, role in following.order_by("seq").values_list("pk", "role")[:REPLY_SPAN]:
        if role == "user":
            break
        answers.add(pk)
    return answers


def _replies_by_ref(refs: Collection[str]) -> dict[str, set[int]]:
    """The replies whose prompts held each of these memories or messages."""
    replies = defaultdict(set)
    for batch in batches(refs):
        used = ContextItem.objects.filter(ref__in=batch, dropped="")
        for ref, reply_pk in used.values_list("ref", "context__replies"):
            if reply_pk is not None:
                replies[ref].add(reply_pk)
    return replies


def retract(
    owner: LockedOwner,
    memories: Collection[Memory],
    kind: Kind,
    *,
    also: Collection[Message] = (),
) -> None:
    """Withholds the sources, the answers to them, and the replies that drew on either.

    `also` are further messages that state these memories.
    """
    assert all(covers(owner, memory.user_id) for memory in memories)
    stating = {message.pk: message for message in also}
    sentences: dict[int, dict[int, str]] = defaultdict(dict)
    cited = Source.objects.filter(memory__in=memories).select_related("message")
    for source in cited.defer("message__body", "message__lessons"):
        stating[source.message_id] = source.message
        digest = statement_digest(source.sentence)
        sentences[source.memory_id][source.message_id] = digest

    refs = [memory.public_id for memory in memories]
    replies = _replies_by_ref(refs + [one.public_id for one in stating.values()])
    echoes = {
        pk: {pk} | _answers_to(message) | replies[message.public_id]
        for pk, message in stating.items()
    }
    rows = []
    for memory in memories:
        affected: set[int | None] = set(replies[memory.public_id])
        for pk in [*sentences[memory.pk], *(message.pk for message in also)]:
            affected |= echoes[pk]
        if not affected and kind in FOR_GOOD:
            # No message states it, but an import or a resent message might.
            affected.add(None)
        rows += [
            Retraction(
                user_id=memory.user_id,
                memory=memory,
                message_id=message_pk,
                kind=kind,
                claim_digest=memory.digest,
                sentence_digest=sentences[memory.pk].get(message_pk or 0, ""),
            )
            for message_pk in affected
        ]
    Retraction.objects.bulk_create(rows, batch_size=500)
    update_withheld({row.message_id for row in rows if row.message_id})


def reinstate(owner: LockedOwner, memory: Memory, kinds: Collection[str]) -> None:
    assert covers(owner, memory.user_id)
    lifted = memory.retractions.filter(kind__in=kinds)
    if affected := set(lifted.exclude(message=None).values_list("message", flat=True)):
        lifted.delete()
        update_withheld(affected)


def update_withheld(message_pks: Collection[int]) -> None:
    """Marks each message with its weightiest retraction.

    Replies to many users may have drawn on a shared memory, so it locks each in turn.
    """
    for batch in batches(message_pks):
        messages = Message.objects.filter(pk__in=batch)
        owned = messages.exclude(session__user=None)
        for user_pk in sorted(set(owned.values_list("session__user", flat=True))):
            stamp = passages.next_stamp(lock_user(user_pk, even_if_erasing=True))
            Passage.objects.filter(message__in=batch, user=user_pk).update(stamp=stamp)
        messages.update(withheld="")
        retractions = Retraction.objects.filter(message__in=batch)
        found = set(retractions.values_list("kind", "message").distinct())
        for kind in Kind:
            if pks := [pk for found_kind, pk in found if found_kind == kind]:
                Message.objects.filter(pk__in=pks).update(withheld=kind)
        in_sessions = Session.objects.filter(pk__in=messages.values("session"))
        in_sessions.exclude(summary="").update(
            summary="", summary_seq=0, history_version=new_epoch()
        )


def blocks_learning(
    user_pk: int, message: Message, content: str, sentence: str
) -> bool:
    """True if this was said before someone corrected or deleted it.

    Said afresh, it may be learned again.
    """
    same_sentence = Q(message=message, sentence_digest=statement_digest(sentence))
    same_claim = Q(
        claim_digest=statement_digest(content), created_at__gte=message.created_at
    )
    return Retraction.objects.filter(
        same_sentence | same_claim, user=user_pk, kind__in=FOR_GOOD
    ).exists()
