"""Collects what could go into a prompt, each with the reason if it won't. The budget comes later."""

from collections.abc import Collection
from typing import Any

from django.db.models import Q

from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import PLACEHOLDER
from memoryhub.chat.quoting import fact_line, message_line, quote
from memoryhub.conversations.models import ContextItem, Message, Session
from memoryhub.conversations.window import Turn
from memoryhub.memories import variables
from memoryhub.memories.models import Memory, Retraction
from memoryhub.memories.scopes import Scope
from memoryhub.recall.hits import Hit
from memoryhub.recall.memories import search_memories
from memoryhub.recall.messages import search_messages
from memoryhub.recall.query import Query
from memoryhub.text.masking import hide_secrets
from memoryhub.text.sentences import sentences, shorten
from memoryhub.text.terms import content_terms

Kind, Dropped = ContextItem.Kind, ContextItem.Dropped
NEAR_MISSES = 5


def memory_item(memory: Memory, kind: str = Kind.MEMORY, **fields: Any) -> ContextItem:
    shown = {"content": memory.statement, "rendered": fact_line(memory), **fields}
    return ContextItem(kind=kind, ref=memory.public_id, version=memory.version, **shown)


def hit_item(hit: Hit, dropped: str = "") -> ContextItem:
    fields = {"score": hit.score, "signals": hit.signals, "dropped": dropped}
    if isinstance(hit.record, Memory):
        return memory_item(hit.record, Kind.MEMORY, **fields)
    excerpt = hide_secrets(hit.excerpt)
    rendered = message_line(hit.record, excerpt)
    return ContextItem(
        kind=Kind.MESSAGE,
        ref=hit.record.public_id,
        content=excerpt,
        rendered=rendered,
        **fields,
    )


def instructions(scope: Scope, version: AgentVersion) -> list[str | ContextItem]:
    """The template in pieces. It is split once, so a value that looks like a placeholder stays as it is."""
    pieces = PLACEHOLDER.split(version.instructions)
    found = variables.for_template(scope, version, set(pieces[1::2]))

    def fill(name: str) -> str | ContextItem:
        if (memory := found.get(name)) is None:
            return version.variables.get(name, "")
        if memory.access == Memory.Access.WRITE:
            return memory_item(
                memory, Kind.VARIABLE, content=memory.name, dropped=Dropped.NO_ACCESS
            )
        return memory_item(memory, Kind.VARIABLE, rendered=memory.content)

    return [
        fill(piece) if position % 2 else piece for position, piece in enumerate(pieces)
    ]


def always_on(scope: Scope, present: Collection[str]) -> list[ContextItem]:
    wanted = list(
        scope.active().filter(read_mode=Memory.ReadMode.SYSTEM_PROMPT).order_by("pk")
    )
    winning = variables.look_up(
        scope, {memory.name for memory in wanted if memory.name}
    )
    # Whichever row wins a name stands in for the one that asked to be shown.
    memories = dict.fromkeys(winning.get(memory.name, memory) for memory in wanted)
    return [
        memory_item(memory, content=memory.name, dropped=Dropped.NO_ACCESS)
        if memory.access == Memory.Access.WRITE
        else memory_item(memory)
        for memory in memories
        if memory.content and memory.public_id not in present
    ]


def corrections(
    scope: Scope, session: Session, version: AgentVersion, window: list[Turn]
) -> list[ContextItem]:
    """What the agent must know about claims that it can still read in its history."""
    seqs = [turn.seq for turn in window]
    in_view = (
        Q(message__seq__gte=session.history_start)
        if version.summarize
        else Q(message__seq__in=seqs)
    )
    found = Retraction.objects.filter(in_view, message__session=session).select_related(
        "message", "memory"
    )
    holding, withdrawn = set(), {}
    for retraction in found.defer("memory__vector").order_by("pk"):
        memory, message = retraction.memory, retraction.message
        if memory and retraction.kind in (
            Retraction.Kind.CORRECTED,
            Retraction.Kind.SUPERSEDED,
        ):
            holding.add(memory.superseded_by_id or memory.pk)
        elif (
            message and message.seq in seqs and message.role != "tool" and message.text
        ):
            withdrawn[message.public_id] = shorten(message.text, 200)
    current = (
        scope.active().filter(pk__in=holding).exclude(access=Memory.Access.WRITE)
        if holding
        else []
    )
    return [
        *(
            memory_item(
                m, Kind.CORRECTION, rendered=f"- What holds now: {quote(m.statement)}\n"
            )
            for m in current
        ),
        *(
            ContextItem(
                kind=Kind.CORRECTION,
                ref=ref,
                content=text,
                rendered=f"- Something here was withdrawn, so don't rely on or repeat it: {quote(text)}\n",
            )
            for ref, text in withdrawn.items()
        ),
    ]


def facts(
    scope: Scope, query: Query, limit: int, present: Collection[str]
) -> list[ContextItem]:
    """`present` are the memories that the prompt holds already."""
    statuses = (Memory.Status.ACTIVE, Memory.Status.SUPERSEDED)
    items, taken = [], 0
    for hit in search_memories(
        scope, query, 2 * limit + NEAR_MISSES, statuses=statuses
    ):
        if not hit.relevant:
            dropped: str = Dropped.IRRELEVANT
        elif (
            isinstance(hit.record, Memory)
            and hit.record.status == Memory.Status.SUPERSEDED
        ):
            dropped = Dropped.SUPERSEDED
        elif hit.record.public_id in present:
            dropped = Dropped.REPEATED
        else:
            dropped = "" if taken < limit else Dropped.RANKED_LOW
            taken += 1
        items.append(hit_item(hit, dropped))
    near_misses = [item for item in items if item.dropped == Dropped.IRRELEVANT]
    return [item for item in items if item.dropped != Dropped.IRRELEVANT] + near_misses[
        :NEAR_MISSES
    ]


def only_asks(text: str) -> bool:
    return all(sentence.endswith(("?", "？")) for sentence in sentences(text))


def past_messages(
    scope: Scope,
    query: Query,
    limit: int,
    skip: tuple[int, Collection[int]],
    known: Collection[str],
) -> list[ContextItem]:
    """`known` are the texts in the prompt. A message that adds no word to one of them is left out."""
    said = [set(content_terms(f"remember {text}")) for text in known]
    items, taken = [], 0
    for hit in search_messages(
        scope, query, limit + 2 * NEAR_MISSES, for_prompt=True, skip=skip
    ):
        if isinstance(hit.record, Message) and only_asks(hit.excerpt):
            continue
        terms = set(content_terms(hit.excerpt))
        if any(terms <= other for other in said):
            dropped: str = Dropped.REPEATED
        else:
            dropped = "" if taken < limit else Dropped.RANKED_LOW
            taken += 1
            said.append(terms)
        items.append(hit_item(hit, dropped))
    return items


def summary_item(summary: str) -> ContextItem:
    return ContextItem(
        kind=Kind.SUMMARY, content=summary, rendered=f"{quote(summary)}\n"
    )
