"""How the chat route shows a finished turn."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict

from memoryhub.accounts.actors import Actor
from memoryhub.agents.connections import BUILTIN_LABEL
from memoryhub.agents.model_names import BUILTIN
from memoryhub.api.endpoint import Call
from memoryhub.api.resources.records import (
    ItemOut,
    Json,
    MemoryOut,
    item_out,
    memory_out,
    with_relations,
)
from memoryhub.chat.outcome import Outcome, dropped, further, in_profile, recalled
from memoryhub.conversations.models import ContextItem
from memoryhub.memories.scopes import memories_for


class Reply(TypedDict):
    reply: str
    session_id: str
    message_id: str | None
    context_id: str | None
    model: str
    recalled: list[ItemOut]
    profile: list[ItemOut]
    further: list[ItemOut]
    learned: list[MemoryOut]
    learning: str
    warnings: list[str]
    debug: NotRequired[Json]


def reply_out(call: Call, outcome: Outcome) -> Reply:
    context = outcome.prompt.context
    items = _visible(call.actor, outcome.prompt.items)
    shown: Reply = {
        "reply": outcome.reply.text,
        "session_id": outcome.session_id,
        "message_id": outcome.reply.public_id if outcome.reply.pk else None,
        "context_id": context.public_id if context.pk else None,
        "model": BUILTIN_LABEL if context.model == BUILTIN else context.model,
        "recalled": [item_out(item) for item in recalled(items)],
        "profile": [item_out(item) for item in in_profile(items)],
        "further": [item_out(item) for item in further(items)],
        "learned": _learned(call.actor, outcome),
        "learning": outcome.learning,
        "warnings": outcome.warnings,
    }
    if call.data.get("debug"):
        shown["debug"] = _debug(outcome)
    return shown


def _visible(actor: Actor, items: list[ContextItem]) -> list[ContextItem]:
    """A browser token sees only its own user's memories."""
    if not actor.only_user:
        return items
    refs = [item.ref for item in items if item.version]
    visible = memories_for(actor).filter(public_id__in=refs)
    visible_ids = set(visible.values_list("public_id", flat=True))
    return [item for item in items if item.ref in visible_ids]


def _learned(actor: Actor, outcome: Outcome) -> list[MemoryOut]:
    new_ids = []
    for message in outcome.asked:
        for lesson in message.lessons:
            if lesson["outcome"] in ("learned", "pending"):
                new_ids.append(lesson["memory"])
    if not new_ids:
        return []
    learned = memories_for(actor).filter(public_id__in=new_ids).order_by("pk")
    return [memory_out(memory) for memory in with_relations(learned)]


def _lesson_out(lesson: Mapping[str, Any]) -> Json:
    if lesson["memory"]:
        text = lesson["memory"].content
        memory_id = lesson["memory"].public_id
    else:
        text = lesson["text"]
        memory_id = None
    return {
        "outcome": lesson["outcome"],
        "reason": lesson["reason"],
        "explanation": lesson["explanation"],
        "text": text,
        "memory_id": memory_id,
        "replaces": [memory.public_id for memory in lesson["replaces"]],
    }


def _debug(outcome: Outcome) -> Json:
    context = outcome.prompt.context
    return {
        "prompt": outcome.prompt.messages,
        "dropped": [item_out(item) for item in dropped(outcome.prompt.items)],
        "lessons": [_lesson_out(lesson) for lesson in outcome.lessons],
        "tokens": context.tokens,
        "timings": context.timings,
        "backend": context.backend,
        "version": context.agent_version.number,
    }
