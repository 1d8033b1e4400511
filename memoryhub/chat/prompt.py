"""Builds the prompt for one reply, and records it as a context."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from memoryhub.accounts.locks import lock_user
from memoryhub.agents.models import AgentVersion
from memoryhub.chat import gathering, quoting
from memoryhub.chat.budget import Budget, turn_tokens
from memoryhub.conversations import history, sessions
from memoryhub.conversations.contexts import prompt_of
from memoryhub.conversations.models import Context, ContextItem, Session
from memoryhub.conversations.window import Turn, trim
from memoryhub.core import limits
from memoryhub.core.errors import Conflict
from memoryhub.core.health import tolerate
from memoryhub.core.warnings import collected, warn
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope
from memoryhub.recall.query import Query
from memoryhub.text import masking
from memoryhub.text.tokens import MESSAGE_OVERHEAD, content_text, count_tokens

Kind, Dropped = ContextItem.Kind, ContextItem.Dropped
CHANGED = "This user's data was deleted or redacted while the reply was being made. Send the request again."


@dataclass
class Situation:
    """What a prompt is built for."""

    scope: Scope
    version: AgentVersion
    session: Session | None = None
    query: str | None = None
    max_tokens: int | None = None
    model: str = ""
    # Stand in for the history of an agent that keeps none.
    turns: list[Turn] = field(default_factory=list)
    # Learned from the message being answered, which says them itself.
    fresh_refs: Collection[str] = ()


@dataclass
class Prompt:
    context: Context
    items: list[ContextItem]

    @classmethod
    def stored(cls, context: Context) -> "Prompt":
        return cls(context, list(context.items.all()))

    @property
    def messages(self) -> list[dict[str, Any]]:
        return prompt_of(self.context, self.items)

    def add(self, item: ContextItem) -> ContextItem:
        item.position = len(self.items)
        self.items.append(item)
        return item


def elapsed_ms(since: float) -> float:
    return round(1000 * (time.perf_counter() - since), 1)


def _recall(
    situation: Situation, text: str, turns: list[Turn], present: list[ContextItem]
) -> tuple[list[ContextItem], list[ContextItem]]:
    scope, limit, session = (
        situation.scope,
        situation.version.recall_limit,
        situation.session,
    )
    facts: list[ContextItem] = []
    messages: list[ContextItem] = []
    if limit and text.strip():
        with tolerate("search index", "This reply was made without recall."):
            query = Query(text)
            facts = gathering.facts(
                scope,
                query,
                limit,
                {*(item.ref for item in present), *situation.fresh_refs},
            )
            known = [item.content for item in present + facts if not item.dropped]
            skip = (session.pk if session else 0, [turn.seq for turn in turns])
            messages = gathering.past_messages(scope, query, limit, skip, known)
    return facts, messages


def _open(items: list[ContextItem]) -> list[ContextItem]:
    return [item for item in items if not item.dropped]


def build(situation: Situation) -> Prompt:
    """Instructions and the newest question always go in. The rest competes, in the order below."""
    scope, version, session = situation.scope, situation.version, situation.session
    started = time.perf_counter()
    past = history.read(session, version) if session else None
    turns = past.turns if past else situation.turns
    question = next((turn for turn in reversed(turns) if turn.role == "user"), None)
    asked = content_text(question.message["content"]) if question else ""
    if situation.query is not None:
        asked = masking.by_rules(scope.project.masking_rules)(situation.query)
    timings = {"history": elapsed_ms(started)}

    started = time.perf_counter()
    template = gathering.instructions(scope, version)
    filled = [piece for piece in template if isinstance(piece, ContextItem)]
    corrections = (
        gathering.corrections(scope, session, version, turns) if session else []
    )
    standing, facts, messages = (
        list[ContextItem](),
        list[ContextItem](),
        list[ContextItem](),
    )
    if version.memory:
        standing = gathering.always_on(scope, {item.ref for item in filled})
        present = filled + standing + corrections
        facts, messages = _recall(
            situation, asked[: limits.QUERY_BYTES], turns, present
        )
    summary = [gathering.summary_item(past.summary)] if past and past.summary else []
    timings["recall"] = elapsed_ms(started)

    wording = "".join(
        p if isinstance(p, str) else p.rendered * (not p.dropped) for p in template
    )
    essential = trim(turns, 0)
    allowed = situation.max_tokens or version.context_tokens
    budget = Budget(
        allowed - count_tokens(wording) - MESSAGE_OVERHEAD - turn_tokens(essential)
    )
    if budget.left < 0:
        warn(
            f"The instructions and the newest message alone exceed {allowed} tokens.",
        )
    budget.admit(corrections + _open(standing))
    rest_of_window = turn_tokens(turns) - turn_tokens(essential)
    budget.admit(_open(facts), reserve=min(budget.left // 2, rest_of_window))
    # A claim must not stay in view when its correction didn't fit.
    window = (
        essential
        if any(item.dropped for item in corrections)
        else budget.widen(essential, turns)
    )
    budget.admit(
        summary
        + [item for item in facts if item.dropped == Dropped.BUDGET]
        + _open(messages)
    )

    context = Context(
        project=scope.project,
        session=session,
        user=scope.user,
        agent_version=version,
        model=situation.model,
        backend=past.backend if past else "",
        query=asked[: limits.QUERY_BYTES],
        question_seq=question.seq if question else None,
        window=[[turn.seq, turn.message] for turn in window],
        timings=timings,
        warnings=collected(),
    )
    prompt = Prompt(context, [])
    kept = {turn.seq for turn in window}
    cut = [
        ContextItem(
            kind=Kind.TURN,
            content=f"Message {turn.seq} ({turn.role})",
            dropped=Dropped.BUDGET,
        )
        for turn in turns
        if turn.seq not in kept
    ]
    for item in filled + standing + facts + messages + summary + corrections + cut:
        prompt.add(item).rendered *= not item.dropped
    block = quoting.block(prompt.items)
    context.layout = [
        piece if isinstance(piece, str) else piece.position
        for piece in template
        if piece
    ]
    context.layout += ["\n\n"] * bool(wording and block) + block
    context.tokens = _token_parts(prompt, wording, window)
    return prompt


def _token_parts(prompt: Prompt, wording: str, window: list[Turn]) -> dict[str, int]:
    def cost(*kinds: str) -> int:
        return sum(
            count_tokens(item.rendered) for item in prompt.items if item.kind in kinds
        )

    block = quoting.block(prompt.items)
    frame = sum(count_tokens(piece) for piece in block if isinstance(piece, str))
    return {
        "instructions": count_tokens(wording)
        + MESSAGE_OVERHEAD * bool(wording or block),
        "facts": cost(Kind.MEMORY, Kind.CORRECTION) + frame,
        "messages": cost(Kind.MESSAGE),
        "summary": cost(Kind.SUMMARY),
        "window": turn_tokens(window),
    }


@transaction.atomic
def _save_if_current(situation: Situation, prompt: Prompt) -> bool:
    """A deletion or redaction since the prompt was built has missed it, so it may hold removed text."""
    scope, session = situation.scope, situation.session
    epoch = scope.user.index_epoch if scope.user else None
    if session:
        sessions.lock(session)
    if scope.user:
        situation.scope = Scope(scope.project, lock_user(scope.user.pk), scope.agent)
    versions = {item.ref: item.version for item in prompt.items if item.version}
    current = dict(
        Memory.objects.filter(public_id__in=versions).values_list(
            "public_id", "version"
        )
    )
    if current != versions or (
        situation.scope.user and situation.scope.user.index_epoch != epoch
    ):
        return False
    prompt.context.save()
    for item in prompt.items:
        item.context = prompt.context
    ContextItem.objects.bulk_create(prompt.items, batch_size=500)
    return True


def build_and_record(situation: Situation) -> Prompt:
    for _ in range(5):
        prompt = build(situation)
        if _save_if_current(situation, prompt):
            return prompt
    raise Conflict(CHANGED)
