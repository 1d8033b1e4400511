"""Routes for sessions, with their transcripts and their histories."""

from operator import attrgetter
from typing import Any, TypedDict

from memoryhub.accounts.actors import Permission
from memoryhub.agents.versions import current_version
from memoryhub.api import fields, token_access
from memoryhub.api.endpoint import Call, Endpoint, operation
from memoryhub.api.idempotency import Refs, once
from memoryhub.api.resources.records import (
    Deleted,
    Json,
    MessageOut,
    SessionOut,
    message_out,
    session_out,
)
from memoryhub.api.schema import list_of
from memoryhub.api.shape import Shape
from memoryhub.browsing.session_filter import RATINGS, SIGNALS, VERDICTS, SessionFilter
from memoryhub.conversations import history, images, passages, transcript
from memoryhub.conversations.incoming import parse_messages
from memoryhub.conversations.langchain import as_chat_messages
from memoryhub.conversations.models import Message
from memoryhub.conversations.sessions import edit_metadata, find_session
from memoryhub.core.errors import Invalid
from memoryhub.core.warnings import collected
from memoryhub.pipeline.digest import digest
from memoryhub.privacy.deletion import delete_all, delete_session

# All that a browser token is shown.
SPOKEN_ROLES = ("user", "assistant")


class SessionFilters(Shape):
    user_id = fields.UserId()
    agent = fields.agent_name()
    version = fields.Count(
        help_text="The number of the agent's version at the newest message"
    )
    prefix = fields.Text(
        max_length=200, help_text="The start of the session id, taken literally"
    )
    since = fields.Moment(help_text="The newest message is at or after this")
    until = fields.Moment(help_text="The newest message is before this")
    q = fields.Text(
        help_text="Words that one message holds, in any form. In quotation marks, "
        "in this order"
    )
    metadata = fields.MetadataFilter()
    rating = fields.Choice(list(RATINGS), help_text="bad if any of its ratings is bad")
    signal = fields.Choice(list(SIGNALS))
    verdict = fields.Choice(list(VERDICTS), help_text="How staff graded it")


class SessionQuery(SessionFilters, fields.Paged):
    pass


def _filter_of(call: Call) -> SessionFilter:
    given = {
        name: value
        for name, value in call.query.items()
        if name not in ("cursor", "limit")
    }
    users = given.pop("user_id", None)
    metadata = {key: [value] for key, value in given.pop("metadata", {}).items()}
    return SessionFilter(users=users, metadata=metadata, **given)


class Sessions(Endpoint):
    @operation(
        "List sessions",
        needs=Permission.READ,
        query=SessionQuery,
        returns=list_of(SessionOut),
    )
    def get(self, call: Call) -> Json:
        sessions = call.near_page(_filter_of(call).narrowed(call.actor), ["-id"])
        sessions = sessions.select_related("user", "agent")
        return call.page(
            sessions.prefetch_related("feedback", "signals"), ["-id"], session_out
        )

    @operation(
        "Delete matching sessions",
        needs=Permission.WRITE,
        query=SessionFilters,
        returns=Deleted,
    )
    def delete(self, call: Call) -> Deleted:
        if not call.query or not all(call.query.values()):
            raise Invalid(
                "Give at least one filter, such as user_id, agent or prefix, and none "
                "that is empty. Nothing was deleted."
            )
        return {"deleted": delete_all(call.actor, _filter_of(call).rows(call.actor))}


class SessionChange(Shape):
    example = {"metadata": {"channel": "web"}}

    metadata = fields.session_metadata()


class OneSession(Endpoint):
    @operation("Get a session", needs=Permission.READ, returns=SessionOut)
    def get(self, call: Call, session_id: str) -> SessionOut:
        return session_out(find_session(call.actor, session_id))

    @operation(
        "Edit a session", needs=Permission.WRITE, body=SessionChange, returns=SessionOut
    )
    def patch(self, call: Call, session_id: str) -> SessionOut:
        session = find_session(call.actor, session_id)
        if "metadata" in call.data:
            edit_metadata(call.actor, session, call.data["metadata"])
        return session_out(session)

    @operation(
        "Delete a session and the facts that only it gave",
        needs=Permission.WRITE,
        statuses=[204],
    )
    def delete(self, call: Call, session_id: str) -> None:
        delete_session(call.actor, find_session(call.actor, session_id))


