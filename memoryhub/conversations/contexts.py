"""Reads and scrubs the records of what went into replies."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from django.db.models import QuerySet

from memoryhub.accounts.actors import Actor
from memoryhub.conversations import item_lists
from memoryhub.conversations.models import (
    Context,
    ContextItem,
    ItemList,
    Message,
    Session,
)
from memoryhub.conversations.models.context import QUOTING_KEYS
from memoryhub.conversations.models.context_fields import DELETED
from memoryhub.conversations.models.item_links import SHOWN, SUMMARY
from memoryhub.conversations.models.item_list import fill_in, original_texts
from memoryhub.conversations.wire import shaping
from memoryhub.core.database import batches, in_order
from memoryhub.core.errors import NotFound
from memoryhub.core.querying.prepared import update_row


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
    return [
        item.content
        for item in item_lists.items_of(context.pk)
        if item.kind == ContextItem.Kind.MEMORY
        and item.score is not None
        and not (item.dropped or item.scrubbed or item.is_unasked)
    ]


def replies_that_used(ref: str) -> QuerySet[Message]:
    """The replies whose prompts showed the memory or message with this public id."""
    shown = item_lists.holding([ref], SHOWN)
    return Message.objects.filter(context__in=shown.values("context"))


def _copy_out(originals: dict[str, str]) -> None:
    def copies(item: ContextItem) -> bool:
        if item.span is None or item.ref not in originals:
            return False
        fill_in([item], originals)
        item.span = None
        return True

    item_lists.change(item_lists.holding(originals), copies)


def copy_out_refs(refs: Iterable[str]) -> None:
    """Gives prompts their own copy of memories or messages that are about to change."""
    for batch in batches(refs):
        _copy_out(original_texts(batch))


def copy_out_messages(session: Session, messages: Collection[Message]) -> None:
    """As `copy_out_refs`, and for the windows and queries of their session too."""
    copy_out_refs(message.public_id for message in messages)
    seqs = {message.seq for message in messages}
    needed = session.contexts.only("session", "window", "query", "question_seq")
    # Each field is read whole, and so it is saved whole.
    for context in in_order(needed, size=50):
        if any(seq in seqs for seq, _ in context.window):
            context.save(update_fields=["window"])
        if context.question_seq in seqs:
            update_row(context, "query")


def move_refs(old_ref: str, new_ref: str) -> None:
    """Has prompts credit another memory with the text of one that is about to go."""

    def moves(item: ContextItem) -> bool:
        if item.ref != old_ref:
            return False
        item.ref = new_ref
        item.version = None
        return True

    copy_out_refs([old_ref])
    item_lists.change(item_lists.holding([old_ref]), moves)


def _scrub_errors(contexts: QuerySet[Context]) -> None:
    """A model server's message may quote any part of the prompt. Its code stays."""
    contexts.exclude(error_message="").update(error_message="")


def _scrub_searches(contexts: QuerySet[Context], keys: Collection[str]) -> None:
    """Drops these keys from the record of how each query was read."""
    quoting = contexts.filter(searched__has_any_keys=list(keys))
    for context in in_order(quoting.only("searched")):
        kept = {key: one for key, one in context.searched.items() if key not in keys}
        Context.objects.filter(pk=context.pk).update(searched=kept)


def scrub_items(
    lists: QuerySet[ItemList], is_meant: Callable[[ContextItem], bool]
) -> None:
    """`is_meant` sees the items as stored: one with a span has no content."""

    def scrubs(item: ContextItem) -> bool:
        if not is_meant(item):
            return False
        item.scrub()
        return True

    for pks in batches(item_lists.change(lists, scrubs)):
        contexts = Context.objects.filter(pk__in=pks)
        _scrub_errors(contexts)
        _scrub_searches(contexts, QUOTING_KEYS)


def scrub_refs(refs: Iterable[str]) -> None:
    """Takes deleted memories or messages out of every prompt that recalled them."""
    deleted = set(refs)
    for batch in batches(deleted):
        scrub_items(item_lists.holding(batch), lambda item: item.ref in deleted)


def scrub_summaries(session: Session) -> None:
    lists = ItemList.objects.filter(context__session=session, links__contains=SUMMARY)
    scrub_items(lists, lambda item: item.kind == ContextItem.Kind.SUMMARY)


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
