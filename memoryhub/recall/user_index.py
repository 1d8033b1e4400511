"""One user's passages as arrays, cached per process. It holds codes and vectors, never text."""

import threading
import zlib
from collections import OrderedDict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Passage
from memoryhub.core.database import batches
from memoryhub.language.registry import current_language
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.recall.bm25 import Corpus

# About 150 MB with the default model.
CACHED_PASSAGES = 90_000
TERM_SLOTS = 2**17
ROW = np.dtype(
    [
        *(
            (name, "i8")
            for name in (
                "pk",
                "message",
                "session",
                "seq",
                "start",
                "end",
                "private_to",
            )
        ),
        *((name, "i8") for name in ("traits", "day", "speaker", "checksum")),
        *((name, "?") for name in ("spoken", "retracted", "superseded", "embedded")),
    ]
)
COLUMNS = (
    *(
        "pk",
        "message_id",
        "message__session_id",
        "message__seq",
        "start",
        "end",
        "private_to",
        "traits",
    ),
    *(
        "message__created_at",
        "message__withheld",
        "speaker",
        "terms",
        "embedding_model",
        "vector",
    ),
)


@dataclass(frozen=True)
class UserIndex:
    state: tuple[int, str]
    stamp: int
    rows: NDArray[Any]
    vectors: NDArray[np.float32]
    corpus: Corpus
    _by_topic: dict[str, NDArray[np.bool_]] = field(default_factory=dict)

    @cached_property
    def order(self) -> NDArray[np.intp]:
        """Rows in conversation order. They are stored as they arrived, so that adding some is cheap."""
        return np.lexsort((self.rows["start"], self.rows["seq"], self.rows["session"]))

    @cached_property
    def first_passages(self) -> NDArray[np.intp]:
        """Where each message begins in `order`."""
        return np.flatnonzero(np.diff(self.rows["message"][self.order], prepend=-1))

    @cached_property
    def messages(self) -> dict[str, NDArray[Any]]:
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
    def new_terms(self) -> NDArray[np.intp]:
        """How many terms each message is the first to use."""
        places = np.empty(len(self.order), dtype=np.int32)
        places[self.order] = np.arange(len(places))
        # A table by the code's last bits is many times faster than sorting, and a rare clash costs one term.
        first = np.full(TERM_SLOTS, len(places), dtype=np.int32)
        np.minimum.at(first, self.corpus.codes % TERM_SLOTS, places[self.corpus.owners])
        return np.add.reduceat(
            np.bincount(first[first < len(places)], minlength=len(places)),
            self.first_passages,
        )

    def on_topic(self, topic: str) -> NDArray[np.bool_]:
        """Which messages use a word of that topic."""
        if topic not in self._by_topic:
            self._by_topic[topic] = self.per_message(
                self.corpus.holds_any(current_language().vocabulary.topic_terms[topic]),
                np.logical_or,
            )
        return self._by_topic[topic]

    def per_message(
        self, values: NDArray[Any], combine: np.ufunc = np.fmax
    ) -> NDArray[Any]:
        """From a value for each passage, along the last axis."""
        ordered = values.take(self.order, axis=-1)
        if len(self.first_passages) == len(self.order):
            return ordered
        return combine.reduceat(ordered, self.first_passages, axis=-1)


def checksum(encoded_terms: str) -> int:
    return zlib.crc32(encoded_terms.encode())


def _load(user: EndUser, state: tuple[int, str], since: int) -> UserIndex:
    label = state[1]
    rows, vectors, terms = [], [], []
    for (
        *ids,
        private_to,
        traits,
        at,
        withheld,
        speaker,
        encoded,
        model,
        vector,
    ) in Passage.objects.filter(user=user, stamp__gt=since).values_list(*COLUMNS):
        flags = (
            model is not None,
            withheld not in ("", "superseded"),
            withheld == "superseded",
        )
        rows.append(
            (
                *ids,
                private_to or 0,
                traits,
                at.toordinal(),
                speaker,
                checksum(encoded),
                *flags,
                model == label,
            )
        )
        vectors.append(vector if model == label else None)
        terms.append(encoded)
    matrix = np.zeros((len(rows), embedder().width), dtype=np.float32)
    for position, vector in enumerate(vectors):
        if vector is not None:
            matrix[position] = vector
    return UserIndex(
        state, user.index_stamp, np.array(rows, dtype=ROW), matrix, Corpus.of(terms)
    )


def _merged(old: UserIndex, new: UserIndex) -> UserIndex:
    kept = ~np.isin(old.rows["pk"], new.rows["pk"])
    corpus = Corpus.joined(
        np.concatenate([old.corpus.codes[kept[old.corpus.owners]], new.corpus.codes]),
        np.concatenate([old.corpus.lengths[kept], new.corpus.lengths]),
    )
    rows, vectors = (
        np.concatenate([old.rows[kept], new.rows]),
        np.concatenate([old.vectors[kept], new.vectors]),
    )
    return UserIndex(new.state, new.stamp, rows, vectors, corpus)


_cache: OrderedDict[int, UserIndex] = OrderedDict()
_lock = threading.Lock()


def index_for(user: EndUser) -> UserIndex:
    """At least as fresh as the user's row, whichever process changed it."""
    state = (user.index_epoch, embedder().label)
    known = _cache.get(user.pk)
    if known is None or known.state != state:
        index = _load(user, state, -1)
    elif known.stamp < user.index_stamp:
        index = _merged(known, _load(user, state, known.stamp))
    else:
        index = known
    with _lock:
        _cache[user.pk] = index
        _cache.move_to_end(user.pk)
        if index is not known:
            held = sum(len(cached.rows) + 10 for cached in _cache.values())
            while held > CACHED_PASSAGES and len(_cache) > 1:
                held -= len(_cache.popitem(last=False)[1].rows) + 10
    return index


def evict_stale() -> None:
    """Drops what this process holds of users who were erased, or whose passages were removed."""
    held = {pk: index.state[0] for pk, index in _cache.copy().items()}
    for batch in batches(held):
        current = dict(
            EndUser.objects.filter(pk__in=batch).values_list("pk", "index_epoch")
        )
        with _lock:
            for pk in batch:
                if current.get(pk) != held[pk]:
                    _cache.pop(pk, None)
