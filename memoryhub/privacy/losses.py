"""Counts all that goes with some sessions, messages or memories."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from memoryhub.conversations import item_lists
from memoryhub.conversations.models import Message, Session
from memoryhub.conversations.models.item_links import Held
from memoryhub.core.database import batches
from memoryhub.memories import copies
from memoryhub.memories.models import Memory, Source
from memoryhub.memories.orphans import corrected_among
from memoryhub.ownership.registry import OwnedModel, listed_dependants
from memoryhub.workbench.models import Fork

FACTS = "facts with no other source"
# The lookup from a fact's source to each kind of row that takes facts along.
SOURCE_OF: dict[OwnedModel, str] = {Session: "message__session", Message: "message"}
MOST_NAMED = 20


@dataclass(frozen=True)
class Losses:
    # By label, the rows themselves first.
    counts: dict[str, int]
    # The facts among them, and the texts of some that staff had corrected.
    fact_pks: list[int] = field(default_factory=list)
    corrected: list[str] = field(default_factory=list)


def with_dependants(model: OwnedModel, pks: Collection[int]) -> Counter[str]:
    """The rows, and every labelled record that can't outlive them."""
    counts = Counter({model.ownership.label: len(pks)})
    for dependant, path in listed_dependants(model).items():
        counts[dependant.ownership.label] += sum(
            dependant.objects.filter(**{f"{path}__in": batch}).count()
            for batch in batches(pks)
        )
    return counts


def facts_lost_with(model: OwnedModel, pks: Collection[int]) -> list[int]:
    """The learned facts whose every source is among these sessions or messages."""
    if model not in SOURCE_OF:
        return []
    path = SOURCE_OF[model]
    going = set(pks)
    holders: dict[int, set[int]] = defaultdict(set)
    for batch in batches(pks):
        cited = Source.objects.filter(**{f"{path}__in": batch}).values("memory")
        every_source = Source.objects.filter(memory__in=cited).exclude(
            memory__origin=Memory.Origin.GIVEN
        )
        for memory_pk, holder_pk in every_source.values_list("memory", path):
            holders[memory_pk].add(holder_pk)
    return [pk for pk, found in holders.items() if found <= going]


def forks_of(session_pks: Collection[int]) -> list[Fork]:
    """The replies that were handed to developers from these sessions."""
    found = []
    for batch in batches(session_pks):
        users = Session.objects.filter(pk__in=batch).values("user")
        forks = Fork.objects.filter(session__user__copy_of__in=users)
        for fork in forks.select_related("session__user"):
            # The question may have been deleted, and the reply be left.
            turn = fork.session.messages.filter(seq__gte=fork.question_seq)
            copy = turn.order_by("seq").first()
            if copy is None:
                continue
            candidates = Message.objects.filter(
                session__in=batch,
                session__user__copies=fork.session.user_id,
                seq=copy.seq,
            )
            if any(copies.is_copy(copy, original) for original in candidates):
                found.append(fork)
    return list(dict.fromkeys(found))


def _corrected(fact_pks: list[int]) -> list[str]:
    texts: list[str] = []
    for batch in batches(fact_pks):
        facts = corrected_among(Memory.objects.filter(pk__in=batch))
        texts += facts.values_list("content", flat=True)[: MOST_NAMED - len(texts)]
    return texts


def of_sessions_alone(pks: Collection[int]) -> Counter[str]:
    """What goes with these sessions, if the facts learned from them stay."""
    counts = with_dependants(Session, pks)
    going = set(pks)
    counts[Fork.ownership.label] += sum(
        fork.session_id not in going for fork in forks_of(pks)
    )
    return counts


def _of_memories(pks: Collection[int]) -> Counter[str]:
    counts = with_dependants(Memory, pks)
    users: set[int | None] = set()
    for batch in batches(pks):
        memories = Memory.objects.filter(pk__in=batch)
        users.update(memories.exclude(user=None).values_list("user", flat=True))
        in_prompts = item_lists.uses_of(
            memories.values_list("public_id", flat=True), Held
        )
        counts["copies in recorded prompts"] += sum(1 for _ in in_prompts)
    counts["users affected"] = len(users)
    return counts


def of(model: OwnedModel, pks: Collection[int]) -> Losses:
    if model is Memory:
        return Losses(dict(_of_memories(pks)))
    if model is Session:
        counts = of_sessions_alone(pks)
    else:
        counts = with_dependants(model, pks)
    fact_pks = facts_lost_with(model, pks)
    counts[FACTS] = len(fact_pks)
    return Losses(dict(counts), fact_pks, _corrected(fact_pks))
