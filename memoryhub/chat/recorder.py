"""Stores what a model adds to a turn: its rounds of memory tools, and its reply."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from memoryhub.agents.models import AgentVersion
from memoryhub.chat import tools
from memoryhub.chat.announcing import announce_failure
from memoryhub.chat.prompting.prompt import CHANGED, Prompt
from memoryhub.chat.replies import body_of
from memoryhub.chat.request import ChatRequest
from memoryhub.conversations import item_lists, sessions, transcript
from memoryhub.conversations.incoming import draft
from memoryhub.conversations.models import (
    Context,
    ContextItem,
    ItemList,
    Message,
    Session,
)
from memoryhub.conversations.sessions import LockedSession
from memoryhub.conversations.window import Turn
from memoryhub.conversations.wire import shaping
from memoryhub.core.errors import Conflict, Refusal
from memoryhub.core.querying.prepared import Prepared
from memoryhub.providers.chat.model import Completion
from memoryhub.signals import checking

Call = dict[str, Any]
# These load only what a prompt's messages are made from.
_frame_of = Prepared(
    lambda pk: Context.objects.filter(pk=pk).only(
        "layout", "beside", "window", "in_pieces"
    )
)
_list_of = Prepared(
    lambda pk: ItemList.objects.filter(context=pk).only("packed", "texts")
)


def _run_readers(box: tools.Toolbox, calls: list[Call]) -> dict[str, str]:
    """Searching may wait for a remote embedding model, which no lock should."""
    return {call["id"]: box.run(call) for call in calls if not tools.writes(call)}


@dataclass
class Recorder:
    """Stores each part of one turn, unless its prompt has been scrubbed meanwhile."""

    request: ChatRequest
    session: Session
    version: AgentVersion
    prompt: Prompt
    question: Message

    def store_reply(self, reply: Message, calls: list[Call]) -> None:
        """Stores the reply, and after it the results of its `calls` of memory tools."""
        box = tools.Toolbox(self.session, self.version, self.question)
        found = _run_readers(box, calls)
        with transaction.atomic():
            session = self._lock_unless_scrubbed()
            reply.context = self.prompt.context
            results = self._results(box, session, calls, found)
            self._add(session, [reply, *results])
            if calls:
                self._store_lessons(box)
            fields = ["model", "timings", "warnings", "usage", "left_out"]
            self.prompt.context.save(update_fields=fields)
            self.request.checkpoint(self.session, reply)

    def store_failure(self, code: str, message: str = "") -> None:
        context = self.prompt.context
        stored = Context.objects.filter(pk=context.pk)
        with transaction.atomic():
            stored.update(error=code, usage=context.usage, left_out=context.left_out)
            announce_failure(context, code, self.question)
        if message:
            # A server's message may quote the prompt.
            with suppress(Refusal), transaction.atomic():
                self._lock_unless_scrubbed()
                stored.update(error_message=message)
        checking.follow_failure(self.session, self.question)

    def run_tools(self, answer: Completion) -> None:
        """Runs the calls, and adds them and their results to transcript and prompt."""
        box = tools.Toolbox(self.session, self.version, self.question)
        found = _run_readers(box, answer.tool_calls)
        with transaction.atomic():
            session = self._lock_unless_scrubbed()
            self.request.checkpoint(self.session, None)
            drafts = [
                self._draft("assistant", body_of(answer)),
                *self._results(box, session, answer.tool_calls, found),
            ]
            self._add(session, drafts)
            self._store_lessons(box)
            self._extend_prompt(box, drafts)

    def _add(self, session: LockedSession, drafts: list[Message]) -> None:
        """Adds answers to the question. If an edit has replaced it, so are they."""
        is_overtaken = session.last_seq > self.question.seq
        question = Message.objects.filter(pk=self.question.pk)
        if is_overtaken and question.filter(replaced=True).exists():
            for message in drafts:
                message.replaced = True
        transcript.add_messages(session, self.version, drafts)

    def _results(
        self,
        box: tools.Toolbox,
        session: LockedSession,
        calls: list[Call],
        found: dict[str, str],
    ) -> list[Message]:
        """Runs the calls that write, and drafts a result for every call."""
        results = []
        for call in calls:
            if tools.writes(call):
                result = box.run(call, sessions.locked_user(session))
            else:
                result = found[call["id"]]
            body = {"tool_call_id": call["id"], "content": result}
            results.append(self._draft("tool", body))
        return results

    def _lock_unless_scrubbed(self) -> LockedSession:
        """Locks the session. A reply to a redacted prompt could bring the text back."""
        session = sessions.lock(self.session)
        stored = _frame_of.first(self.prompt.context.pk)
        if (
            stored is None
            or Prompt(stored, self._stored_items()).shaped != self.prompt.shaped
        ):
            raise Conflict(CHANGED)
        return session

    def _stored_items(self) -> list[ContextItem]:
        """The prompt's items as they are recorded now."""
        stored = _list_of.first(self.prompt.context.pk)
        items = stored.items if stored else []
        sent = {item.position: item.content for item in self.prompt.items}
        for item in items:
            # An item loses its span when its original changes.
            if item.span:
                item.content = sent[item.position]
        return items

    def _draft(self, role: str, body: dict[str, Any]) -> Message:
        project = self.prompt.context.project
        return draft(project, role, body, origin=Message.Origin.MEMORY_TOOL)

    def _store_lessons(self, box: tools.Toolbox) -> None:
        self.question.refresh_from_db(fields=["lessons"])
        self.question.lessons += [lesson.as_json() for lesson in box.lessons]
        self.question.save(update_fields=["lessons"])

    def _extend_prompt(self, box: tools.Toolbox, messages: list[Message]) -> None:
        context = self.prompt.context
        # A call to "forget" may just have scrubbed the stored items.
        self.prompt.items = self._stored_items()
        for item in box.read:
            item.rendered = ""
            self.prompt.add(item)
        item_lists.add(context.pk, box.read)
        pieces = shaping.extend(
            [Turn(seq, piece) for seq, piece in context.window],
            [Turn(message.seq, message.as_stored()) for message in messages],
            shaping.Demands.of(context.model),
        )
        context.window = [[piece.seq, piece.message] for piece in pieces]
        context.save(update_fields=["window"])
