"""Finds each kind of item that could go into a prompt.

An item that is ruled out is returned too, marked with the reason, so that staff can
see why the model wasn't shown it.
"""

from collections.abc import Collection
from typing import Any

from django.db.models import Q

from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import PLACEHOLDER
from memoryhub.chat.quoting import fact_line, message_line, quote
from memoryhub.conversations.models import ContextItem, Message, Session
from memoryhub.conversations.passages import searchable_text
from memoryhub.conversations.window import Turn
from memoryhub.language.registry import current_language
from memoryhub.memories import variables
from memoryhub.memories.models import Memory, Retraction
from memoryhub.memories.scopes import Scope
from memoryhub.recall.finding import Found, find
from memoryhub.recall.hits import Hit
from memoryhub.recall.query import Query
from memoryhub.text.masking import excerpt_without_secrets
from memoryhub.text.sentences import sentences, shorten
from memoryhub.text.terms import content_terms

Kind = ContextItem.Kind
Dropped = ContextItem.Dropped
# How many facts that weren't relevant enough are recorded.
NEAR_MISSES = 5
# Retractions after which another memory holds. The others leave nothing in its place.
REPLACING = (Retraction.Kind.CORRECTED, Retraction.Kind.SUPERSEDED)


def kept(items: list[ContextItem]) -> list[ContextItem]:
    """The items that nothing has ruled out so far."""
    return [item for item in items if not item.dropped]


def learned_refs(message: Message) -> set[str]:
    """The public ids of the memories that were learned from a message."""
    return {
        lesson["memory"] for lesson in message.lessons if lesson["outcome"] == "learned"
    }


def memory_item(memory: Memory, kind: str = Kind.MEMORY, **fields: Any) -> ContextItem:
    shown = {"content": memory.statement, "rendered": fact_line(memory), **fields}
    # An item with a version counts as recalled, and a default was never remembered.
    version = None if variables.is_default(memory) else memory.version
    return ContextItem(kind=kind, ref=memory.public_id, version=version, **shown)


def hit_item(hit: Hit, dropped: str = "") -> ContextItem:
    fields = {"score": hit.score, "signals": hit.signals, "dropped": dropped}
    if isinstance(hit.record, Memory):
        return memory_item(hit.record, Kind.MEMORY, **fields)
    excerpt = excerpt_without_secrets(searchable_text(hit.record), *hit.span).strip()
    rendered = message_line(hit.record, excerpt)
    return ContextItem(
        kind=Kind.MESSAGE,
        ref=hit.record.public_id,
        content=excerpt,
        rendered=rendered,
        **fields,
    )


def _unreadable_item(memory: Memory, kind: str) -> ContextItem:
    return memory_item(memory, kind, content=memory.name, dropped=Dropped.NO_ACCESS)


def instructions(scope: Scope, version: AgentVersion) -> list[str | ContextItem]:
    """The template in pieces: its own text, and an item for each variable.

    It is split once, so a value that looks like a placeholder stays as it is.
    """
    pieces = PLACEHOLDER.split(version.instructions)
    # Literal text and variables' names take turns.
    names = pieces[1::2]
    found = variables.for_template(scope, version, set(names))

    def fill(name: str) -> str | ContextItem:
        memory = found.get(name)
        if memory is None:
            return version.variables.get(name, "")
        if memory.access == Memory.Access.WRITE:
            return _unreadable_item(memory, Kind.VARIABLE)
        return memory_item(memory, Kind.VARIABLE, rendered=memory.content)

    filled: list[str | ContextItem] = [pieces[0]]
    for name, text_after in zip(names, pieces[2::2], strict=True):
        filled += [fill(name), text_after]
    return filled


def always_on(scope: Scope, present: Collection[str]) -> list[ContextItem]:
    """The memories that belong in every prompt, but for those `present` already."""
    for_every_prompt = scope.active().filter(read_mode=Memory.ReadMode.SYSTEM_PROMPT)
    wanted = list(for_every_prompt.order_by("pk"))
    names = {memory.name for memory in wanted if memory.name}
    winning = variables.look_up(scope, names)
    # Whichever row wins a name stands in for the one that asked to be shown.
    memories = dict.fromkeys(winning.get(memory.name, memory) for memory in wanted)
    items = []
    for memory in memories:
        is_unset = not memory.content or variables.is_default(memory)
        if is_unset or memory.public_id in present:
            continue
        if memory.access == Memory.Access.WRITE:
            items.append(_unreadable_item(memory, Kind.MEMORY))
        else:
            items.append(memory_item(memory))
    return items


