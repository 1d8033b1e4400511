"""Finds the stored replies that a request names.

A response has no record of its own. Its id, and those of its items, are made from the
id of its reply, so they end when that is deleted or erased.
"""

from dataclasses import dataclass, field

from memoryhub.accounts.actors import Actor
from memoryhub.api.resources.records import Json
from memoryhub.api.shape import QUOTED_LENGTH
from memoryhub.chat.outcome import answered_calls_of
from memoryhub.chat.replies import for_caller
from memoryhub.conversations.models import Message, Session
from memoryhub.conversations.sessions import messages_for, sessions_for
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.errors import Invalid, NotFound
from memoryhub.core.ids import with_prefix
from memoryhub.core.warnings import warn

RESPONSE, MESSAGE, CALL, REASONING = "resp", "msg", "fc", "rs"
WHY_NOT_FOUND = (
    "It may be another user's, have been stopped, deleted or erased, or come from an "
    "agent with memory off."
)
LEFT_OUT = "An item refers to a reply that was stopped or deleted, and was left out."


def response_id(reply_id: str, *, is_kept: bool) -> str:
    """With `store` off, it is an id that leads nowhere."""
    if is_kept:
        return with_prefix(RESPONSE, reply_id)
    return f"{RESPONSE}_{keyed_digest('response', reply_id)}"


def item_id(kind: str, reply_id: str, number: int) -> str:
    return f"{with_prefix(kind, reply_id)}_{number}"


def as_given(message: Message) -> Json:
    """The chat message as its client knows it, without calls of memory tools."""
    answered = answered_calls_of(message) if message.tool_calls else []
    return for_caller(message.as_sent(), answered)


@dataclass
class Replies:
    """The replies that one caller may name. With a user, only that user's."""

    actor: Actor
    user_id: str | None
    # That of the last item that was referred to.
    session: Session | None = None
    _found: dict[str, Message | None] = field(default_factory=dict)

    def previous(self, named: str) -> Message:
        reply = self._find(named) if named.startswith(f"{RESPONSE}_") else None
        # Only its recorded prompt knows what led to a reply that has been replaced.
        if reply is None or (reply.replaced and reply.context is None):
            raise Invalid(
                f"Previous response with id '{named[:QUOTED_LENGTH]}' not found. "
                f"{WHY_NOT_FOUND}",
                field="previous_response_id",
                code="previous_response_not_found",
            )
        return reply

    def part_named(self, named: str, place: str) -> Json:
        """The keys of a chat message that an item's id stands for."""
        if reply := self._find(named):
            message = as_given(reply)
            self.session = reply.session
            if named == reply.public_id:
                return {"content": message.get("content") or message.get("refusal")}
            if named.startswith(f"{REASONING}_"):
                # It is stored with its calls.
                return {}
            for number, call in enumerate(message.get("tool_calls") or []):
                if named == item_id(CALL, reply.public_id, number):
                    return {"tool_calls": [call]}
        elif session := self._session_that_lacks(named):
            self.session = session
            warn(LEFT_OUT)
            return {}
        raise NotFound(
            f"Item with id '{named[:QUOTED_LENGTH]}' not found. {WHY_NOT_FOUND} Send "
            "the item itself, as clients do with `store` off.",
            field=f"{place}.id",
        )

    def _find(self, named: str) -> Message | None:
        reply_id = with_prefix(MESSAGE, named)
        if reply_id not in self._found:
            replies = messages_for(self.actor).filter(role="assistant")
            replies = replies.exclude(origin=Message.Origin.MEMORY_TOOL)
            reply = replies.filter(public_id=reply_id).first()
            if reply and not self._is_theirs(reply.session):
                reply = None
            self._found[reply_id] = reply
        return self._found[reply_id]

    def _session_that_lacks(self, named: str) -> Session | None:
        """The session with that reply's prompt, if the reply was stopped or deleted."""
        found = sessions_for(self.actor).filter(
            contexts__public_id=with_prefix("ctx", named)
        )
        session = found.first()
        return session if session and self._is_theirs(session) else None

    def _is_theirs(self, session: Session) -> bool:
        owner = session.user
        if owner is None:
            return True
        return not owner.erasing and self.user_id in (None, owner.external_id)


def way_back_to(reply: Message) -> tuple[int, list[Json]]:
    """The seq to go on from, and the messages from there up to the reply.

    There are some only if the conversation has since taken another branch.
    """
    if not reply.replaced:
        return reply.seq, []
    assert reply.context is not None
    spoken = reply.session.messages.filter(
        seq__lte=reply.seq, role__in=("user", "assistant", "tool")
    ).exclude(origin=Message.Origin.MEMORY_TOOL)
    in_prompt = [seq for seq, _ in reply.context.window]
    # What was stored while the model was answering belongs to another branch.
    last_shown = spoken.filter(seq__in=in_prompt).order_by("seq").last()
    shared = spoken.filter(replaced=False, seq__lte=last_shown.seq if last_shown else 0)
    fork = shared.order_by("seq").last()
    fork_seq = fork.seq if fork else 0
    branch = spoken.filter(seq__gt=fork_seq, seq__in=[*in_prompt, reply.seq])
    return fork_seq, [_with_its_prompt(message) for message in branch.order_by("seq")]


def _with_its_prompt(message: Message) -> Json:
    """A copy of a reply is explained by the prompt of its original."""
    if message.context is None:
        return as_given(message)
    return as_given(message) | {"context_id": message.context.public_id}
