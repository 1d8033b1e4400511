"""One user's passages as arrays of codes and vectors, cached in each process."""

import zlib
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Passage
from memoryhub.conversations.stretches import Trait
from memoryhub.core import time_zones
from memoryhub.core.database import batches
from memoryhub.language.registry import current_language
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.recall import memory_index
from memoryhub.recall.bm25 import Corpus, Scores
from memoryhub.recall.cache import IndexCache
from memoryhub.recall.filters import microseconds
from memoryhub.recall.queries.days import hour_number

# About 150 MB with the default model.
CACHED_PASSAGES = 90_000
TERM_SLOTS = 2**17
# Past this, a message is new because it is long.
MOST_NEW_TERMS = 8
# A passage, with what is needed of its message.
ROW = np.dtype(
    [
        ("pk", "i8"),
        ("message", "i8"),
        ("session", "i8"),
        ("seq", "i8"),
        ("start", "i8"),
        ("end", "i8"),
        ("private_to", "i8"),  # An agent's key, or 0.
        ("traits", "i8"),
        ("said_at", "i8"),
        ("hour", "i8"),  # On the user's clock.
        ("speaker", "i8"),
        ("checksum", "i8"),
        ("spoken", "?"),
        ("retracted", "?"),
        ("superseded", "?"),
        ("embedded", "?"),
    ]
)
# The first six go into a row as they are.
COLUMNS = (
    "pk",
    "message_id",
    "message__session_id",
    "message__seq",
    "start",
    "end",
    "private_to",
    "traits",
    "message__created_at",
    "message__utc_offset",
    "message__withheld",
    "speaker",
    "terms",
    "embedding_model",
    "vector",
)


