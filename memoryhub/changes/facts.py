"""What a change to messages does to the facts that were learned from them."""

from collections.abc import Sequence

from django.db.models import QuerySet

from memoryhub.conversations.models import Message
from memoryhub.conversations.sessions import LockedSession, locked_user
from memoryhub.learning import builtin
from memoryhub.memories import orphans, records
from memoryhub.memories.models import Retraction, Source
from memoryhub.memories.retractions import update_withheld
from memoryhub.text.masking import Rewrite
from memoryhub.text.terms import canonical


def sources_in(messages: Sequence[Message]) -> QuerySet[Source]:
    return Source.objects.filter(message__in=messages)


def drop_sources(session: LockedSession, sources: QuerySet[Source]) -> None:
    """Deletes the sources, and the facts that have no other."""
    if user := locked_user(session):
        unsupported = list(orphans.sole_source_facts(sources))
        records.remove(user, unsupported)
        sources.delete()


def retire(session: LockedSession, messages: Sequence[Message], *, reason: str) -> None:
    if user := locked_user(session):
        orphans.retire(user, sources_in(messages), reason=reason)


def holding_fragments(message: Message, rewrite: Rewrite) -> QuerySet[Source]:
    """The sources whose sentence or fact holds only a part of what is being taken out.

    The rewrite wouldn't recognise that part, so it would stay behind.
    """
    said = message.text
    rewritten = rewrite(said)
    found = []
    for source in message.sourced.select_related("memory").defer("memory__vector"):
        pieces = [
            text for text in (source.sentence, source.memory.content) if text in said
        ]
        if any(rewrite(piece) not in rewritten for piece in pieces):
            found.append(source.pk)
    return Source.objects.filter(pk__in=found)


def _no_longer_said(message: Message) -> QuerySet[Source]:
    still_said = {
        canonical(candidate.text)
        for candidate in builtin.extract(message.text, by_words=True)
        if not candidate.reason
    }
    unsaid = [
        source.pk
        for source in message.sourced.select_related("memory").defer("memory__vector")
        if source.sentence not in message.text
        and canonical(source.memory.content) not in still_said
    ]
    return Source.objects.filter(pk__in=unsaid)


def withdraw_unsaid(session: LockedSession, edited: Message, *, remove: bool) -> None:
    """Supersedes, or removes, the facts that an edited message no longer states."""
    if (user := locked_user(session)) is None:
        return
    unsaid = _no_longer_said(edited)
    memory_pks = list(unsaid.values_list("memory", flat=True))
    digests = list(unsaid.values_list("memory__digest", flat=True))
    if remove:
        drop_sources(session, unsaid)
    else:
        orphans.retire(user, unsaid, reason="Its message was edited")
        # A fact with no other source keeps this one, so that it goes with the message.
        with_no_other = list(
            orphans.sole_source_facts(unsaid).values_list("pk", flat=True)
        )
        unsaid.exclude(memory__in=with_no_other).delete()
    # The message no longer makes those claims, so recall need not hold it back.
    about_them = Retraction.objects.filter(message=edited)
    about_them.filter(memory__in=memory_pks).delete()
    about_them.filter(claim_digest__in=digests).delete()
    update_withheld([edited.pk])
