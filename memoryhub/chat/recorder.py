"""Stores what a model adds to a turn: its rounds of memory tools, and its reply."""

from dataclasses import dataclass
from typing import Any

from django.db import transaction

from memoryhub.agents.models import AgentVersion
from memoryhub.chat import tools
from memoryhub.chat.prompt import CHANGED, Prompt
from memoryhub.chat.request import ChatRequest
from memoryhub.conversations import sessions, transcript
from memoryhub.conversations.incoming import draft
from memoryhub.conversations.models import Context, Message, Session
from memoryhub.conversations.sessions import LockedSession
from memoryhub.core.errors import Conflict


@dataclass
class Recorder:
    """Stores each part of one turn, unless its prompt has been scrubbed meanwhile."""

    request: ChatRequest
    session: Session
    version: AgentVersion
    prompt: Prompt
    question: Message

    @transaction.atomic
    def store_reply(self, reply: Message) -> None:
        session = self._lock_unless_scrubbed()
        reply.context = self.prompt.context
        transcript.add_messages(session, self.version, [reply])
        self.prompt.context.save(update_fields=["model", "timings", "warnings"])
        self.request.checkpoint(self.session, reply)

    def store_failure(self, code: str) -> None:
        Context.objects.filter(pk=self.prompt.context.pk).update(error=code)

    def run_tools(self, calls: list[dict[str, Any]]) -> None:
        """Runs the calls, and adds them and their results to transcript and prompt."""
        box = tools.Toolbox(self.session, self.version, self.question)
        # Searching may wait for a remote embedding model, which no lock should.
        results = {}
        for position, call in enumerate(calls):
            if not tools.writes(call):
                results[position] = box.run(call)
        with transaction.atomic():
            session = self._lock_unless_scrubbed()
            self.request.checkpoint(self.session, None)
            drafts = [self._draft("assistant", content=None, tool_calls=calls)]
            for position, call in enumerate(calls):
                if tools.writes(call):
                    result = box.run(call, sessions.locked_user(session))
                else:
                    result = results[position]
                drafts.append(
                    self._draft("tool", tool_call_id=call["id"], content=result)
                )
            transcript.add_messages(session, self.version, drafts)
            self._store_lessons(box)
            self._extend_prompt(box, drafts)

    def _lock_unless_scrubbed(self) -> LockedSession:
        """Locks the session. A reply to a redacted prompt could bring the text back."""
        session = sessions.lock(self.session)
        stored = Context.objects.filter(pk=self.prompt.context.pk).first()
        if stored is None or Prompt.stored(stored).messages != self.prompt.messages:
            raise Conflict(CHANGED)
        return session

    def _draft(self, role: str, **body: Any) -> Message:
        project = self.prompt.context.project
        return draft(project, role, body, origin=Message.Origin.MEMORY_TOOL)

    def _store_lessons(self, box: tools.Toolbox) -> None:
        self.question.refresh_from_db(fields=["lessons"])
        self.question.lessons += [lesson.as_json() for lesson in box.lessons]
        self.question.save(update_fields=["lessons"])

    def _extend_prompt(self, box: tools.Toolbox, messages: list[Message]) -> None:
        context = self.prompt.context
        # A call to "forget" may just have scrubbed the stored items.
        self.prompt.items = list(context.items.all())
        for item in box.read:
            item.context = context
            item.rendered = ""
            self.prompt.add(item)
            item.save()
        context.window += [[message.seq, message.as_sent()] for message in messages]
        context.save(update_fields=["window"])
