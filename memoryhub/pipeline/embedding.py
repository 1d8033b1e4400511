"""Fills in vectors. Each row names its vector's model, so the work can resume."""

import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakValueDictionary

from django.db import connection, transaction
from django.db.models import F, Max, Q, QuerySet

from memoryhub.accounts.locks import lock_user
from memoryhub.conversations.models import Message, Passage, Session
from memoryhub.conversations.passages import next_stamp, searchable_text
from memoryhub.core.database import Vector, VectorField, release_connection
from memoryhub.core.errors import Gone
from memoryhub.core.querying.prepared import Prepared, planned_cursor
from memoryhub.memories import indexing
from memoryhub.memories.models import Memory
from memoryhub.providers.embeddings.embedder import embedder

BATCH = 64
SAVE_VECTOR = (
    "UPDATE conversations_passage "
    "SET vector = %s, embedding_model = %s, stamp = %s WHERE id = %s"
)


def _other_than(field: str, label: str) -> Q:
    # Two ranges can use the index; "not equal" reads every row.
    return Q(**{f"{field}__lt": label}) | Q(**{f"{field}__gt": label})


def _due_passages() -> QuerySet[Passage]:
    return Passage.objects.filter(_other_than("embedding_model", embedder().label))


def _due_memories() -> QuerySet[Memory]:
    due = Memory.objects.filter(_other_than("embedding_model", embedder().label))
    return due.defer("vector")


def _batch_of(due: QuerySet[Passage]) -> QuerySet[Passage]:
    needed = ("user", "start", "end", "message__role", "message__body")
    return due.select_related("message").only(*needed)[:BATCH]


_due_in_session = Prepared(
    lambda user, session: _batch_of(
        Passage.objects.filter(user=user, message__session=session, embedding_model="")
    )
)
_new_memories = Prepared(
    lambda user: Memory.objects.filter(user=user, embedding_model="")
)


def _text_of(passage: Passage) -> str:
    text = searchable_text(passage.message)[passage.start : passage.end]
    speaker = passage.message.speaker
    return f"{speaker}: {text}" if speaker else text


def _embed_batch(passages: list[Passage]) -> int:
    """Returns how many of the passages got their vectors."""
    if not passages:
        return 0
    vectors = embedder().embed_passages([_text_of(passage) for passage in passages])
    if vectors is None:
        return 0
    by_user: dict[int, dict[int, Vector]] = defaultdict(dict)
    for passage, vector in zip(passages, vectors, strict=True):
        # A passage with no user is never due.
        by_user[passage.user_id or 0][passage.pk] = vector
    for user_pk, by_passage in by_user.items():
        _save_vectors(user_pk, by_passage)
    return len(vectors)


def _save_vectors(user_pk: int, by_passage: dict[int, Vector]) -> None:
    field = VectorField()
    stored = {
        pk: field.get_db_prep_value(vector, connection)
        for pk, vector in by_passage.items()
    }
    label = embedder().label
    # In one round trip, since the user's next message waits for this lock.
    with suppress(Gone), transaction.atomic(), planned_cursor() as cursor:
        stamp = next_stamp(lock_user(user_pk, even_if_erasing=True))
        rows = [(vector, label, stamp, pk) for pk, vector in stored.items()]
        cursor.executemany(SAVE_VECTOR, rows)


# The sessions that a thread of this process is embedding, or waiting to.
_sessions_in_hand: WeakValueDictionary[int, threading.Semaphore] = WeakValueDictionary()


def embed_session(session: Session) -> None:
    """Embeds a session's new passages, and its user's new memories.

    A request that waits and the background job take turns, so no work is repeated.
    """
    if session.user_id is None or not embedder().is_ready():
        return
    release_connection()
    with _sessions_in_hand.setdefault(session.pk, threading.Semaphore()):
        while _embed_batch(_due_in_session(session.user_id, session.pk)) == BATCH:
            pass
        indexing.embed(_new_memories(session.user_id))


def newest_passage() -> int:
    return Passage.objects.aggregate(newest=Max("pk"))["newest"] or 0


def catch_up_batch(through: int | None = None) -> int:
    """Embeds, or copies to the store, one batch. Returns how many rows it did.

    Passages after `through`, and those of a session in hand, are left to their job.
    """
    done = 0
    if indexing.has_external_store():
        done += _copy_batch_to_store()
    if embedder().is_ready():
        memories = list(_due_memories()[:BATCH])
        if indexing.embed(memories):
            done += len(memories)
        # One range at a time: given both and a limit, SQLite reads the whole table.
        label = embedder().label
        done += _catch_up_passages(Q(embedding_model__lt=label), through)
        done += _catch_up_passages(Q(embedding_model__gt=label), through)
    return done


def _copy_batch_to_store() -> int:
    due = Memory.objects.filter(_other_than("stored_in", indexing.store_label()))
    memories = list(due.defer("vector")[:BATCH])
    if indexing.copy_to_store(memories):
        return len(memories)
    return 0


def _catch_up_passages(is_due: Q, through: int | None) -> int:
    in_hand = Message.objects.filter(session__in=list(_sessions_in_hand.copy()))
    due = Passage.objects.filter(is_due).exclude(message__in=in_hand.values("pk"))
    if through is not None:
        # "+ 0" keeps the planner on the index of due rows, off the primary key.
        due = due.alias(number=F("pk") + 0).filter(number__lte=through)
    # The keys first, so that the join to messages can't change that plan.
    chosen = list(due.values_list("pk", flat=True)[:BATCH])
    return _embed_batch(list(_batch_of(Passage.objects.filter(pk__in=chosen))))


@dataclass(frozen=True)
class Progress:
    """How many passages and memories await a vector, of all that should have one."""

    waiting: int
    total: int

    @property
    def percent(self) -> int:
        if not self.total:
            return 100
        return 100 * (self.total - self.waiting) // self.total


def waiting_count() -> int:
    if embedder().state == "off":
        return 0
    return _due_passages().count() + _due_memories().count()


def progress() -> Progress:
    waiting = waiting_count()
    if not waiting:
        return Progress(0, 0)
    passages = Passage.objects.exclude(embedding_model=None).count()
    return Progress(waiting, passages + Memory.objects.count())
