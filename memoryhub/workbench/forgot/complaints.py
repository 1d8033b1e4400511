"""A customer's complaint, the reply that drew it, and that reply's recorded prompt."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

from django.db.models import Q

from memoryhub.accounts.models import EndUser
from memoryhub.agents.models import AgentVersion
from memoryhub.chat.prompting.prompt import Prompt
from memoryhub.conversations.models import Context, Message
from memoryhub.core.errors import Invalid
from memoryhub.text.masking import excerpt_without_secrets
from memoryhub.text.sentences import sentences
from memoryhub.workbench.past import moment_of
from memoryhub.workbench.sandbox import question_behind

LONGEST_READ = 4000
# A reply is looked for among so many messages, since tool calls have no text.
MOST_LOOKED_BACK = 30
# A complaint may come in several messages: "Vegan." "I told you!"
MOST_PARTS = 3


def sentences_of(message: Message, length: int = LONGEST_READ) -> list[str]:
    return sentences(excerpt_without_secrets(message.spoken, 0, length))


@dataclass
class Complaint:
    message: Message
    # What the user wrote since the reply, which ends with `message`.
    parts: list[Message]
    reply: Message | None
    question: Message | None
    # As it was recorded for the reply.
    prompt: Prompt | None

    @property
    def user(self) -> EndUser | None:
        return self.message.session.user

    @property
    def version(self) -> AgentVersion:
        if self.prompt:
            return self.prompt.context.agent_version
        return self._anchor.agent_version

    @property
    def _anchor(self) -> Message:
        return self.reply or self.parts[0]

    @cached_property
    def moment(self) -> datetime:
        """When the reply was made, by this server's clock."""
        if self.prompt:
            return self.prompt.context.created_at
        return moment_of(self._anchor)

    @property
    def day(self) -> date:
        """The user's day, as the reply had it."""
        if self.prompt and self.user:
            return self.moment.astimezone(self.user.zone).date()
        return self._anchor.said_on

    def earlier(self, via: str = "") -> Q:
        """Matches the messages that were said before the reply, in any conversation."""
        anchor = self._anchor
        here = Q((f"{via}session", anchor.session_id))
        at_once = Q((f"{via}created_at", anchor.created_at))
        before = Q((f"{via}created_at__lt", anchor.created_at)) | (
            at_once & Q((f"{via}pk__lt", anchor.pk))
        )
        return (here & Q((f"{via}seq__lt", anchor.seq))) | (~here & before)

    @property
    def said_at(self) -> datetime:
        return self._anchor.created_at


def _context_of(reply: Message, question: Message | None) -> Context | None:
    if reply.context or question is None:
        return reply.context
    # An app with its own model may fetch a prompt, and not say which reply it made.
    fetched = reply.session.contexts.filter(question_seq=question.seq, error="")
    return fetched.order_by("pk").last()


def complaint_at(message: Message) -> Complaint:
    if message.role != "user":
        raise Invalid("Only a customer's message can say that something was forgotten.")
    before = message.session.messages.filter(seq__lt=message.seq, replaced=False)
    parts = [message]
    reply = None
    for earlier in before.order_by("-seq")[:MOST_LOOKED_BACK]:
        if earlier.role == "assistant" and earlier.spoken.strip():
            reply = earlier
            break
        if earlier.role == "user" and len(parts) < MOST_PARTS:
            parts.insert(0, earlier)
    if reply is None:
        # With no reply between them, an earlier message may be where they said it.
        return Complaint(message, [message], None, None, None)
    question = question_behind(reply)
    context = _context_of(reply, question)
    prompt = Prompt.stored(context) if context else None
    return Complaint(message, parts, reply, question, prompt)
