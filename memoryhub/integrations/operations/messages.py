"""Adds, reads and searches one conversation's messages, for `Memory`."""

from datetime import date
from typing import Any

from django.db import transaction

from memoryhub.accounts.actors import Actor
from memoryhub.agents import versions
from memoryhub.agents.models import Agent, AgentVersion
from memoryhub.conversations import history, images, sessions, transcript
from memoryhub.conversations.incoming import parse_message
from memoryhub.conversations.langchain import as_chat_messages
from memoryhub.conversations.models import Session
from memoryhub.core.database import in_order
from memoryhub.integrations.operations import parts
from memoryhub.integrations.operations.calls import (
    DEFAULT_USER,
    acting,
    as_json,
    search_result,
)
from memoryhub.integrations.values import Conversation, Json, SearchResult
from memoryhub.memories.scopes import Scope
from memoryhub.pipeline.digest import digest
from memoryhub.recall.filters import Filters, check_metadata, check_times, read_time
from memoryhub.recall.messages import MessageSearch
from memoryhub.recall.queries.query import Query, local_today
from memoryhub.text.repair import repair
from memoryhub.text.tokens import message_tokens

WHOLE_HISTORY = 10_000
# How far back a window looks when only its tokens are limited.
TOKEN_BOUND_WINDOW = 500


def window_overrides(conversation: Conversation) -> Json:
    """The agent's settings that the conversation's own limits replace."""
    overrides: Json = {}
    if conversation.max_tokens:
        overrides["max_tokens"] = conversation.max_tokens
        overrides["max_messages"] = TOKEN_BOUND_WINDOW
    if conversation.max_messages:
        overrides["max_messages"] = conversation.max_messages
    if conversation.summarize:
        overrides["summarize"] = conversation.summarize
    return overrides


def system_messages(conversation: Conversation) -> list[Json]:
    if not conversation.system_prompt:
        return []
    return [{"role": "system", "content": conversation.system_prompt}]


def _version(agent: Agent, conversation: Conversation) -> AgentVersion:
    current = versions.current_version(agent)
    return versions.adjusted(current, window_overrides(conversation))


def _find_session(actor: Actor, conversation: Conversation) -> Session | None:
    # The session names its backend, which this process must know before reading.
    parts.adopt_backend(conversation.backend)
    session = sessions.look_up(actor, conversation.session_id)
    sessions.check_owner(session, conversation.user_id)
    return session


def _user_to_name(conversation: Conversation, known: Session | None) -> str | None:
    """None keeps the user that the session already has."""
    if conversation.user_id:
        return conversation.user_id
    if known and known.user:
        return None
    return DEFAULT_USER


def add_messages(
    conversation: Conversation, messages: list[Any], *, replace: bool
) -> None:
    with acting() as actor:
        drafts = [
            parse_message(actor.project, message, "message")
            for message in as_chat_messages(as_json(messages))
        ]
        backend = parts.adopt_backend(conversation.backend)
        with transaction.atomic():
            known = sessions.look_up(actor, conversation.session_id)
            agent = sessions.agent_for(actor, known, None)
            session = sessions.open_session(
                actor,
                conversation.session_id,
                known=known,
                user_id=_user_to_name(conversation, known),
                agent=agent,
            )
            if replace and session.last_seq:
                history.clear(actor, session)
            session.chosen_backend = backend
            transcript.add_messages(session, _version(agent, conversation), drafts)
        digest(session)


def read_history(
    conversation: Conversation,
    max_messages: int | None,
    max_tokens: int | None,
    include_system: bool,
) -> list[Json]:
    opening = []
    if include_system:
        opening = system_messages(conversation)
    if not max_messages and not conversation.max_messages:
        max_messages = WHOLE_HISTORY
    budget = max_tokens or conversation.max_tokens
    if budget:
        budget = max(budget - sum(map(message_tokens, opening)), 1)

    with acting() as actor:
        session = _find_session(actor, conversation)
        if session is None:
            return opening
        past = history.read(
            session,
            _version(session.agent, conversation),
            max_messages=max_messages or None,
            max_tokens=budget,
            include_system=include_system,
        )
        messages = images.filled(session.pk, [turn.message for turn in past.turns])

    said = [message for message in messages if message not in opening]
    if past.summary and include_system:
        summary = f"Summary of the conversation so far:\n{past.summary}"
        return [*opening, {"role": "system", "content": summary}, *said]
    return [*opening, *said]


def since_cleared(conversation: Conversation) -> list[Json]:
    with acting() as actor:
        session = _find_session(actor, conversation)
        if session is None:
            return []
        live = session.messages.filter(seq__gte=session.history_start, replaced=False)
        return [
            {
                **message.as_sent(),
                "created_at": message.created_at.isoformat(),
                "metadata": message.metadata,
            }
            for message in in_order(live, "seq")
        ]


def clear_history(conversation: Conversation) -> None:
    with acting() as actor:
        session = _find_session(actor, conversation)
        if session:
            history.clear(actor, session)


def search_conversation(
    conversation: Conversation,
    query: str,
    limit: int,
    *,
    since: date | str | None,
    until: date | str | None,
    metadata: Json | None,
) -> list[SearchResult]:
    with acting() as actor:
        if metadata is not None:
            metadata = as_json(metadata)
            check_metadata(metadata)
        filters = Filters(
            read_time(since, "since"), read_time(until, "until"), metadata or {}
        )
        check_times(filters.since, filters.until)
        session = _find_session(actor, conversation)
        if session is None:
            return []
        searching = MessageSearch(
            Scope(actor.project, session.user, session.agent),
            Query(repair(query), local_today(session.user)),
            limit,
            filters=filters,
            within=(session.pk, session.history_start),
        )
        return [search_result(hit) for hit in searching.best(only_relevant=True)]
