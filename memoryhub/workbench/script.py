"""A user's turns, from a transcript or written down, played against an agent."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from memoryhub.accounts.actors import Actor
from memoryhub.accounts.models import EndUser
from memoryhub.agents.models import AgentVersion
from memoryhub.chat import turn
from memoryhub.chat.outcome import Outcome, recalled
from memoryhub.chat.prompting.prompt import Prompt, elapsed_ms
from memoryhub.conversations.incoming import draft
from memoryhub.conversations.models import ContextItem, Message
from memoryhub.core.errors import ModelFailure
from memoryhub.core.ids import new_id
from memoryhub.core.warnings import collecting
from memoryhub.memories.models import Memory
from memoryhub.text.images import images_in

MOST_STEPS = 50
MOST_TOOL_ROUNDS = 8
EXPECTATIONS = ("must_recall", "must_not_recall", "must_know", "reply_contains")
NOT_RECORDED = '{"error": "No result was recorded for this call."}'


@dataclass
class Step:
    """One thing that the user says, and what is expected to follow."""

    say: str
    new_session: bool = False
    must_recall: list[str] = field(default_factory=list)
    must_not_recall: list[str] = field(default_factory=list)
    reply_contains: list[str] = field(default_factory=list)
    # A memory in the prompt holds each of these, whether recalled or in the profile.
    must_know: list[str] = field(default_factory=list)
    # The application's own tool calls in this turn: {"name", "arguments", "result"}.
    tools: list[dict[str, str]] = field(default_factory=list)

    @property
    def has_expectation(self) -> bool:
        return any(getattr(self, name) for name in EXPECTATIONS)

    @property
    def content(self) -> Any:
        return self.say


@dataclass(kw_only=True)
class StepWithImages(Step):
    """A step that is played as its message was sent. A scenario can't store one."""

    message: Message

    @property
    def content(self) -> Any:
        return self.message.as_sent()["content"]


@dataclass(frozen=True)
class Setup:
    """The version that answers, and the settings that are changed for this run."""

    version: AgentVersion
    model: str = ""
    backend: str = ""
    memory: bool = True


@dataclass
class Played:
    """What came of one step."""

    reply: str = ""
    error: str = ""
    model: str = ""
    backend: str = ""
    recalled: list[str] = field(default_factory=list)
    # Every memory in the prompt.
    known: list[str] = field(default_factory=list)
    tokens: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    replayed_tools: list[str] = field(default_factory=list)
    milliseconds: float = 0


def steps_in(messages: Iterable[Message], *, with_images: bool = False) -> list[Step]:
    """The user's turns, each with the application's tool calls that followed it."""
    steps: list[Step] = []
    open_calls: dict[str, dict[str, str]] = {}
    session_pk = None
    for message in messages:
        if message.replaced or message.origin == Message.Origin.MEMORY_TOOL:
            continue
        has_images = with_images and any(images_in(message.body.get("content")))
        if message.role == "user" and (message.text.strip() or has_images):
            is_new_session = session_pk not in (None, message.session_id)
            step = Step(message.text, is_new_session)
            if has_images:
                step = StepWithImages(message.text, is_new_session, message=message)
            steps.append(step)
            session_pk = message.session_id
        if steps:
            _record_tools(message, steps[-1], open_calls)
    return steps[:MOST_STEPS]


def _record_tools(
    message: Message, step: Step, open_calls: dict[str, dict[str, str]]
) -> None:
    """Adds the message's tool calls to the step, or its result to an open call."""
    for call in message.tool_calls:
        function = call.get("function")
        if isinstance(function, dict):
            recorded = {
                "name": str(function.get("name", "")),
                "arguments": str(function.get("arguments", "")),
            }
            call_id = str(call.get("id"))
            if call_id not in open_calls:
                open_calls[call_id] = recorded
            step.tools.append(open_calls[call_id])
    if message.role == "tool":
        call_id = str(message.body.get("tool_call_id"))
        answered = open_calls.pop(call_id, None)
        if answered:
            answered["result"] = message.text


