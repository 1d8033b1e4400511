"""Makes corrections stick.

The messages behind a claim that no longer stands are withheld from recall, and aren't
learned from again.
"""

from collections import defaultdict
from collections.abc import Collection

from django.db.models import Q

from memoryhub.accounts.locks import LockedOwner, covers, lock_user
from memoryhub.conversations import item_lists, passages
from memoryhub.conversations.models import Message, Passage, Session
from memoryhub.conversations.models.item_links import SHOWN, Held
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.database import batches
from memoryhub.core.ids import new_epoch
from memoryhub.language.registry import current_language
from memoryhub.memories.models import Memory, Retraction, Source
from memoryhub.text.sentences import sentences
from memoryhub.text.terms import canonical, encode_terms, query_terms

RepliesByRef = dict[str, set[int]]
Kind = Retraction.Kind
# These are never lifted.
FOR_GOOD = (Kind.CORRECTED, Kind.DELETED)
# The most messages in one reply, with the memory tool calls that may come before it.
REPLY_SPAN = 12


def statement_digest(text: str) -> str:
    """Identifies a statement without holding its words."""
    return keyed_digest("statement", canonical(text))


def _gist_digest(text: str) -> str:
    return keyed_digest("gist", current_language().facts.read(text).gist)


def _answers_to(message: Message) -> set[int]:
    """The primary keys of what follows the message, up to the user's next one."""
    following = Message.objects.filter(session=message.session_id, seq__gt=message.seq)
    nearest = following.order_by("seq")[:REPLY_SPAN]
    answers = set()
    for pk, role in nearest.values_list("pk", "role"):
        if role == "user":
            break
        answers.add(pk)
    return answers


def _replies_by_ref(refs: Collection[str]) -> tuple[RepliesByRef, RepliesByRef]:
    """The replies that were shown each memory or message: for cause, and unasked."""
    replies: RepliesByRef = defaultdict(set)
    bystanders: RepliesByRef = defaultdict(set)
    uses = item_lists.uses_of(refs, SHOWN, "context__replies", "context__user")
    for ref, held, (reply_pk, user_pk) in uses:
        if reply_pk is None:
            continue
        # A reply to no user has no search terms to go by.
        if held == Held.UNASKED and user_pk is not None:
            bystanders[ref].add(reply_pk)
        else:
            replies[ref].add(reply_pk)
    return replies, bystanders


def _replies_by_term(reply_pks: Collection[int]) -> dict[str, set[int]]:
    """Which of these replies hold each search term, by its code."""
    holders = defaultdict(set)
    for batch in batches(reply_pks):
        theirs = Passage.objects.filter(message__in=batch)
        for reply_pk, terms in theirs.values_list("message", "terms"):
            for code in terms.split():
                holders[code].add(reply_pk)
    return holders


def _telling_codes(memory: Memory) -> list[str]:
    terms = query_terms(memory.content)
    weak = current_language().search.weak_terms
    telling = [term for term in terms if term not in weak]
    return encode_terms(telling or terms).split()


def _retraction(
    memory: Memory,
    kind: Kind,
    gist_digest: str,
    message_pk: int | None,
    sentence_digest: str,
) -> Retraction:
    return Retraction(
        user_id=memory.user_id,
        memory=memory,
        message_id=message_pk,
        kind=kind,
        claim_digest=memory.digest,
        gist_digest=gist_digest,
        sentence_digest=sentence_digest,
    )


def retract(
    owner: LockedOwner,
    memories: Collection[Memory],
    kind: Kind,
    *,
    also: Collection[Message] = (),
) -> None:
    """Withholds the messages that state or may repeat these memories.

    Those are the sources, the answers to the sources, and the replies whose prompts
    held a source or the memory. Nearly every prompt holds the profile and some filling,
    so where it was there only as that, a reply counts if it has a word of the memory.
    `also` are further messages that state the memories.
    """
    assert all(covers(owner, memory.user_id) for memory in memories)
    stating = {message.pk: message for message in also}
    # By the memory's primary key, and then the message's.
    sentence_digests: dict[int, dict[int, str]] = defaultdict(dict)
    sources = Source.objects.filter(memory__in=memories).select_related("message")
    for source in sources.defer("message__body", "message__lessons"):
        stating[source.message_id] = source.message
        digest = statement_digest(source.sentence)
        sentence_digests[source.memory_id][source.message_id] = digest

    refs = [memory.public_id for memory in memories]
    refs += [message.public_id for message in stating.values()]
    replies, bystanders = _replies_by_ref(refs)
    holders = _replies_by_term(set().union(*bystanders.values()))
    # For each stating message: itself, and the messages that may repeat it.
    echoes = {}
    for pk, message in stating.items():
        echoes[pk] = {pk} | _answers_to(message) | replies[message.public_id]

    also_pks = [message.pk for message in also]
    rows = []
    for memory in memories:
        digests = sentence_digests[memory.pk]
        gist = _gist_digest(memory.content)
        affected = set(replies[memory.public_id])
        saw_it = set(bystanders[memory.public_id])
        for pk in [*digests, *also_pks]:
            affected |= echoes[pk]
            saw_it |= bystanders[stating[pk].public_id]
        for code in _telling_codes(memory) if saw_it else ():
            affected |= saw_it & holders[code]
        for pk in affected:
            rows.append(_retraction(memory, kind, gist, pk, digests.get(pk, "")))
        if not affected and kind in FOR_GOOD:
            # No message states it, but an import or a resent message might.
            rows.append(_retraction(memory, kind, gist, None, ""))
    Retraction.objects.bulk_create(rows, batch_size=500)
    update_withheld({row.message_id for row in rows if row.message_id})


