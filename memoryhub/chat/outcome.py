"""A finished turn, as every door reports it. It can be rebuilt from its reply."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from memoryhub.chat.prompt import Prompt
from memoryhub.conversations.models import ContextItem, Message
from memoryhub.learning.learner import UNFINISHED, explain


@dataclass
class Outcome:
    session_id: str
    reply: Message
    prompt: Prompt
    # The user's messages that this turn stored or answered.
    asked: list[Message]
    warnings: list[str]
    finish_reason: str = "stop"
    # Prompt and reply tokens, if the model counted them.
    usage: tuple[int, int] | None = None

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

    def __init__(self, pieces: Generator[str, None, Outcome]) -> None:
        self._pieces = pieces

    def __iter__(self) -> Iterator[str]:
        self.outcome = yield from self._pieces

    def finish(self) -> Outcome:
        for _ in self:
            pass
        return self.outcome

    def close(self) -> None:
        self._pieces.close()


def recalled(items: list[ContextItem]) -> list[ContextItem]:
    """The memories and past messages that the model was shown."""
    shown = [item for item in items if not item.dropped]
    # Only a stored memory has a version.
    return [
        item for item in shown if item.version or item.kind == ContextItem.Kind.MESSAGE
    ]


def dropped(items: list[ContextItem]) -> list[ContextItem]:
    return [item for item in items if item.dropped]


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
    )
