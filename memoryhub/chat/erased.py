"""Recognises an erased conversation that comes back under a new id.

An exchange is a question with its answer, or an answer with the question that follows.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b
from itertools import product
from uuid import UUID

from memoryhub.accounts.models import EndUser
from memoryhub.chat.models import ErasedExchanges
from memoryhub.conversations.models import ErasedMark
from memoryhub.core.crypto import keyed_digest, quick_digests

# The role and the fingerprints of each message of one conversation, in order.
Turns = Iterable[tuple[str, str]]


def exchanges_in(turns: Turns) -> Iterator[tuple[str, str]]:
    question: list[str] = []
    answer: list[str] = []
    for role, fingerprints in turns:
        forms = fingerprints.split()
        if role == "user":
            question = forms[:1]
            yield from product(answer, question)
            answer = []
        elif role == "assistant":
            answer = forms
            yield from product(question, answer)


def _name(user: EndUser) -> str:
    return f"{user.project_id}:{user.external_id}"


def _texts(user: EndUser, exchanges: Iterable[tuple[str, str]]) -> list[str]:
    name = _name(user)
    return [f"{name}:{first}:{second}" for first, second in exchanges]


def _by_shelf(user: EndUser, texts: Collection[str]) -> dict[UUID, list[bytes]]:
    by_first_byte = defaultdict(list)
    for digest in quick_digests("erased-exchange", texts):
        by_first_byte[digest[0]].append(digest)
    (of_user,) = quick_digests("erased-shelf", [_name(user)])
    return {
        UUID(bytes=of_user[:-1] + bytes([first_byte])): digests
        for first_byte, digests in by_first_byte.items()
    }


def packed(
    user: EndUser, exchanges: Iterable[tuple[str, str]]
) -> list[ErasedExchanges]:
    """Unsaved rows, by which these exchanges will be recognised."""
    rows = []
    for shelf, digests in _by_shelf(user, _texts(user, exchanges)).items():
        # Sorted, so that they say nothing about the order of the conversation.
        joined = b"".join(sorted(set(digests)))
        key = UUID(bytes=blake2b(joined, digest_size=16).digest())
        rows.append(ErasedExchanges(id=key, shelf=shelf, digests=joined))
    return rows


def holds_any(user: EndUser, turns: Turns) -> bool:
    """Whether one of these exchanges was erased with an earlier user of this id."""
    texts = _texts(user, exchanges_in(turns))
    wanted = _by_shelf(user, texts)
    rows = ErasedExchanges.objects.filter(shelf__in=wanted)
    for shelf, stored in rows.values_list("shelf", "digests"):
        if any(digest in bytes(stored) for digest in wanted[shelf]):
            return True
    # Before version 0.2.0, an erasure left a mark for each exchange.
    marks = [keyed_digest("erased-exchange", text) for text in texts]
    return ErasedMark.objects.filter(digest__in=marks).exists()
