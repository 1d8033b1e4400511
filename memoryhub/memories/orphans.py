"""What becomes of learned facts when the messages behind them go or change."""

from collections.abc import Collection

from django.db.models import QuerySet
from django.utils import timezone

from memoryhub.memories import records
from memoryhub.memories.models import Memory, Source

AUTHOR = "learning"


def sole_source_facts(sources: QuerySet[Source]) -> QuerySet[Memory]:
    """Learned facts that have no source but these."""
    cited = Memory.objects.filter(pk__in=sources.values("memory")).exclude(
        origin=Memory.Origin.GIVEN
    )
    others = Source.objects.filter(memory__in=sources.values("memory")).exclude(
        pk__in=sources.values("pk")
    )
    return cited.exclude(pk__in=others.values("memory")).defer("vector")


def _was_corrected(memory: Memory) -> bool:
    return memory.revisions.exclude(content=memory.content).exists()


def retire(sources: QuerySet[Source], *, reason: str) -> None:
    """Supersedes facts that are no longer said, and brings back what they had superseded."""
    live = sole_source_facts(sources).filter(
        status__in=(Memory.Status.ACTIVE, Memory.Status.PENDING)
    )
    for memory in live.order_by("-pk"):
        memory.refresh_from_db(fields=["status", "version"])
        if _was_corrected(memory):
            continue
        earlier = list(
            memory.predecessors.filter(status=Memory.Status.SUPERSEDED).exclude(
                pk__in=sources.values("memory")
            )
        )
        records.supersede(
            memory, by=None, at=timezone.now(), author=AUTHOR, reason=reason
        )
        for predecessor in earlier:
            records.revise(
                predecessor,
                author=AUTHOR,
                reason="Its successor was withdrawn",
                status=Memory.Status.ACTIVE,
            )


def retire_facts_of(message_pks: Collection[int], *, reason: str) -> None:
    retire(Source.objects.filter(message__in=message_pks), reason=reason)
