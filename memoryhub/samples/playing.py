"""Stores one ticket, as an application with a model of its own would."""

import json
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from memoryhub.accounts.actors import Actor
from memoryhub.chat.own_model import context_for
from memoryhub.conversations import review, transcript
from memoryhub.conversations.incoming import parse_messages
from memoryhub.conversations.models import Context, Message, ModelUsage, Session
from memoryhub.pipeline.digest import digest
from memoryhub.providers.chat import failures
from memoryhub.samples import story
from memoryhub.signals.checking import follow_failure
from memoryhub.text.tokens import count_tokens

BETWEEN_TURNS = timedelta(minutes=2)
Body = dict[str, Any]


@dataclass
class Player:
    actor: Actor
    session_id: str
    ticket: story.Ticket
    # When the turn that is being played took place.
    at: datetime

    def play(self) -> Session:
        """Learns from each turn, and records the prompt of each reply."""
        for turn in self.ticket.turns:
            [question] = self._append(self._message("user", turn.said))
            digest(question.session)
            if turn.tool:
                self._append(*self._tool_messages(turn.tool))
            context = context_for(self.actor, session_id=self.session_id).context
            if turn.reply is None:
                failed = Context.objects.filter(pk=context.pk)
                failed.update(model=story.MODEL, error=failures.TIMEOUT)
                follow_failure(question.session, question)
            else:
                self._reply(turn, context)
            self.at += BETWEEN_TURNS
        return question.session

    def store(self) -> Session:
        """Stores the transcript alone, as an import would. That is much quicker."""
        bodies = []
        for turn in self.ticket.turns:
            bodies.append(self._message("user", turn.said))
            bodies.append(self._message("assistant", turn.reply))
            self.at += BETWEEN_TURNS
        return self._append(*bodies, learn=False)[0].session

    def _reply(self, turn: story.Turn, context: Context) -> None:
        body = self._message("assistant", turn.reply, context_id=context.public_id)
        [reply] = self._append(body)
        if turn.flag:
            review.raise_flag(
                self.actor, reply.session, message=reply, reason=turn.flag
            )

    def _message(self, role: str, content: str | None, **fields: Any) -> Body:
        dated = {"role": role, "content": content, "created_at": self.at.isoformat()}
        return dated | fields

    def _tool_messages(self, tool: story.ToolUse) -> list[Body]:
        """The call and its result."""
        function = {"name": tool.name, "arguments": json.dumps(tool.arguments)}
        call = {"id": "call_1", "type": "function", "function": function}
        return [
            self._message("assistant", None, tool_calls=[call]),
            self._message("tool", json.dumps(tool.result), tool_call_id="call_1"),
        ]

    def _append(self, *bodies: Body, learn: bool = True) -> list[Message]:
        drafts = parse_messages(self.actor.project, list(bodies))
        transcript.append(
            self.actor,
            self.session_id,
            drafts,
            user_id=self.ticket.user_id,
            agent_name=story.AGENT,
            learn=learn,
        )
        replies = [message for message in drafts if message.role == "assistant"]
        ModelUsage.objects.bulk_create(map(_made_up_usage, replies))
        return drafts


def _made_up_usage(reply: Message) -> ModelUsage:
    assert reply.agent_version is not None
    return ModelUsage(
        project_id=reply.session.project_id,
        session=reply.session,
        agent_version=reply.agent_version,
        purpose=ModelUsage.Purpose.CHAT,
        model=story.MODEL,
        prompt_tokens=story.PROMPT_TOKENS_BY_VERSION[reply.agent_version.number],
        completion_tokens=count_tokens(reply.text),
        created_at=reply.created_at,
    )
