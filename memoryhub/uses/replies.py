"""Which replies count as having used a memory, and which of them went badly."""

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from memoryhub.conversations import item_lists
from memoryhub.conversations.models import (
    ContextItem,
    Feedback,
    Flag,
    ItemList,
    Message,
)
from memoryhub.conversations.models.context_item import is_unasked
from memoryhub.conversations.models.item_links import Held
from memoryhub.conversations.models.item_packing import entries_in
from memoryhub.grading.models import Grade
from memoryhub.signals.models import Signal


def counted_lists() -> QuerySet[ItemList]:
    """The items of the prompts for real users."""
    return ItemList.objects.exclude(context__user__is_test=True)


def counted_refs(packed: bytes) -> set[str]:
    """The memories that a prompt held because they were relevant, or are always on.

    The profile and the filling are in nearly every prompt, so they would give all of a
    user's memories the same count.
    """
    return {
        entry.ref
        for entry in entries_in(packed)
        if entry.kind != ContextItem.Kind.MESSAGE
        and entry.ref
        and not entry.dropped
        and not is_unasked(entry.part, entry.score)
    }


def went_badly() -> Q:
    """Matches a reply by what was said of it or its conversation, or came next."""
    here = Q(session=OuterRef("session"))
    about_it = here & (Q(message=OuterRef("pk")) | Q(message=None))
    later = Message.objects.filter(
        session=OuterRef(OuterRef("session")),
        seq__gt=OuterRef(OuterRef("seq")),
        role="user",
    )
    next_said = Subquery(later.order_by("seq").values("pk")[:1])
    signals = Signal.objects.exclude(name=Signal.Name.NO_REPLY)
    return (
        Q(Exists(Feedback.objects.filter(about_it, rating=Feedback.Rating.BAD)))
        | Exists(Flag.objects.filter(about_it, verdict=Flag.Verdict.WRONG))
        | Exists(Grade.objects.filter(here, verdict=Grade.Verdict.FAIL))
        | Exists(signals.filter(message=OuterRef("pk")))
        | Exists(signals.filter(message=next_said))
    )


def counted_replies(ref: str, *, only_bad: bool = False) -> QuerySet[Message]:
    """The replies behind a memory's count."""
    lists = counted_lists() & item_lists.holding([ref], [Held.RELEVANT])
    replies = Message.objects.filter(context__in=lists.values("context"))
    return replies.filter(went_badly()) if only_bad else replies
