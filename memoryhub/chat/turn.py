"""One turn of chat. `begin` stores and learns what was said; `Exchange.answer` makes and stores the reply."""

import re
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.agents.connections import BUILTIN, choose_model
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import adjusted, running_version
from memoryhub.chat import prompt as prompts
from memoryhub.chat import resend, responder, tools
from memoryhub.chat.outcome import Outcome, Relay
from memoryhub.chat.own_model import digest, learned_refs
from memoryhub.chat.prompt import Prompt, Situation, elapsed_ms
from memoryhub.conversations import history, sessions, transcript
from memoryhub.conversations.incoming import draft
from memoryhub.conversations.model_choice import choice_of
from memoryhub.conversations.models import INSTRUCTION_ROLES, Context, Message, Session
from memoryhub.conversations.window import Turn, trim
from memoryhub.core.database import release_connection
from memoryhub.core.errors import Conflict, Invalid, ModelFailure
from memoryhub.core.health import warn
from memoryhub.core.ids import new_id
from memoryhub.learning.learner import explain, learn
from memoryhub.memories.scopes import Scope
from memoryhub.providers.chat import ChatModel, Completion
from memoryhub.stores.backends import check_backend_name

MOST_TOOL_ROUNDS = 4
NO_USER = "There is no user_id, so nothing will be remembered beyond this session."
_places = threading.BoundedSemaphore(8)
Replying = Generator[str, None, Completion]


@dataclass
class ChatRequest:
    drafts: list[Message]
    session_id: str | None = None
    user_id: str | None = None
    agent_name: str | None = None
    version_number: int | None = None
    backend: str | None = None
    # In place of the agent's model: another by name, or a ready-made one.
    model: str | None = None
    provider: ChatModel | None = None
    # Settings of the agent's that differ for this turn alone.
    overrides: dict[str, Any] = field(default_factory=dict)
    wait: bool = False
    # Passed to the model as they are: the caller's sampling settings and tools.
    options: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


@transaction.atomic
def _store(
    actor: Actor,
    request: ChatRequest,
    session_id: str,
    known: Session | None,
    version: AgentVersion,
) -> tuple[Session, list[Message]]:
    session = sessions.open_session(
        actor, session_id, known=known, user_id=request.user_id, agent=version.agent
    )
    if request.backend is not None:
        session.chosen_backend = check_backend_name(request.backend)
    history.settle(session, version, request.warnings)
    new, last_known = resend.reconcile(session, request.drafts, request.warnings)
    asked = [message for message in new if message.role == "user"]
    if not asked:
        asked = list(
            session.messages.filter(role="user", replaced=False).order_by("-seq")[:1]
        )
        if not asked or (
            last_known and not session.messages.filter(seq=last_known).exists()
        ):
            raise Conflict(
                "There is no user's message to answer: it may have been deleted.",
                field="messages",
            )
        # A retry may come after the history was cleared, or lost with its process.
        session.history_start = min(session.history_start, asked[0].seq)
    transcript.add_messages(session, version, new, warnings=request.warnings)
    return session, asked


@contextmanager
def _a_place() -> Iterator[None]:
    """In a rush, turns queue here without a database connection, which leaves some for everyone else."""
    if not _places.acquire(blocking=False):
        release_connection()
        _places.acquire()
    try:
        yield
    finally:
        _places.release()


def _reload(messages: list[Message]) -> list[Message]:
    found = Message.objects.filter(
        pk__in=[message.pk for message in messages]
    ).select_related("agent_version")
    return list(found.order_by("seq"))


def begin(actor: Actor, request: ChatRequest) -> "Exchange":
    """Whatever happens to the reply, the user's message is committed when this returns."""
    with _a_place():
        return _begin(actor, request)