@dataclass(frozen=True)
class UserIndex:
    """`rows`, `vectors` and `corpus` have an entry for each passage, as it arrived."""

    # The user's `index_epoch`, `index_stamp` and zone, and the model, when loaded.
    epoch: int
    stamp: int
    zone: tzinfo
    model_label: str
    rows: NDArray[Any]
    vectors: NDArray[np.float32]
    corpus: Corpus
    _by_topic: dict[str, NDArray[np.bool_]] = field(default_factory=dict)
    _by_trait: dict[Trait, NDArray[np.bool_]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def order(self) -> NDArray[np.intp]:
        """The numbers of the rows, in conversation order."""
        return np.lexsort((self.rows["start"], self.rows["seq"], self.rows["session"]))

    @cached_property
    def first_passages(self) -> NDArray[np.intp]:
        """Where each message begins in `order`."""
        return np.flatnonzero(np.diff(self.rows["message"][self.order], prepend=-1))

    @cached_property
    def messages(self) -> dict[str, NDArray[Any]]:
        """Each column of `ROW`, with one value for each message."""
        first = self.rows[self.order[self.first_passages]]
        return {name: np.ascontiguousarray(first[name]) for name in ROW.names or ()}

    @cached_property
    def speakers(self) -> set[int]:
        return set(np.unique(self.messages["speaker"]).tolist())

    @cached_property
    def session_starts(self) -> NDArray[np.intp]:
        """Where each session begins among the messages."""
        return np.flatnonzero(np.diff(self.messages["session"], prepend=-1))

    @cached_property
    def session_numbers(self) -> NDArray[np.intp]:
        """Each message's session, counted from 0."""
        return np.cumsum(np.diff(self.messages["session"], prepend=-1) != 0) - 1

    @cached_property
    def usual_length(self) -> float:
        """Of a passage. The median, since a few long replies say little of the rest."""
        return float(np.median(self.rows["end"] - self.rows["start"]))

    @cached_property
    def standing_parts(self) -> dict[str, Scores]:
        """How likely each message is to tell something, whatever is asked."""
        statement = self.having(Trait.FIRST_PERSON).astype(float)
        statement -= self.having(Trait.ENDS_ASKING)
        statement -= self._about_listener()
        return {
            "statement": statement,
            "names": self.having(Trait.NAMES).astype(float),
            "novelty": np.log1p(np.minimum(self._new_terms(), MOST_NEW_TERMS)),
        }

    def _about_listener(self) -> NDArray[np.bool_]:
        """Which messages say "you" more often than "I"."""
        search = current_language().search
        theirs = self.corpus.counts(list(search.listener_terms)).sum(axis=0)
        own = self.corpus.counts(list(search.self_terms)).sum(axis=0)
        return self.per_message(theirs - own, np.add) > 0

    @cached_property
    def mean_vector(self) -> NDArray[np.float32]:
        """What all of the user's messages have in common."""
        return self.vectors.sum(axis=0) / max(int(self.rows["embedded"].sum()), 1)

    def _new_terms(self) -> NDArray[np.intp]:
        """How many terms each message is the first to use."""
        places = np.empty(len(self.order), dtype=np.int32)
        places[self.order] = np.arange(len(places))
        # A table by the code's last bits is many times faster than sorting, and a rare
        # clash costs one term.
        unused = len(places)
        first_use = np.full(TERM_SLOTS, unused, dtype=np.int32)
        slots = self.corpus.codes % TERM_SLOTS
        np.minimum.at(first_use, slots, places[self.corpus.owners])
        per_passage = np.bincount(first_use[first_use < unused], minlength=len(places))
        return np.add.reduceat(per_passage, self.first_passages)

    def passages_of(self, position: int) -> NDArray[np.intp]:
        """The numbers of one message's rows."""
        start = self.first_passages[position]
        if position + 1 == len(self.first_passages):
            return self.order[start:]
        return self.order[start : self.first_passages[position + 1]]

    def having(self, trait: Trait) -> NDArray[np.bool_]:
        """Which messages have that trait."""
        if trait not in self._by_trait:
            self._by_trait[trait] = (self.messages["traits"] & int(trait)) != 0
        return self._by_trait[trait]

    def on_topic(self, topic: str) -> NDArray[np.bool_]:
        """Which messages use a word of that topic."""
        if topic not in self._by_topic:
            terms = current_language().vocabulary.topic_terms[topic]
            by_passage = self.corpus.holds_any(terms)
            self._by_topic[topic] = self.per_message(by_passage, np.logical_or)
        return self._by_topic[topic]

    def per_message(
        self, values: NDArray[Any], combine: np.ufunc = np.fmax
    ) -> NDArray[Any]:
        """Combines values for passages, along the last axis, into one a message."""
        ordered = values.take(self.order, axis=-1)
        if len(self.first_passages) == len(self.order):
            return ordered
        return combine.reduceat(ordered, self.first_passages, axis=-1)


def checksum(encoded_terms: str) -> int:
    return zlib.crc32(encoded_terms.encode())


def _load(user: EndUser, model_label: str, after_stamp: int = -1) -> UserIndex:
    """Reads the user's passages: all, or those that changed after a stamp."""
    passages = Passage.objects.filter(user=user, stamp__gt=after_stamp)
    zone = user.zone
    rows = []
    vectors = {}
    terms = []
    for position, values in enumerate(passages.values_list(*COLUMNS)):
        private_to, traits, said_at, offset, withheld, speaker = values[6:12]
        encoded, embedded_by, vector = values[12:]
        # As `Message.local_time`.
        if offset is None:
            local_time = said_at.astimezone(zone)
        else:
            local_time = time_zones.at_offset(said_at, offset)
        is_spoken = embedded_by is not None
        is_superseded = withheld == "superseded"
        is_retracted = bool(withheld) and not is_superseded
        is_embedded = embedded_by == model_label
        rows.append(
            (
                *values[:6],
                private_to or 0,
                traits,
                microseconds(said_at),
                hour_number(local_time),
                speaker,
                checksum(encoded),
                is_spoken,
                is_retracted,
                is_superseded,
                is_embedded,
            )
        )
        terms.append(encoded)
        if is_embedded and vector is not None:
            vectors[position] = vector

    matrix = np.zeros((len(rows), embedder().width), dtype=np.float32)
    for position, vector in vectors.items():
        matrix[position] = vector
    return UserIndex(
        epoch=user.index_epoch,
        stamp=user.index_stamp,
        zone=zone,
        model_label=model_label,
        rows=np.array(rows, dtype=ROW),
        vectors=matrix,
        corpus=Corpus.of(terms),
    )


def _merged(old: UserIndex, new: UserIndex) -> UserIndex:
    """The passages of both. One that is in both is taken from `new`."""
    kept = ~np.isin(old.rows["pk"], new.rows["pk"])
    return UserIndex(
        epoch=new.epoch,
        stamp=new.stamp,
        zone=new.zone,
        model_label=new.model_label,
        rows=np.concatenate([old.rows[kept], new.rows]),
        vectors=np.concatenate([old.vectors[kept], new.vectors]),
        corpus=old.corpus.extended(kept, new.corpus),
    )


_cache: IndexCache[int, UserIndex] = IndexCache(CACHED_PASSAGES)


def index_for(user: EndUser) -> UserIndex:
    """The user's index, at least as fresh as their row, whoever changed it."""
    label = embedder().label
    known = _cache.get(user.pk)
    wanted = (user.index_epoch, user.zone, label)
    if known is None or (known.epoch, known.zone, known.model_label) != wanted:
        index = _load(user, label)
    elif known.stamp < user.index_stamp:
        index = _merged(known, _load(user, label, after_stamp=known.stamp))
    else:
        index = known
    _cache.keep(user.pk, index)
    return index


def evict_stale() -> None:
    """Drops the cached indexes of users who were erased, or lost what they hold."""
    memory_index.evict_stale()
    cached_epochs = {pk: index.epoch for pk, index in _cache.snapshot().items()}
    for batch in batches(cached_epochs):
        users = EndUser.objects.filter(pk__in=batch)
        epochs = dict(users.values_list("pk", "index_epoch"))
        for pk in batch:
            if epochs.get(pk) != cached_epochs[pk]:
                _cache.drop(pk)