def _what_holds_now(scope: Scope, memory_pks: set[int]) -> list[ContextItem]:
    if not memory_pks:
        return []
    readable = scope.active().exclude(access=Memory.Access.WRITE)
    items = []
    for memory in readable.filter(pk__in=memory_pks):
        line = f"- What holds now: {quote(memory.statement)}\n"
        items.append(memory_item(memory, Kind.CORRECTION, rendered=line))
    return items


def _withdrawn_item(ref: str, text: str) -> ContextItem:
    advice = "Something here was withdrawn, so don't rely on or repeat it"
    line = f"- {advice}: {quote(text)}\n"
    return ContextItem(kind=Kind.CORRECTION, ref=ref, content=text, rendered=line)


def corrections(
    scope: Scope, session: Session, version: AgentVersion, window: list[Turn]
) -> list[ContextItem]:
    """What the agent must know about claims that it can still read in its history."""
    seqs = [turn.seq for turn in window]
    if version.summarize:
        in_view = Q(message__seq__gte=session.history_start)
    else:
        in_view = Q(message__seq__in=seqs)
    found = Retraction.objects.filter(in_view, message__session=session)
    found = found.select_related("message", "memory").defer("memory__vector")
    holding = set()
    withdrawn = {}
    for retraction in found.order_by("pk"):
        memory = retraction.memory
        message = retraction.message
        if memory and retraction.kind in REPLACING:
            holding.add(memory.superseded_by_id or memory.pk)
            continue
        if message is None or message.seq not in seqs:
            continue
        if message.role != "tool" and message.spoken:
            withdrawn[message.public_id] = shorten(message.spoken, 200)
    withdrawals = [_withdrawn_item(ref, text) for ref, text in withdrawn.items()]
    return _what_holds_now(scope, holding) + withdrawals


def search(
    scope: Scope, query: Query, limit: int, skip: tuple[int, Collection[int]]
) -> Found:
    """Enough for `facts` and `past_messages` to take `limit` of each.

    `skip` is a session's primary key, and the seqs in it to leave out.
    """
    return find(
        scope,
        query,
        facts=2 * limit + NEAR_MISSES,
        messages=limit + 2 * NEAR_MISSES,
        statuses=(Memory.Status.ACTIVE, Memory.Status.SUPERSEDED),
        for_prompt=True,
        skip=skip,
        relevant_messages_only=True,
    )


def facts(hits: list[Hit], limit: int, present: Collection[str]) -> list[ContextItem]:
    """The facts that were found. `present` are the ids of those that the prompt has."""
    items = []
    near_misses = []
    taken = 0
    for hit in hits:
        assert isinstance(hit.record, Memory)
        if not hit.relevant:
            near_misses.append(hit_item(hit, Dropped.IRRELEVANT))
        elif hit.record.status == Memory.Status.SUPERSEDED:
            items.append(hit_item(hit, Dropped.SUPERSEDED))
        elif hit.record.public_id in present:
            items.append(hit_item(hit, Dropped.REPEATED))
        elif taken < limit:
            items.append(hit_item(hit))
            taken += 1
        else:
            items.append(hit_item(hit, Dropped.RANKED_LOW))
    return items + near_misses[:NEAR_MISSES]


def only_asks(text: str) -> bool:
    """Whether every sentence is a question."""
    return all(sentence.endswith(("?", "？")) for sentence in sentences(text))


def past_messages(
    hits: list[Hit], limit: int, known: Collection[str]
) -> list[ContextItem]:
    """The messages that were found, but for those that repeat a `known` text."""
    remember = current_language().facts.remember_word
    said = [set(content_terms(f"{remember} {text}")) for text in known]
    items = []
    taken = 0
    for hit in hits:
        if isinstance(hit.record, Message) and only_asks(hit.excerpt):
            continue
        terms = set(content_terms(hit.excerpt))
        if any(terms <= other for other in said):
            items.append(hit_item(hit, Dropped.REPEATED))
            continue
        said.append(terms)
        if taken < limit:
            items.append(hit_item(hit))
            taken += 1
        else:
            items.append(hit_item(hit, Dropped.RANKED_LOW))
    return items


def summary_item(summary: str) -> ContextItem:
    return ContextItem(
        kind=Kind.SUMMARY, content=summary, rendered=f"{quote(summary)}\n"
    )