def _begin(actor: Actor, request: ChatRequest) -> "Exchange":
    if not actor.may_for_someone(Permission.WRITE):
        raise actor.refusal(Permission.WRITE)
    spoken = [
        message for message in request.drafts if message.role not in INSTRUCTION_ROLES
    ]
    if not spoken or spoken[-1].role == "assistant":
        raise Invalid(
            "The last message must be the user's, or a tool's result.", field="messages"
        )
    if spoken[-1].role == "user" and not (
        spoken[-1].body.get("content") and str(spoken[-1].body["content"]).strip()
    ):
        raise Invalid("The message is empty.", field="message")
    session_id = request.session_id or new_id("ses")
    known = sessions.look_up(actor, session_id)
    sessions.check_owner(known, request.user_id)
    version = running_version(
        sessions.agent_for(actor, known, request.agent_name), request.version_number
    )
    version = adjusted(version, request.overrides)
    model = request.provider or choose_model(
        actor.project.pk, request.model or version.model
    )
    situation = Situation(
        Scope(actor.project, None, version.agent), version, warnings=request.warnings
    )
    situation.model = model.name if model else BUILTIN
    if not version.memory:
        given = [
            Turn(seq, m.as_sent(), m.role in INSTRUCTION_ROLES)
            for seq, m in enumerate(request.drafts, 1)
        ]
        situation.turns = trim(given, len(given))
        return Exchange(
            request, session_id, None, version, model, prompts.build(situation), []
        )

    if request.model or request.provider or version != version.agent.published:
        for message in request.drafts:
            message.chosen_model = choice_of(model)
    session, asked = _store(actor, request, session_id, known, version)
    started = time.perf_counter()
    if session.user is None:
        warn(request.warnings, NO_USER)
    else:
        # Before recall, so that "I've moved" has retired the old home by the time the prompt is built.
        learn(session, wait_for_model=False, warnings=request.warnings)
        asked = _reload(asked)
    learning_ms = elapsed_ms(started)
    situation.scope, situation.session = (
        Scope(actor.project, session.user, version.agent),
        session,
    )
    situation.fresh_refs = learned_refs(asked[-1:])
    prompt = prompts.build_and_record(situation)
    prompt.context.timings["learning"] = learning_ms
    return Exchange(request, session_id, session, version, model, prompt, asked)