def _recorded_result(step: Step, call: dict[str, Any]) -> str:
    """The result of the same call, or else of another call to the same tool."""
    function = call["function"]
    named = [tool for tool in step.tools if tool["name"] == function["name"]]
    same = [tool for tool in named if tool["arguments"] == function["arguments"]]
    best_first = same + named
    if not best_first:
        return NOT_RECORDED
    return best_first[0].get("result", NOT_RECORDED)


def _recorded_tools(step: Step) -> list[dict[str, Any]]:
    """Declares the tools that the step called. They take any arguments."""
    parameters = {"type": "object", "properties": {}, "additionalProperties": True}
    names = dict.fromkeys(tool["name"] for tool in step.tools)
    return [
        {"type": "function", "function": {"name": name, "parameters": parameters}}
        for name in names
    ]


def known_in(prompt: Prompt) -> list[str]:
    """The memories in a prompt that was just built. A message may stand in for one."""
    shown = [item for item in prompt.items if not item.dropped]
    quoted = [item.ref for item in shown if item.kind == ContextItem.Kind.MESSAGE]
    stated = Memory.objects.filter(
        sources__message__public_id__in=quoted, status=Memory.Status.ACTIVE
    )
    known = [item.content for item in shown if item.version]
    return known + [memory.statement for memory in stated.defer("vector")]


def _ask(
    actor: Actor,
    user: EndUser,
    session_id: str,
    setup: Setup,
    step: Step,
    drafts: list[Message],
) -> Outcome:
    overrides = {}
    if not setup.memory:
        overrides["memory"] = False
    options = {}
    if step.tools:
        options["tools"] = _recorded_tools(step)
    request = turn.ChatRequest(
        drafts,
        session_id,
        user.external_id,
        setup.version.agent.name,
        setup.version.number,
        backend=setup.backend,
        model=setup.model,
        overrides=overrides,
        wait=True,
        options=options,
    )
    with collecting():
        return turn.begin(actor, request).complete()


def _play_step(
    actor: Actor, user: EndUser, session_id: str, setup: Setup, step: Step
) -> Played:
    """Says the step's words, and answers each tool call with a recorded result."""
    started = time.perf_counter()
    replayed_tools: list[str] = []
    drafts = [draft(actor.project, "user", {"content": step.content})]
    for _ in range(MOST_TOOL_ROUNDS):
        try:
            outcome = _ask(actor, user, session_id, setup, step, drafts)
        except ModelFailure as failure:
            return Played(error=failure.message, replayed_tools=replayed_tools)
        if not outcome.reply.tool_calls:
            break
        if outcome.reply.pk:
            drafts = []
        else:
            # An agent without memory has stored nothing, so the turn is sent again.
            drafts = [*drafts, outcome.reply]
        for call in outcome.reply.tool_calls:
            replayed_tools.append(call["function"]["name"])
            body = {"tool_call_id": call["id"], "content": _recorded_result(step, call)}
            drafts.append(draft(actor.project, "tool", body))

    context = outcome.prompt.context
    return Played(
        reply=outcome.reply.text,
        model=context.model,
        backend=context.backend,
        recalled=[item.content for item in recalled(outcome.prompt.items)],
        known=known_in(outcome.prompt),
        tokens=context.tokens,
        warnings=outcome.warnings,
        replayed_tools=replayed_tools,
        milliseconds=elapsed_ms(started),
    )


def play(
    actor: Actor,
    user: EndUser,
    setup: Setup,
    steps: Iterable[Step],
    session_id: str = "",
) -> list[Played]:
    """Plays the steps as this user, in `session_id` or else in a new session."""
    results = []
    for step in steps:
        if step.new_session or not session_id:
            session_id = new_id("ses")
        results.append(_play_step(actor, user, session_id, setup, step))
    return results
