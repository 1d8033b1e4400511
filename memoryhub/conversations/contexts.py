"""Reads and scrubs the records of what went into replies."""

from collections.abc import Collection, Iterable
from typing import Any

from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from memoryhub.accounts.actors import Actor
from memoryhub.conversations.models import Context, ContextItem, Message, Session
from memoryhub.conversations.models.context import DELETED, QUOTING_KEYS, UNASKED
from memoryhub.conversations.models.context_fields import item_text_sql
from memoryhub.conversations.wire import shaping
from memoryhub.core.database import batches, in_order
from memoryhub.core.errors import NotFound


def contexts_for(actor: Actor) -> QuerySet[Context]:
    return Context.objects.filter(actor.visible())


def find_context(actor: Actor, context_id: str) -> Context:
    found = contexts_for(actor).filter(public_id=context_id)
    context = found.select_related("session", "user", "agent_version__agent").first()
    if context is None:
        raise NotFound("There is no such context in this project.")
    return context


def prompt_of(context: Context, items: Iterable[ContextItem]) -> list[dict[str, Any]]:
    """The messages as they were shaped, before any rewriting for their server."""
    shown = {item.position: item.shown for item in items}

    def text_of(layout: list[str | int]) -> str:
        return "".join(shown[one] if isinstance(one, int) else one for one in layout)

    system_prompt = text_of(context.layout)
    messages = [message for _, message in context.window]
    if context.beside:
        memory = {"role": "user", "content": text_of(context.beside["layout"])}
        messages.insert(context.beside["before"], memory)
    if system_prompt:
        messages.insert(0, {"role": "system", "content": system_prompt})
    if context.in_pieces:
        return shaping.join(messages)
    return messages


def failed_turns(questions: Iterable[Message]) -> dict[int, Context]:
    """The last try at each of a session's questions, by seq, if its model failed."""
    asked = [message for message in questions if message.role == "user"]
    if not asked:
        return {}
    tries = Context.objects.filter(
        session=asked[0].session_id, question_seq__in=[one.seq for one in asked]
    )
    in_order_made = tries.only("question_seq", "error", "error_message").order_by("pk")
    last_tries = {context.question_seq or 0: context for context in in_order_made}
    return {seq: context for seq, context in last_tries.items() if context.failure}


def recalled_facts(context: Context) -> list[str]:
    """The facts that a search brought into this prompt, unless deleted since."""
    shown = context.items.filter(
        kind=ContextItem.Kind.MEMORY, dropped="", scrubbed=False
    )
    relevant = shown.exclude(score=None).exclude(UNASKED)
    return list(relevant.values_list("content", flat=True))


def replies_that_used(ref: str) -> QuerySet[Message]:
    """The replies whose prompts showed the memory or message with this public id."""
    shown = ContextItem.objects.filter(ref=ref, dropped="")
    return Message.objects.filter(context__in=shown.values("context"))


def copy_out_refs(refs: Iterable[str]) -> None:
    """Gives prompts their own copy of memories or messages that are about to change."""
    text = RawSQL(item_text_sql(ContextItem._meta.db_table, connection.vendor), ())
    for batch in batches(refs):
        referring = ContextItem.objects.filter(ref__in=batch, quoted_from__isnull=False)
        referring.update(content=text, quoted_from=None, quoted_length=None)


def copy_out_messages(session: Session, messages: Collection[Message]) -> None:
    """As `copy_out_refs`, and for the windows of the messages' session too."""
    copy_out_refs(message.public_id for message in messages)
    seqs = {message.seq for message in messages}
    for context in in_order(session.contexts.only("session", "window"), size=50):
        if any(seq in seqs for seq, _ in context.window):
            # It is read whole, and so it is saved whole.
            context.save(update_fields=["window"])


def _scrub_errors(contexts: QuerySet[Context]) -> None:
    """A model server's message may quote any part of the prompt. Its code stays."""
    contexts.exclude(error_message="").update(error_message="")


def _scrub_searches(contexts: QuerySet[Context], keys: Collection[str]) -> None:
    """Drops these keys from the record of how each query was read."""
    quoting = contexts.filter(searched__has_any_keys=list(keys))
    for context in in_order(quoting.only("searched")):
        kept = {key: one for key, one in context.searched.items() if key not in keys}
        Context.objects.filter(pk=context.pk).update(searched=kept)


def scrub_items(items: QuerySet[ContextItem]) -> None:
    contexts = Context.objects.filter(pk__in=items.values("context"))
    _scrub_errors(contexts)
    _scrub_searches(contexts, QUOTING_KEYS)
    items.exclude(rendered="").update(rendered=DELETED)
    items.update(content=DELETED, scrubbed=True)


def scrub_refs(refs: Iterable[str]) -> None:
    """Takes deleted memories or messages out of every prompt that recalled them."""
    for batch in batches(refs):
        scrub_items(ContextItem.objects.filter(ref__in=batch))


def scrub_summaries(session: Session) -> None:
    items = ContextItem.objects.filter(context__in=session.contexts.all())
    scrub_items(items.filter(kind=ContextItem.Kind.SUMMARY, scrubbed=False))


def scrub_turns(session: Session, seqs: Collection[int]) -> None:
    """Takes messages out of their own session's prompts: window, query and summary."""
    scrub_summaries(session)
    _scrub_errors(session.contexts.filter(question_seq__gte=min(seqs, default=0)))
    _scrub_searches(session.contexts.all(), [*QUOTING_KEYS, "dates"])
    session.contexts.filter(question_seq__in=seqs).update(query=DELETED)
    for context in in_order(session.contexts.only("session", "window"), size=50):
        for turn in context.window:
            seq, message = turn
            if seq in seqs:
                turn[1] = {"role": message["role"], "content": DELETED}
        if any(seq in seqs for seq, _ in context.window):
            context.save(update_fields=["window"])
