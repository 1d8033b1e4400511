"""A finished turn, as every door reports it. It can be rebuilt from its reply."""

from collections.abc import Collection, Generator, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from memoryhub.chat.prompting.prompt import Prompt
from memoryhub.chat.replies import for_caller
from memoryhub.conversations.models import ContextItem, Message
from memoryhub.learning.learner import UNFINISHED, explain
from memoryhub.providers.chat.model import Delta, Piece
from memoryhub.providers.chat.usage import Usage


@dataclass
class Outcome:
    session_id: str
    reply: Message
    prompt: Prompt
    # The user's messages that this turn stored or answered.
    asked: list[Message]
    warnings: list[str]
    finish_reason: str = "stop"
    # The ids of the reply's calls of memory tools, which have their results already.
    answered_calls: Collection[str] = ()
    # What the model sent that is for the caller alone, and so not in a replay.
    unstored: dict[str, Any] = field(default_factory=dict)
    logprobs: dict[str, Any] | None = None

    @property
    def usage(self) -> Usage | None:
        """The provider's count of tokens over the turn's rounds, if it gave one."""
        return self.prompt.context.usage

    @property
    def message(self) -> dict[str, Any]:
        """The reply as a client of OpenAI's protocol gets it."""
        body = for_caller(self.reply.body, self.answered_calls)
        return {"role": "assistant", **body, **self.unstored}

    def as_piece(self) -> Delta:
        """All that a stream would have carried before the tool calls."""
        fields = dict(self.message)
        del fields["role"]
        fields.pop("tool_calls", None)
        return Delta(fields)

    @cached_property
    def lessons(self) -> list[dict[str, Any]]:
        """What was learned from the questions, with the memories as they are now."""
        return explain([lesson for message in self.asked for lesson in message.lessons])

    @property
    def learning(self) -> str:
        if any(message.learning in UNFINISHED for message in self.asked):
            return "pending"
        return "done"


class Relay:
    """Passes on a reply's pieces, then holds its outcome. Closing early hangs up."""

    outcome: Outcome

    def __init__(self, pieces: Generator[Piece, None, Outcome]) -> None:
        self._pieces = pieces

    def __iter__(self) -> Iterator[str]:
        """The reply's text alone."""
        for piece in self.everything():
            if isinstance(piece, str):
                yield piece
            elif piece.text:
                yield piece.text

    def everything(self) -> Iterator[Piece]:
        """The text, and also reasoning and whatever else the model sends."""
        self.outcome = yield from self._pieces

    def finish(self) -> Outcome:
        for _ in self:
            pass
        return self.outcome

    def close(self) -> None:
        self._pieces.close()


def recalled(items: list[ContextItem]) -> list[ContextItem]:
    """What the model was shown because it passed the relevance cut, or is always on."""
    return [item for item in items if item.is_recalled]


def in_profile(items: list[ContextItem]) -> list[ContextItem]:
    """The standing facts. One that passed the relevance cut is also `recalled`."""
    parts = (ContextItem.Part.ALWAYS, ContextItem.Part.PROFILE)
    return [item for item in items if item.part in parts and not item.dropped]


def further(items: list[ContextItem]) -> list[ContextItem]:
    """What didn't pass the relevance cut, but had room."""
    shown = [item for item in items if not item.dropped]
    return [item for item in shown if item.part == ContextItem.Part.FURTHER]


def dropped(items: list[ContextItem]) -> list[ContextItem]:
    return [item for item in items if item.dropped]


def answered_calls_of(reply: Message) -> list[str]:
    """The memory tools' results stand right after the reply that called them."""
    after = reply.session.messages.filter(seq__gt=reply.seq).order_by("seq")
    ids = []
    for message in after[: len(reply.tool_calls)]:
        if message.role != "tool" or message.origin != Message.Origin.MEMORY_TOOL:
            break
        ids.append(message.body["tool_call_id"])
    return ids


def outcome_of(reply: Message) -> Outcome | None:
    """Rebuilds a stored reply's outcome. None if its context has been deleted."""
    context = reply.context
    if context is None:
        return None
    asked = list(reply.session.messages.filter(seq=context.question_seq or 0))
    return Outcome(
        reply.session.external_id,
        reply,
        Prompt.stored(context),
        asked,
        context.warnings,
        finish_reason="tool_calls" if reply.tool_calls else "stop",
        answered_calls=answered_calls_of(reply),
    )
