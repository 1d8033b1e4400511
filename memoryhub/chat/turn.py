"""One turn of chat, in five steps: take in, learn, recall, prompt and reply.

`begin` does the first four, and `Exchange.answer` the last. They are apart so that a
door can start its response in between.

A turn holds the user's lock in short transactions only: to store the question, to merge
facts, to record the prompt and to store the reply. Each reads its rows again, since an
erasure, a redaction or another process may have come in between.
"""

import re
import time
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from memoryhub.accounts.actors import Actor
from memoryhub.agents.connections import choose_model
from memoryhub.agents.model_names import BUILTIN
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import adjusted, running_version
from memoryhub.chat import building, intake, responder
from memoryhub.chat.admission import admitted
from memoryhub.chat.gathering import learned_refs
from memoryhub.chat.outcome import Outcome, Relay
from memoryhub.chat.prompt import Prompt, Situation, elapsed_ms
from memoryhub.chat.recorder import Recorder
from memoryhub.chat.request import ChatRequest
from memoryhub.chat.tool_loop import ToolLoop
from memoryhub.conversations import model_choice, passages, sessions
from memoryhub.conversations.incoming import draft
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message
from memoryhub.conversations.window import Turn, trim
from memoryhub.core.errors import Conflict, Refusal
from memoryhub.core.ids import new_id
from memoryhub.core.warnings import collected, collecting_between_yields, warn
from memoryhub.learning.learner import UNFINISHED, explain, learn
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
    # Find out who is talking to whom.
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
        return Exchange(request, session_id, model, prompt, asked=[], recorder=None)

    # 1. Take in what was said.
    passages.analyse_early(request.drafts[-1:])
    taken = intake.store(actor, request, session_id, known, version, model)
    session = taken.session

    # 2. Learn from it first, so that "I've moved" has retired the old home by recall.
    started = time.perf_counter()
    agents_own = {} if request.names_a_model else {version.pk: model}
    with model_choice.reusing(agents_own):
        asked = _learn(taken)
    learning_ms = elapsed_ms(started)

    # 3. Recall, and 4. build and record the prompt.
    situation = Situation(
        Scope(actor.project, session.user, version.agent),
        version,
        session,
        model=model_name,
        turns=taken.window_if_current(),
        fresh_refs=learned_refs(asked[-1]),
    )
    prompt = building.build_and_record(situation)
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
    return building.build(situation)


def _learn(taken: intake.Taken) -> list[Message]:
    """Learns what needs no model. Returns the questions again, with their lessons."""
    if taken.session.user is None:
        warn(NO_USER)
        return taken.asked
    learn(taken.session, wait_for_model=False)
    asked = _reload(taken.asked)
    if not asked:
        raise Conflict(intake.NO_QUESTION, field="messages")
    return asked


def _reload(messages: list[Message]) -> list[Message]:
    """Those of the messages that still exist, as they are now."""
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
    # The user's messages that the turn answers.
    asked: list[Message]
    # None if the agent has memory off.
    recorder: Recorder | None

    def complete(self) -> Outcome:
        """Makes the reply, and waits for all of it."""
        return Relay(self.answer(stream=False)).finish()

    def answer(self, *, stream: bool) -> Generator[str, None, Outcome]:
        """Yields the reply's text as it comes, and returns the outcome.

        Closing the generator is a hang-up: nothing more is run or stored.
        """
        warnings = self.prompt.context.warnings
        return collecting_between_yields(self._answer(stream), into=warnings)

    def _answer(self, stream: bool) -> Generator[str, None, Outcome]:
        # 5. Reply, and store the reply.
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
            if self._may_have_learned_more():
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
        # Word by word, as a model would stream it.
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
            if self.recorder:
                code = stop.code if isinstance(stop, Refusal) else "hung_up"
                self.recorder.store_failure(code)
            raise