@dataclass
class Exchange:
    request: ChatRequest
    session_id: str
    session: Session | None
    version: AgentVersion
    model: ChatModel | None
    prompt: Prompt
    asked: list[Message]

    def answer(self, *, stream: bool) -> Generator[str, None, Outcome]:
        """Yields the reply's text as it comes. Closing the generator is a hang-up: no reply is stored."""
        context, started = self.prompt.context, time.perf_counter()
        try:
            completion = yield from (
                self._ask_model(self.model, stream) if self.model else self._respond()
            )
        except (ModelFailure, GeneratorExit) as stop:
            Context.objects.filter(pk=context.pk or 0).update(
                error=getattr(stop, "code", "hung_up")
            )
            raise
        context.timings["reply"] = elapsed_ms(started)
        origin = (
            Message.Origin.BUILTIN if context.model == BUILTIN else Message.Origin.MODEL
        )
        reply = self._draft_reply(completion, origin)
        if self.session:
            reply.context = context
            with _a_place(), transaction.atomic():
                self._lock_unless_scrubbed(self.session)
                transcript.add_messages(
                    self.session, self.version, [reply], warnings=self.request.warnings
                )
                context.save(update_fields=["model", "timings", "warnings"])
            if self.request.wait:
                digest(self.session, self.request.warnings)
            self.asked = _reload(self.asked)
        ending = (completion.finish_reason or "stop", completion.usage)
        return Outcome(
            self.session_id,
            reply,
            self.prompt,
            self.asked,
            self.request.warnings,
            *ending,
        )

    def complete(self) -> Outcome:
        return Relay(self.answer(stream=False)).finish()

    def _draft_reply(self, completion: Completion, origin: str) -> Message:
        body: dict[str, Any] = {"content": completion.text}
        if completion.tool_calls:
            body = {
                "content": completion.text or None,
                "tool_calls": completion.tool_calls,
            }
        return draft(self.prompt.context.project, "assistant", body, origin=origin)

    def _lock_unless_scrubbed(self, session: Session) -> None:
        """A reply to a prompt that has since been redacted could bring the text back."""
        sessions.lock(session)
        stored = Context.objects.filter(pk=self.prompt.context.pk).first()
        if stored is None or Prompt.stored(stored).messages != self.prompt.messages:
            raise Conflict(prompts.CHANGED)

    def _respond(self) -> Replying:
        self.prompt.context.model = BUILTIN
        text = responder.respond(
            self.prompt,
            explain([one for said in self.asked[-1:] for one in said.lessons]),
        )
        yield from re.findall(r"\S+\s*", text)
        return Completion(text)

    def _call(
        self, model: ChatModel, stream: bool, extra_tools: list[dict[str, Any]]
    ) -> Replying:
        options = dict(self.request.options)
        if self.version.temperature is not None:
            options.setdefault("temperature", self.version.temperature)
        if extra_tools:
            options["tools"] = [*options.get("tools", []), *extra_tools]
        if stream:
            return (yield from model.stream(self.prompt.messages, **options))
        return model.complete(self.prompt.messages, **options)

    def _ask_model(self, model: ChatModel, stream: bool) -> Replying:
        theirs = {
            tool.get("function", {}).get("name")
            for tool in self.request.options.get("tools", [])
        }
        # A caller who forces a tool means one of their own.
        is_free = (
            self.request.options.get("tool_choice", "auto") == "auto"
            and model.is_capable
        )
        may_use_tools = (
            self.session
            and self.session.user
            and self.version.tools
            and self.asked
            and is_free
        )
        ours = [
            tool
            for tool in tools.definitions()
            if may_use_tools and tool["function"]["name"] not in theirs
        ]
        said = ""
        for round_number in range(MOST_TOOL_ROUNDS + 1):
            try:
                completion = yield from self._call(
                    model, stream, ours if round_number < MOST_TOOL_ROUNDS else []
                )
            except ModelFailure as failure:
                if not (
                    ours
                    and re.search("tool|function", failure.message, re.I)
                    and "answered" in failure.message
                ):
                    raise
                ours = []
                warn(
                    self.request.warnings,
                    "This model's server refused tools, so the reply was made without.",
                )
                completion = yield from self._call(model, stream, ours)
            said += completion.text
            for_caller = [
                call
                for call in completion.tool_calls
                if call["function"]["name"] in theirs
            ]
            if for_caller or not completion.tool_calls:
                return Completion(
                    said, for_caller, completion.finish_reason, completion.usage
                )
            if not ours or round_number == MOST_TOOL_ROUNDS:
                break
            self._use_tools(completion)
        warn(
            self.request.warnings,
            "The model called tools without answering, so the built-in responder did.",
        )
        return Completion(said + (yield from self._respond()).text)

    def _use_tools(self, completion: Completion) -> None:
        assert self.session is not None
        question, context = self.asked[-1], self.prompt.context
        box = tools.Toolbox(self.session, self.version, question, self.request.warnings)
        calls = completion.tool_calls[:20]
        # Searching may wait for a remote embedding model, which no lock should.
        results = [
            None if call["function"]["name"] in tools.WRITING else box.run(call)
            for call in calls
        ]
        with transaction.atomic():
            self._lock_unless_scrubbed(self.session)
            drafts = [
                self._draft_reply(Completion("", calls), Message.Origin.MEMORY_TOOL)
            ]
            for call, result in zip(calls, results, strict=True):
                body = {"tool_call_id": call["id"], "content": result or box.run(call)}
                drafts.append(
                    draft(
                        context.project, "tool", body, origin=Message.Origin.MEMORY_TOOL
                    )
                )
            transcript.add_messages(
                self.session, self.version, drafts, warnings=self.request.warnings
            )
            question.refresh_from_db(fields=["lessons"])
            question.lessons += [lesson.as_json() for lesson in box.lessons]
            question.save(update_fields=["lessons"])
            # "Forget" has just scrubbed the stored items.
            self.prompt.items = list(context.items.all())
            for item in box.read:
                item.context, item.rendered = context, ""
                self.prompt.add(item).save()
            context.window += [[message.seq, message.as_sent()] for message in drafts]
            context.save(update_fields=["window"])
