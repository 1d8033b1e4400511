"""The last step of a turn: gets the reply, and stores it or why there is none."""

import re
import time
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from memoryhub.accounts.reserved_ids import is_reserved
from memoryhub.agents.model_names import BUILTIN
from memoryhub.chat import replies, responder
from memoryhub.chat.admission import admitted
from memoryhub.chat.announcing import announce_failure
from memoryhub.chat.outcome import Outcome, Relay
from memoryhub.chat.prompting.prompt import Prompt, elapsed_ms
from memoryhub.chat.recorder import Recorder
from memoryhub.chat.request import ChatRequest
from memoryhub.chat.tool_loop import Tool, ToolLoop
from memoryhub.conversations.incoming import draft
from memoryhub.conversations.models import Message
from memoryhub.conversations.usage import Purpose, record_usage
from memoryhub.core import ids
from memoryhub.core.errors import ModelFailure, Refusal
from memoryhub.core.warnings import collected, collecting_between_yields, warn
from memoryhub.learning.learner import UNFINISHED, explain
from memoryhub.pipeline.digest import digest
from memoryhub.providers.chat.model import ChatModel, Completion, Piece, Streaming

NO_ANSWER = "The model called tools without answering, so the built-in responder did."
ONLY_THOUGHT = (
    "The model stopped while it was still thinking, so the reply is empty. It may need "
    "a higher limit on its tokens."
)


def reloaded(messages: list[Message]) -> list[Message]:
    """Those of the messages that still exist, as they are now."""
    found = Message.objects.filter(pk__in=[message.pk for message in messages])
    return list(found.select_related("agent_version").order_by("seq"))


@dataclass
class Answer:
    completion: Completion
    # The text that the caller was streamed, which may be more than the reply's.
    shown: str = ""
    # Its calls of memory tools, if it made them beside calls of the caller's.
    calls_to_run: list[Tool] = field(default_factory=list)

    @property
    def answered_calls(self) -> list[str]:
        return [call["id"] for call in self.calls_to_run]


@dataclass
class Exchange:
    """A turn that has its prompt, and awaits its reply."""

    request: ChatRequest
    session_id: str
    # None is the built-in responder.
    model: ChatModel | None
    prompt: Prompt
    # The user's messages that the turn answers.
    asked: list[Message]
    # None if the agent has memory off.
    recorder: Recorder | None

    @property
    def reply_id(self) -> str:
        """Known early, since some streams open with it.

        It is made from the prompt's, so that it leads to the turn even with no reply.
        """
        return ids.with_prefix("msg", self.prompt.context.public_id)

    def complete(self) -> Outcome:
        """Makes the reply, and waits for all of it."""
        return Relay(self.answer(stream=False)).finish()

    def answer(self, *, stream: bool) -> Generator[Piece, None, Outcome]:
        """Yields the reply as it comes, and returns the outcome.

        Closing the generator is a hang-up: nothing more is run or stored.
        """
        warnings = self.prompt.context.warnings
        return collecting_between_yields(self._answer(stream), into=warnings)

    def _answer(self, stream: bool) -> Generator[Piece, None, Outcome]:
        # 5. Reply, and store the reply.
        started = time.perf_counter()
        with self._recording_failures(), self._recording_usage():
            answer = yield from self._reply(stream)
            self.prompt.context.timings["reply"] = elapsed_ms(started)
            reply = self._draft(answer)
            if self.recorder:
                with self._admitted():
                    self.recorder.store_reply(reply, answer.calls_to_run)

        if self.recorder:
            if self.request.wait:
                digest(self.recorder.session)
            if self._may_have_learned_more():
                self.asked = reloaded(self.asked)
        return Outcome(
            self.session_id,
            reply,
            self.prompt,
            self.asked,
            collected(),
            finish_reason=answer.completion.finish_reason or "stop",
            answered_calls=answer.answered_calls,
            unstored=replies.unstored_part(answer.completion),
            logprobs=answer.completion.logprobs,
        )

    def _reply(self, stream: bool) -> Generator[Piece, None, Answer]:
        if self.model is None:
            return Answer((yield from self._reply_without_model()))
        loop = ToolLoop(self.request, self.model, self.prompt, self.recorder, stream)
        completion = yield from loop.run()
        if completion is None:
            warn(NO_ANSWER)
            completion = yield from loop.show(self._reply_without_model())
        has_thought = completion.thinking or any(completion.reasoning.values())
        has_said = completion.text or completion.tool_calls or completion.refusal
        if has_thought and not has_said:
            warn(ONLY_THOUGHT)
        return Answer(completion, loop.shown, loop.calls_to_run)

    def _reply_without_model(self) -> Streaming:
        self.prompt.context.model = BUILTIN
        lessons = self.asked[-1].lessons if self.asked else []
        with self._admitted(len(self.prompt.context.query)):
            text = responder.respond(self.prompt, explain(lessons))
        # Word by word, as a model would stream it.
        yield from re.findall(r"\S+\s*", text)
        return Completion(text)

    def _draft(self, answer: Answer) -> Message:
        context = self.prompt.context
        body = replies.body_of(answer.completion)
        is_builtin = context.model == BUILTIN
        origin = Message.Origin.BUILTIN if is_builtin else Message.Origin.MODEL
        reply = draft(context.project, "assistant", body, origin=origin)
        reply.public_id = self.reply_id
        # The caller will send it back as they were given it.
        given = replies.for_caller(body, answer.answered_calls)
        if answer.shown and not answer.completion.refusal:
            given["content"] = answer.shown
        if given != body:
            as_given = draft(context.project, "assistant", given)
            reply.fingerprints += f" {as_given.fingerprints}"
        return reply

    def _may_have_learned_more(self) -> bool:
        """Whether a job or a model's tools may have changed the lessons since."""
        if self.model is not None:
            return True
        return any(message.learning in UNFINISHED for message in self.asked)

    def _admitted(self, length: int = 0) -> AbstractContextManager[None]:
        who = (self.prompt.context.project_id, self.request.user_id or self.session_id)
        return admitted(who, length=length)

    @contextmanager
    def _recording_failures(self) -> Iterator[None]:
        """Notes on the recorded prompt why it got no reply."""
        try:
            yield
        except (Refusal, GeneratorExit) as stop:
            code = stop.code if isinstance(stop, Refusal) else "hung_up"
            if self.recorder:
                message = stop.message if isinstance(stop, ModelFailure) else ""
                self.recorder.store_failure(code, message)
            else:
                announce_failure(self.prompt.context, code, question=None)
            raise

    @contextmanager
    def _recording_usage(self) -> Iterator[None]:
        """Tokens are paid for whether or not the turn gets its reply."""
        try:
            yield
        finally:
            context = self.prompt.context
            # With no session to lead to its user, a test would pass for real use.
            is_test = is_reserved(self.request.user_id or "")
            if self.model is not None and (self.recorder or not is_test):
                record_usage(
                    Purpose.CHAT,
                    self.model,
                    context.usage,
                    version=context.agent_version,
                    session=self.recorder.session if self.recorder else None,
                )
