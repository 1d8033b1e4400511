"""What the Python classes do, in terms of the functions that every door calls."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from django.db import transaction

from memoryhub.accounts.actors import Actor, system_actor
from memoryhub.accounts.projects import ensure_project
from memoryhub.agents import versions
from memoryhub.agents.models import AgentVersion
from memoryhub.chat import turn
from memoryhub.chat.outcome import Outcome, recalled
from memoryhub.conversations import history, sessions, transcript
from memoryhub.conversations.incoming import parse_message
from memoryhub.conversations.models import Message, Session
from memoryhub.core.database import in_order
from memoryhub.core.errors import Invalid
from memoryhub.core.warnings import collecting
from memoryhub.integrations import parts, runtime
from memoryhub.integrations.agent import Agent, Reply
from memoryhub.integrations.memory import Memory
from memoryhub.integrations.vector_memory import SearchResult, VectorMemory
from memoryhub.memories import editing, indexing
from memoryhub.memories.scopes import Scope, find_memory, memories_for
from memoryhub.pipeline.digest import digest
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.recall.hits import Hit
from memoryhub.recall.messages import search_messages
from memoryhub.recall.query import Query
from memoryhub.recall.search import search
from memoryhub.stores import removals
from memoryhub.stores.models import PendingRemoval
from memoryhub.text.repair import repair
from memoryhub.text.tokens import message_tokens

DEFAULT_USER = "default"
WHOLE_HISTORY = 10_000
# How far back a window looks when only its tokens are limited.
TOKEN_BOUND_WINDOW = 500
Json = dict[str, Any]


@contextmanager
def _acting() -> Iterator[Actor]:
    with collecting() as warnings:
        yield system_actor(ensure_project(), "Python")
    runtime.report(warnings)


def _plain(value: Any) -> Any:
    try:
        return repair(json.loads(json.dumps(value, allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise Invalid(f"Messages and metadata must be JSON values: {error}.") from error


@lru_cache(maxsize=32)
def _finish_removals(store: str) -> None:
    """A server can't reach a store that only this program knows, so deletions there wait for its next run."""
    removals.drain(PendingRemoval.objects.filter(store=store))


def _backend(memory: Memory) -> str:
    _finish_removals(name := parts.backend_name(memory.backend))
    return name


def _limits(memory: Memory) -> Json:
    window = memory.max_messages or (TOKEN_BOUND_WINDOW if memory.max_tokens else None)
    given = {
        "max_messages": window,
        "max_tokens": memory.max_tokens,
        "summarize": memory.summarize,
    }
    return {name: value for name, value in given.items() if value}


def open_database() -> None:
    """`runtime.call` has done it."""


def add_messages(memory: Memory, messages: list[Any], *, replace: bool = False) -> None:
    with _acting() as actor:
        drafts = [
            parse_message(actor.project, message, "message")
            for message in _plain(messages)
        ]
        backend = _backend(memory)
        with transaction.atomic():
            known = sessions.look_up(actor, memory.session_id)
            agent = sessions.agent_for(actor, known, None)
            user_id = memory.user_id or (None if known and known.user else DEFAULT_USER)
            session = sessions.open_session(
                actor, memory.session_id, known=known, user_id=user_id, agent=agent
            )
            if replace and session.last_seq:
                history.clear(actor, session)
            session.chosen_backend = backend
            version = versions.adjusted(
                versions.current_version(agent), _limits(memory)
            )
            transcript.add_messages(session, version, drafts)
        digest(session)


def _session(actor: Actor, memory: Memory) -> Session | None:
    _backend(memory)
    session = sessions.look_up(actor, memory.session_id)
    sessions.check_owner(session, memory.user_id)
    return session


def read_history(
    memory: Memory,
    max_messages: int | None,
    max_tokens: int | None,
    include_system: bool,
) -> list[Json]:
    opening = [{"role": "system", "content": memory.system_prompt}] * bool(
        memory.system_prompt and include_system
    )
    with _acting() as actor:
        if (session := _session(actor, memory)) is None:
            return opening
        version = versions.adjusted(
            versions.current_version(session.agent), _limits(memory)
        )
        if budget := max_tokens or memory.max_tokens:
            budget = max(budget - sum(map(message_tokens, opening)), 1)
        window = max_messages or (None if memory.max_messages else WHOLE_HISTORY)
        past = history.read(
            session,
            version,
            max_messages=window,
            max_tokens=budget,
            include_system=include_system,
        )
    said = [item.message for item in past.turns if item.message not in opening]
    summary = {
        "role": "system",
        "content": f"Summary of the conversation so far:\n{past.summary}",
    }
    return opening + [summary] * bool(past.summary and include_system) + said


def since_cleared(memory: Memory) -> list[Json]:
    with _acting() as actor:
        if (session := _session(actor, memory)) is None:
            return []
        rows = in_order(
            session.messages.filter(seq__gte=session.history_start, replaced=False),
            "seq",
        )
        return [
            row.as_sent()
            | {"created_at": row.created_at.isoformat(), "metadata": row.metadata}
            for row in rows
        ]


def clear_history(memory: Memory) -> None:
    with _acting() as actor:
        if session := _session(actor, memory):
            history.clear(actor, session)


def _result(hit: Hit) -> SearchResult:
    record = hit.record
    content, role = (
        (record.text, record.role)
        if isinstance(record, Message)
        else (record.content, None)
    )
    return SearchResult(
        record.public_id, hit.kind, content, hit.score, record.metadata, role
    )


