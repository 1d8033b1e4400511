"""Makes corrections stick: the messages behind a claim that no longer stands stop bringing it back."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Q

from memoryhub.accounts.users import lock_user
from memoryhub.conversations import passages
from memoryhub.conversations.contexts import replies_that_used
from memoryhub.conversations.models import Message, Passage, Session
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.database import batches
from memoryhub.core.ids import new_epoch
from memoryhub.memories.models import Memory, Retraction
from memoryhub.text.terms import canonical

Kind = Retraction.Kind
FOR_GOOD = (Kind.CORRECTED, Kind.DELETED)
# A reply, with the memory tool calls that may come before it.
REPLY_SPAN = 12


def statement_digest(text: str) -> str:
    return keyed_digest("statement", canonical(text))


def _answers_to(message: Message) -> list[int]:
    following = Message.objects.filter(
        session=message.session_id, seq__gt=message.seq
    ).order_by("seq")
    answers = []
    for pk, role in following.values_list("pk", "role")[:REPLY_SPAN]:
        if role == "user":
            break
        answers.append(pk)
    return answers


def retract(memory: Memory, kind: Kind, *, also: Collection[Message] = ()) -> None:
    """Covers the source messages, the answers to them, and the user's replies that drew on either."""
    sources = list(memory.sources.select_related("message"))
    sentences = {
        source.message_id: statement_digest(source.sentence) for source in sources
    }
    stating = [*(source.message for source in sources), *also]
    affected = {message.pk for message in stating}
    for message in stating:
        affected.update(_answers_to(message))
    # Replies to other users also drew on a shared memory; each of those users is locked in turn.
    for ref in [memory.public_id, *(message.public_id for message in stating)]:
        affected.update(replies_that_used(ref).values_list("pk", flat=True))
    shared = {
        "user_id": memory.user_id,
        "memory": memory,
        "kind": kind,
        "claim_digest": memory.digest,
    }
    rows = [
        Retraction(message_id=pk, sentence_digest=sentences.get(pk, ""), **shared)
        for pk in affected
    ]
    Retraction.objects.bulk_create(
        rows or [Retraction(**shared)] * (kind in FOR_GOOD), batch_size=500
    )
    update_withheld(affected)


def reinstate(memory: Memory, kinds: Collection[str]) -> None:
    lifted = memory.retractions.filter(kind__in=kinds)
    if affected := set(lifted.exclude(message=None).values_list("message", flat=True)):
        lifted.delete()
        update_withheld(affected)


def update_withheld(message_pks: Collection[int]) -> None:
    for batch in batches(message_pks):
        messages = Message.objects.filter(pk__in=batch)
        owners = set(
            messages.exclude(session__user=None).values_list("session__user", flat=True)
        )
        for user_pk in sorted(owners):
            stamp = passages.next_stamp(lock_user(user_pk, even_if_erasing=True))
            Passage.objects.filter(message__in=batch, user=user_pk).update(stamp=stamp)
        messages.update(withheld="")
        for kind in Kind:
            retracted = Retraction.objects.filter(message__in=batch, kind=kind)
            Message.objects.filter(pk__in=retracted.values("message")).update(
                withheld=kind
            )
        summarized = Session.objects.filter(pk__in=messages.values("session")).exclude(
            summary=""
        )
        summarized.update(summary="", summary_seq=0, history_version=new_epoch())


def blocks_learning(
    user_pk: int, message: Message, content: str, sentence: str
) -> bool:
    """True if this was said before someone corrected or deleted it. Said afresh, it may be learned again."""
    said_at: datetime = message.created_at
    same_sentence = Q(message=message, sentence_digest=statement_digest(sentence))
    same_claim = Q(claim_digest=statement_digest(content), created_at__gte=said_at)
    return Retraction.objects.filter(
        same_sentence | same_claim, user=user_pk, kind__in=FOR_GOOD
    ).exists()
