"""What becomes of learned facts when the messages behind them go or change."""

from collections.abc import Collection

from django.db.models import F, QuerySet
from django.utils import timezone

from memoryhub.accounts.locks import LockedUser
from memoryhub.conversations.models import Message
from memoryhub.memories import records
from memoryhub.memories.models import Memory, Revision, Source

Status = Memory.Status
AUTHOR = "learning"


def sole_source_facts(sources: QuerySet[Source]) -> QuerySet[Memory]:
    """Learned facts that have no source but these."""
    cited_pks = sources.values("memory")
    all_sources = Source.objects.filter(memory__in=cited_pks)
    other_sources = all_sources.exclude(pk__in=sources.values("pk"))
    cited = Memory.objects.filter(pk__in=cited_pks)
    learned = cited.exclude(origin=Memory.Origin.GIVEN)
    return learned.exclude(pk__in=other_sources.values("memory")).defer("vector")


def facts_only_from(
    messages: QuerySet[Message] | Collection[Message],
) -> QuerySet[Memory]:
    return sole_source_facts(Source.objects.filter(message__in=messages))


def corrected_among(memories: QuerySet[Memory]) -> QuerySet[Memory]:
    """Those whose text has changed since they were learned."""
    revisions = Revision.objects.filter(memory__in=memories.values("pk"))
    earlier_texts = revisions.exclude(content=F("memory__content"))
    return memories.filter(pk__in=earlier_texts.values("memory"))


def retire(user: LockedUser, sources: QuerySet[Source], *, reason: str) -> None:
    """Supersedes the facts that only these sources state, unless they were corrected.

    The facts that they had superseded become active again.
    """
    facts = sole_source_facts(sources)
    live = facts.filter(status__in=(Status.ACTIVE, Status.PENDING))
    uncorrected = live.exclude(pk__in=corrected_among(facts).values("pk"))
    for memory in uncorrected.order_by("-pk"):
        # An earlier round may have revised it, as another fact's predecessor.
        memory.refresh_from_db(fields=["status", "version"])
        superseded = memory.predecessors.filter(status=Status.SUPERSEDED)
        earlier = list(superseded.exclude(pk__in=sources.values("memory")))
        records.supersede(
            user, memory, by=None, at=timezone.now(), author=AUTHOR, reason=reason
        )
        for predecessor in earlier:
            records.revise(
                user,
                predecessor,
                author=AUTHOR,
                reason="Its successor was withdrawn",
                status=Status.ACTIVE,
            )
