"""Finds each kind of item that could go into a prompt.

An item that is ruled out is returned too, marked with the reason, so that staff can
see why the model wasn't shown it.
"""

from collections.abc import Collection
from typing import Any

from django.db.models import Q

from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import PLACEHOLDER
from memoryhub.chat.prompting.quoting import (
    Line,
    Section,
    fact_as_line,
    fact_label,
    message_label,
)
from memoryhub.conversations.models import ContextItem, Message, Session
from memoryhub.conversations.passages import searchable_text
from memoryhub.conversations.window import Turn
from memoryhub.language.registry import current_language
from memoryhub.memories import variables
from memoryhub.memories.models import Memory, Retraction
from memoryhub.memories.scopes import Scope
from memoryhub.recall.finding import find
from memoryhub.recall.hits import Hit
from memoryhub.recall.queries.query import Query
from memoryhub.text.masking import excerpt_without_secrets
from memoryhub.text.quoting import quote
from memoryhub.text.sentences import sentences, shorten
from memoryhub.text.terms import content_terms

Kind = ContextItem.Kind
Part = ContextItem.Part
Dropped = ContextItem.Dropped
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
    shown = {"content": memory.statement, "rendered": fact_label(memory), **fields}
    # An item with a version counts as recalled, and a default was never remembered.
    version = None if variables.is_default(memory) else memory.version
    return ContextItem(kind=kind, ref=memory.public_id, version=version, **shown)


def excerpt_of(hit: Hit) -> str:
    """The passage of a message that was found."""
    assert isinstance(hit.record, Message)
    return excerpt_without_secrets(searchable_text(hit.record), *hit.span).strip()


def message_item(message: Message, excerpt: str, part: str) -> ContextItem:
    return ContextItem(
        kind=Kind.MESSAGE,
        part=part,
        ref=message.public_id,
        content=excerpt,
        rendered=message_label(message),
    )


def hit_item(hit: Hit) -> ContextItem:
    part = Part.RECALLED if hit.relevant else Part.FURTHER
    if isinstance(hit.record, Memory):
        item = memory_item(hit.record, part=part)
    else:
        item = message_item(hit.record, excerpt_of(hit), part)
    item.score = hit.score
    item.signals = hit.signals
    return item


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


def always_on(
    scope: Scope, present: Collection[str], among: list[int] | None
) -> list[Line]:
    """The memories that belong in every prompt, but for those `present` already.

    `among` are their primary keys, if the search index has told them.
    """
    if among == []:
        return []
    if among:
        for_every_prompt = Memory.objects.filter(pk__in=among).defer("vector")
    else:
        for_every_prompt = scope.active()
    for_every_prompt = for_every_prompt.filter(
        read_mode=Memory.ReadMode.SYSTEM_PROMPT, status=Memory.Status.ACTIVE
    )
    wanted = list(for_every_prompt.order_by("pk"))
    names = {memory.name for memory in wanted if memory.name}
    winning = variables.look_up(scope, names)
    # Whichever row wins a name stands in for the one that asked to be shown.
    memories = dict.fromkeys(winning.get(memory.name, memory) for memory in wanted)
    lines = []
    for memory in memories:
        is_unset = not memory.content or variables.is_default(memory)
        if is_unset or memory.public_id in present:
            continue
        if memory.access == Memory.Access.WRITE:
            item = _unreadable_item(memory, Kind.MEMORY)
        else:
            item = memory_item(memory, part=Part.ALWAYS)
        lines.append(fact_as_line(item, memory, Section.PROFILE))
    return lines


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
    # There is seldom one, and the query with its joins takes long to build.
    if not found.exists():
        return []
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


def only_asks(text: str) -> bool:
    """Whether every sentence is a question."""
    has_question = "?" in text or "？" in text
    return has_question and all(one.endswith(("?", "？")) for one in sentences(text))


def looked_up(
    scope: Scope, query: Query, limit: int, skip: tuple[int, Collection[int]]
) -> list[ContextItem]:
    """What a model's own search gets: so many relevant facts, and as many messages.

    `skip` is a session's primary key, and the seqs in it to leave out.
    """
    found = find(
        scope,
        query,
        facts=limit,
        messages=3 * limit,
        for_prompt=True,
        skip=skip,
        relevant_messages_only=True,
    )
    facts = [hit_item(hit) for hit in found.facts if hit.relevant]
    remember = current_language().facts.remember_word
    said = [set(content_terms(f"{remember} {item.content}")) for item in facts]
    messages = []
    for hit in found.messages:
        terms = set(content_terms(hit.excerpt))
        is_idle = only_asks(hit.excerpt) and not hit.signals.get("date")
        if not is_idle and not any(terms <= other for other in said):
            said.append(terms)
            messages.append(hit_item(hit))
    return facts + messages[:limit]


def summary_item(summary: str) -> ContextItem:
    return ContextItem(
        kind=Kind.SUMMARY, content=summary, rendered=f"{quote(summary)}\n"
    )
