"""Chooses which of a user's facts a model is shown beside a message."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from django.db.models import QuerySet

from memoryhub.conversations.models import Message
from memoryhub.language.utterance import Utterance
from memoryhub.memories.models import Memory, Retraction
from memoryhub.memories.scopes import Scope
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.text.sentences import sentences
from memoryhub.text.terms import content_terms, index_terms

MOST_SHOWN = 30
MOST_RANKED = 2000
# Of a longer message, this many sentences at each end are compared with the facts.
SENTENCES_AT_EACH_END = 10
LONGEST_COMPARED = 1000


@dataclass(frozen=True)
class KnownFact:
    # The memory's public id.
    ref: str
    text: str
    since: date
    until: date | None = None
    # Staff have corrected it, so a model may not change it.
    is_corrected: bool = False


def _readable(message: Message) -> QuerySet[Memory]:
    """The user's own active facts that the message's agent may read."""
    session = message.session
    scope = Scope(session.project, session.user, message.agent_version.agent)
    facts = scope.active().filter(user=session.user, name="")
    return facts.exclude(access=Memory.Access.WRITE)


def _similarities(facts: QuerySet[Memory], utterance: Utterance) -> dict[int, float]:
    """Each fact's cosine with the nearest sentence, by its primary key."""
    said = sentences(utterance.text)
    ends = [*said[:SENTENCES_AT_EACH_END], *said[-SENTENCES_AT_EACH_END:]]
    compared = [sentence[:LONGEST_COMPARED] for sentence in dict.fromkeys(ends)]
    if utterance.prompted_by:
        compared.append(utterance.prompted_by[-LONGEST_COMPARED:])
    vectors = embedder().embed(compared)
    if not vectors:
        return {}
    matrix = np.array(vectors)
    comparable = facts.filter(embedding_model=embedder().label)
    rows = comparable.values_list("pk", "vector")[:MOST_RANKED]
    return {
        pk: float((matrix @ vector).max()) for pk, vector in rows if vector is not None
    }


def _nearest_pks(facts: QuerySet[Memory], utterance: Utterance) -> list[int]:
    newest_first = facts.order_by("-stated_at", "-pk")
    contents = dict(newest_first.values_list("pk", "content")[:MOST_RANKED])
    if len(contents) <= MOST_SHOWN:
        return list(contents)
    said = set(index_terms(f"{utterance.prompted_by}\n{utterance.text}"))
    similarities = _similarities(newest_first, utterance)

    def nearness(pk: int) -> float:
        terms = content_terms(contents[pk][:LONGEST_COMPARED])
        share = len(said.intersection(terms)) / max(len(terms), 1)
        return share + similarities.get(pk, 0)

    # The sort is stable, so the newer of two that are equally near comes first.
    return sorted(contents, key=nearness, reverse=True)[:MOST_SHOWN]


def nearest(message: Message, utterance: Utterance) -> list[KnownFact]:
    """The facts that the message is most likely to repeat or change, oldest first."""
    pks = _nearest_pks(_readable(message), utterance)
    corrections = Retraction.objects.filter(
        memory__in=pks, kind=Retraction.Kind.CORRECTED
    )
    corrected = set(corrections.values_list("memory", flat=True))
    memories = Memory.objects.filter(pk__in=pks).defer("vector").order_by("pk")
    return [
        KnownFact(
            memory.public_id,
            memory.content,
            memory.stated_on,
            memory.until,
            is_corrected=memory.pk in corrected,
        )
        for memory in memories
    ]