class NewMessages(Shape):
    example = {
        "user_id": "alice",
        "messages": [{"role": "user", "content": "I live in Lisbon"}],
    }

    messages = fields.Messages(
        required=True, help_text="LangChain's message dictionaries are taken too"
    )
    metadata = fields.session_metadata()
    user_id = fields.UserId()
    agent = fields.agent_name()
    learn = fields.Flag(help_text="True unless given")
    wait = fields.Flag(help_text="Return only after embedding and learning")


class TranscriptQuery(fields.Paged):
    after = fields.Count(min_value=0, help_text="Only messages with a greater seq")


def _spoken_only(message: Message) -> Json:
    """Shows a message to a browser, without the application's notes on it."""
    shown = message_out(message)
    spoken = {key: shown.get(key) for key in MessageOut.__required_keys__}
    return {**spoken, "content": shown.get("content"), "metadata": {}}


def light_page(messages: list[Message]) -> list[Message]:
    pages = images.light_batches(messages, len(messages), attrgetter("body"))
    return next(pages, [])


class Transcript(Endpoint):
    @operation(
        "Read a transcript",
        needs=Permission.READ,
        query=TranscriptQuery,
        returns=list_of(MessageOut),
        for_tokens=True,
    )
    def get(self, call: Call, session_id: str) -> Json:
        session = token_access.readable_session(call.credential, session_id)
        messages = (
            session.messages.filter(seq__gt=call.query.get("after", 0))
            .select_related("context")
            .defer("context__window", "context__layout", "context__query")
        )
        if call.actor.only_user:
            spoken = messages.filter(role__in=SPOKEN_ROLES, replaced=False)
            spoken = spoken.exclude(origin=Message.Origin.MEMORY_TOOL)
            return call.page(spoken, ["seq"], _spoken_only, light_page)
        return call.page(messages, ["seq"], message_out, light_page)

    @operation(
        "Append messages",
        needs=Permission.WRITE,
        body=NewMessages,
        returns=list_of(MessageOut, paged=False),
        statuses=[201],
    )
    def post(self, call: Call, session_id: str) -> Json:
        # Before the transaction, since this is the slow part of a large request.
        sent = as_chat_messages(call.data["messages"])
        messages = parse_messages(call.actor.project, sent)
        passages.analyse_early(messages)

        def append() -> Refs:
            session = transcript.append(
                call.actor,
                session_id,
                messages,
                user_id=call.data.get("user_id"),
                agent_name=call.data.get("agent"),
                learn=call.data.get("learn", True),
                metadata=call.data.get("metadata"),
            )
            return {"session": session.pk, "seqs": [messages[0].seq, messages[-1].seq]}

        refs = once(call, append)
        if messages[0].pk:
            session = messages[0].session
        else:
            # A repeated request: answer with what the first one stored.
            session = find_session(call.actor, session_id)
            earlier = session.messages.filter(
                session=refs["session"], seq__range=refs["seqs"]
            )
            messages = list(earlier.select_related("context").order_by("seq"))
        if call.data.get("wait"):
            digest(session)
        return {
            "session_id": session_id,
            "results": [message_out(message) for message in messages],
        }


class HistoryQuery(Shape):
    max_messages = fields.Count(max_value=10_000)
    max_tokens = fields.Count()
    include_system = fields.Flag(
        help_text="The session's own system messages; true unless given"
    )


class HistoryOut(TypedDict):
    messages: list[dict[str, Any]]
    summary: str
    backend: str
    warnings: list[str]


class History(Endpoint):
    @operation(
        "Read a history",
        needs=Permission.READ,
        query=HistoryQuery,
        returns=HistoryOut,
        for_tokens=True,
    )
    def get(self, call: Call, session_id: str) -> HistoryOut:
        session = token_access.readable_session(call.credential, session_id)
        past = history.read(session, current_version(session.agent), **call.query)
        messages = images.filled(session.pk, [turn.message for turn in past.turns])
        if call.actor.only_user:
            messages = [
                {"role": message["role"], "content": message["content"]}
                for message in messages
                if message["role"] in SPOKEN_ROLES and message.get("content")
            ]
        return {
            "messages": messages,
            "summary": past.summary,
            "backend": past.backend,
            "warnings": collected(),
        }

    @operation("Clear a history", needs=Permission.WRITE, statuses=[204])
    def delete(self, call: Call, session_id: str) -> None:
        history.clear(call.actor, find_session(call.actor, session_id))
