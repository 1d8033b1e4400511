"""One turn of chat.

`begin` takes in what was said, learns from it, recalls, and builds the prompt.
`Exchange.answer` then makes the reply and stores it. They are apart so that a door can
begin its response in between.
"""

import re
import time
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from memoryhub.accounts.actors import Actor
from memoryhub.agents.connections import BUILTIN, choose_model
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import adjusted, running_version
from memoryhub.chat import intake, responder
from memoryhub.chat import prompt as prompts
from memoryhub.chat.admission import admitted
from memoryhub.chat.outcome import Outcome, Relay
from memoryhub.chat.own_model import learned_refs
from memoryhub.chat.prompt import Prompt, Situation, elapsed_ms
from memoryhub.chat.recorder import Recorder
from memoryhub.chat.request import ChatRequest
from memoryhub.chat.tool_loop import ToolLoop
from memoryhub.conversations import passages, sessions
from memoryhub.conversations.incoming import draft
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message, Session
from memoryhub.conversations.window import Turn, trim
from memoryhub.core.errors import Conflict, Refusal
from memoryhub.core.ids import new_id
from memoryhub.core.warnings import collected, collecting_between_yields, warn
from memoryhub.learning.learner import explain, learn
from memoryhub.memories.scopes import Scope
from memoryhub.pipeline.digest import digest
from memoryhub.providers.chat.model import ChatModel, Completion, Streaming

NO_USER = "There is no user_id, so nothing will be remembered beyond this session."
NO_ANSWER = "The model called tools without answering, so the built-in responder did."


def begin(actor: Actor, request: ChatRequest) -> "Exchange":
    """Does everything up to the reply. The user's message is committed on return."""
    session_id = request.session_id or new_id("ses")
    who = (actor.project.pk, request.user_id or session_id)
    length = len(request.drafts[-1].text) if request.drafts else 0
    with admitted(who, length=length):
        return _begin(actor, request, session_id)


def _begin(actor: Actor, request: ChatRequest, session_id: str) -> "Exchange":
    intake.check(actor, request)
    known = sessions.look_up(actor, session_id)
    sessions.check_owner(known, request.user_id)
    agent = sessions.agent_for(actor, known, request.agent_name)
    version = running_version(agent, request.version_number)
    version = adjusted(version, request.overrides)
    model = request.provider or choose_model(
        actor.project.pk, request.model or version.model
    )
    model_name = model.name if model else BUILTIN

    if not version.memory:
        prompt = _prompt_without_memory(actor, request, version, model_name)
        return Exchange(request, session_id, model, prompt, [], recorder=None)

    passages.analyse_early(request.drafts[-1:])
    session, asked = intake.store(actor, request, session_id, known, version, model)

    # Before recall, so that "I've moved" has already retired the old home.
    started = time.perf_counter()
    asked = _learn(session, asked)
    learning_ms = elapsed_ms(started)

    situation = Situation(
        Scope(actor.project, session.user, version.agent),
        version,
        session,
        model=model_name,
        fresh_refs=learned_refs(asked[-1:]),
    )
    prompt = prompts.build_and_record(situation)
    prompt.context.timings["learning"] = learning_ms

    recorder = Recorder(request, session, version, prompt, question=asked[-1])
    return Exchange(request, session_id, model, prompt, asked, recorder)


def _prompt_without_memory(
    actor: Actor, request: ChatRequest, version: AgentVersion, model_name: str
) -> Prompt:
    """Builds a prompt from the request's own messages, and stores nothing."""
    given = [
        Turn(seq, message.as_sent(), pinned=message.role in INSTRUCTION_ROLES)
        for seq, message in enumerate(request.drafts, start=1)
    ]
    situation = Situation(
        Scope(actor.project, None, version.agent),
        version,
        model=model_name,
        turns=trim(given, len(given)),
    )
    return prompts.build(situation)


def _learn(session: Session, asked: list[Message]) -> list[Message]:
    """Learns what needs no model. Returns the messages again, with their lessons."""
    if session.user is None:
        warn(NO_USER)
        return asked
    learn(session, wait_for_model=False)
    reloaded = _reload(asked)
    if not reloaded:
        raise Conflict(intake.NO_QUESTION, field="messages")
    return reloaded


def _reload(messages: list[Message]) -> list[Message]:
    found = Message.objects.filter(pk__in=[message.pk for message in messages])
    return list(found.select_related("agent_version").order_by("seq"))


@dataclass
class Exchange:
    """A turn that has its prompt, and awaits its reply."""

    request: ChatRequest
    session_id: str
    # None is the built-in responder.
    model: ChatModel | None
    prompt: Prompt
    asked: list[Message]
    # None if the agent has memory off.
    recorder: Recorder | None

    def answer(self, *, stream: bool) -> Generator[str, None, Outcome]:
        """Yields the reply's text as it comes, and returns the outcome.

        Closing the generator is a hang-up: nothing more is run or stored.
        """
        warnings = self.prompt.context.warnings
        return collecting_between_yields(self._answer(stream), into=warnings)

    def _answer(self, stream: bool) -> Generator[str, None, Outcome]:
        started = time.perf_counter()
        with self._recording_failures():
            completion = yield from self._reply(stream)
            self.prompt.context.timings["reply"] = elapsed_ms(started)
            reply = self._draft(completion)
            if self.recorder:
                with self._admitted():
                    self.recorder.store_reply(reply)

        if self.recorder:
            if self.request.wait:
                digest(self.recorder.session)
            self.asked = _reload(self.asked)
        return Outcome(
            self.session_id,
            reply,
            self.prompt,
            self.asked,
            collected(),
            finish_reason=completion.finish_reason or "stop",
            usage=completion.usage,
        )

    def complete(self) -> Outcome:
        return Relay(self.answer(stream=False)).finish()

    def _admitted(self, length: int = 0) -> AbstractContextManager[None]:
        who = (self.prompt.context.project_id, self.request.user_id or self.session_id)
        return admitted(who, length=length)

    @contextmanager
    def _recording_failures(self) -> Iterator[None]:
        try:
            yield
        except (Refusal, GeneratorExit) as stop:
            if self.recorder:
                code = stop.code if isinstance(stop, Refusal) else "hung_up"
                self.recorder.store_failure(code)
            raise

    def _reply(self, stream: bool) -> Streaming:
        if self.model is None:
            return (yield from self._reply_without_model())
        loop = ToolLoop(self.request, self.model, self.prompt, self.recorder, stream)
        completion = yield from loop.run()
        if completion is not None:
            return completion
        warn(NO_ANSWER)
        stand_in = yield from self._reply_without_model()
        return Completion(loop.said + stand_in.text)

    def _reply_without_model(self) -> Streaming:
        self.prompt.context.model = BUILTIN
        lessons = self.asked[-1].lessons if self.asked else []
        with self._admitted(len(self.prompt.context.query)):
            text = responder.respond(self.prompt, explain(lessons))
        yield from re.findall(r"\S+\s*", text)
        return Completion(text)

    def _draft(self, completion: Completion) -> Message:
        context = self.prompt.context
        body: dict[str, Any] = {"content": completion.text}
        if completion.tool_calls:
            body["content"] = completion.text or None
            body["tool_calls"] = completion.tool_calls
        is_builtin = context.model == BUILTIN
        origin = Message.Origin.BUILTIN if is_builtin else Message.Origin.MODEL
        return draft(context.project, "assistant", body, origin=origin)