def reinstate(owner: LockedOwner, memory: Memory, kinds: Collection[str]) -> None:
    """Lifts the memory's retractions of these kinds."""
    assert covers(owner, memory.user_id)
    lifted = memory.retractions.filter(kind__in=kinds)
    affected = set(lifted.exclude(message=None).values_list("message", flat=True))
    if affected:
        lifted.delete()
        update_withheld(affected)


def update_withheld(message_pks: Collection[int]) -> None:
    """Brings `Message.withheld`, and all that depends on it, up to date."""
    for batch in batches(message_pks):
        _restamp_passages(batch)
        _mark_withheld(batch)
        _drop_summaries(batch)


def _restamp_passages(message_pks: list[int]) -> None:
    """Makes cached search indexes read these messages' passages again.

    Replies to many users may have drawn on a shared memory, so it locks each in turn.
    """
    owned = Message.objects.filter(pk__in=message_pks).exclude(session__user=None)
    user_pks = set(owned.values_list("session__user", flat=True))
    for user_pk in sorted(user_pks):
        stamp = passages.next_stamp(lock_user(user_pk, even_if_erasing=True))
        theirs = Passage.objects.filter(message__in=message_pks, user=user_pk)
        theirs.update(stamp=stamp)


def _mark_withheld(message_pks: list[int]) -> None:
    """Marks each message with the kind of its weightiest retraction, if it has any."""
    Message.objects.filter(pk__in=message_pks).update(withheld="")
    retractions = Retraction.objects.filter(message__in=message_pks)
    pks_by_kind = defaultdict(list)
    for found_kind, pk in retractions.values_list("kind", "message").distinct():
        pks_by_kind[found_kind].append(pk)
    # The weightiest kind comes last, and overwrites the others.
    for kind in Kind:
        if kind in pks_by_kind:
            Message.objects.filter(pk__in=pks_by_kind[kind]).update(withheld=kind)


def _drop_summaries(message_pks: list[int]) -> None:
    """Clears the summaries of these messages' sessions, which may repeat the claim."""
    messages = Message.objects.filter(pk__in=message_pks)
    sessions = Session.objects.filter(pk__in=messages.values("session"))
    summarized = sessions.exclude(summary="")
    summarized.update(summary="", summary_seq=0, history_version=new_epoch())


def _of_claim(content: str) -> Q:
    """Matches the retractions of this statement, in these words or others."""
    return Q(claim_digest=statement_digest(content)) | Q(
        gist_digest=_gist_digest(content)
    )


def was_corrected(memory: Memory, *, away_from: str | None = None) -> bool:
    """Whether someone corrected the memory: at all, or when it said `away_from`."""
    if memory.version == 1:
        return False
    corrections = memory.retractions.filter(kind=Kind.CORRECTED)
    if away_from is not None:
        corrections = corrections.filter(_of_claim(away_from))
    return corrections.exists()


def blocks_learning(
    user_pk: int, message: Message, content: str, sentence: str
) -> bool:
    """True if this was said before someone corrected or deleted it.

    Said afresh, it may be learned again.
    """
    # A fact may run over several sentences, of which one was retracted.
    cited = {statement_digest(part) for part in [sentence, *sentences(sentence)]}
    same_sentence = Q(message=message, sentence_digest__in=cited)
    made_since = Q(created_at__gte=message.created_at)
    lasting = Retraction.objects.filter(user=user_pk, kind__in=FOR_GOOD)
    # There are seldom any, and then the content needn't be read.
    if not lasting.filter(same_sentence | made_since).exists():
        return False
    return lasting.filter(same_sentence | (made_since & _of_claim(content))).exists()