def search_conversation(memory: Memory, query: str, limit: int) -> list[SearchResult]:
    with _acting() as actor:
        if (session := _session(actor, memory)) is None:
            return []
        scope = Scope(actor.project, session.user, session.agent)
        hits = search_messages(
            scope,
            Query(repair(query)),
            limit,
            within=(session.pk, session.history_start),
        )
        return [_result(hit) for hit in hits]


def remember(memory: VectorMemory, user_id: str | None, fields: Json) -> str:
    with _acting() as actor:
        parts.choose_embedding_model(memory.embedding_model)
        if not isinstance(fields["content"], str):
            raise Invalid("content must be a string.", field="content")
        return editing.add_memory(
            actor, user_id=user_id or DEFAULT_USER, **_plain(fields)
        )[0].public_id


def search_facts(
    memory: VectorMemory, user_id: str | None, query: str, limit: int
) -> list[SearchResult]:
    with _acting() as actor:
        parts.choose_embedding_model(memory.embedding_model)
        theirs = memories_for(actor, user_id := user_id or DEFAULT_USER)
        if embedder().is_ready():
            indexing.embed(theirs.exclude(embedding_model=embedder().label))
        hits = search(
            actor,
            repair(query),
            user_id=user_id,
            kinds=["memory"],
            limit=limit,
        )
        return [_result(hit) for hit in hits]


def delete_fact(memory_id: str) -> None:
    with _acting() as actor:
        editing.delete_memory(actor, find_memory(actor, memory_id))


def _version_for(actor: Actor, agent: Agent) -> AgentVersion:
    """Other instructions for an existing agent are a draft: a script never changes what customers get."""
    wanted: Json = (
        {} if agent.instructions is None else {"instructions": agent.instructions}
    )
    if (
        stored := versions.agents_in(actor.project).filter(name=agent.name).first()
    ) is None:
        return versions.create_agent(actor, name=agent.name, **wanted)
    current = versions.current_version(stored)
    if agent.instructions in (None, current.instructions):
        return current
    return stored.versions.filter(**wanted).last() or versions.change_agent(
        actor, stored, publish=False, **wanted
    )


def _request(
    actor: Actor, agent: Agent, text: str, user_id: str | None
) -> turn.ChatRequest:
    memory, overrides = agent.session, _limits(agent.session)
    if isinstance(agent.memory, VectorMemory):
        parts.choose_embedding_model(agent.memory.embedding_model)
        overrides["recall_limit"], user_id = (
            agent.memory.max_results,
            user_id or agent.memory.user_id,
        )
    if agent.memory is False:
        overrides["memory"] = False
    user_id, session_id = (
        str(user_id or memory.user_id or DEFAULT_USER),
        memory.session_id,
    )
    known = sessions.look_up(actor, session_id)
    if known and known.user and known.user.external_id != user_id:
        # One agent may serve several users, and each has a conversation of their own.
        session_id = f"{session_id[:150]}-{sessions.user_suffix(user_id)}"
    said = [{"role": "system", "content": memory.system_prompt}] * bool(
        memory.system_prompt
    )
    drafts = [
        parse_message(actor.project, raw, "text")
        for raw in _plain([*said, {"role": "user", "content": text}])
    ]
    request = turn.ChatRequest(
        drafts, session_id, user_id, agent.name, _version_for(actor, agent).number
    )
    request.backend, request.model, request.overrides = (
        _backend(memory),
        agent.model,
        overrides,
    )
    request.wait = True
    return request


def _trace(outcome: Outcome) -> Iterator[str]:
    context = outcome.prompt.context
    if not context.pk:
        yield "off: nothing was stored, recalled or learned"
        return
    yield f"stored the message in session {outcome.session_id}"
    yield f"loaded {len(context.window)} messages of history from the {context.backend} backend"
    for item in outcome.prompt.items:
        score = "" if item.score is None else f", score {item.score:.2f}"
        verb = f"left out ({item.dropped})" if item.dropped else "recalled"
        yield f"{verb} {item.kind}{score}: {item.content!r}"
    for lesson in outcome.lessons:
        what = lesson["memory"].content if lesson["memory"] else lesson["text"]
        yield (
            f"passed over {what!r}: {lesson['explanation']}"
            if lesson["reason"]
            else f"{lesson['outcome']}: {what!r}"
        )
    yield "stored the reply"


def run_agent(agent: Agent, text: str, user_id: str | None) -> Reply:
    is_store = not (
        agent.memory is None or isinstance(agent.memory, bool | Memory | VectorMemory)
    )
    store = parts.store_name(agent.memory) if is_store else ""
    with _acting() as actor, indexing.using_store(store):
        request = _request(actor, agent, text, user_id)
        outcome = turn.begin(actor, request).complete()
        if store:
            _finish_removals(store)
            # A server on the same home may have learned from the message first, without this store.
            theirs = memories_for(actor, request.user_id)
            indexing.copy_to_store(theirs.exclude(stored_in=indexing.store_label()))
    for line in _trace(outcome) if agent.debug else ():
        print(f"[memory] {line}")
    reply, context = Reply(outcome.reply.text), outcome.prompt.context
    reply.session_id, reply.context_id = (
        outcome.session_id,
        context.public_id if context.pk else None,
    )
    reply.recalled = [item.content for item in recalled(outcome.prompt.items)]
    reply.warnings = outcome.warnings
    reply.learned = [
        one["memory"].content
        for one in outcome.lessons
        if one["outcome"] == "learned" and one["memory"]
    ]
    return reply
