"""A user's turns, taken from a transcript or written down, and played against an agent."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from memoryhub.accounts.actors import Actor
from memoryhub.accounts.models import EndUser
from memoryhub.agents.models import AgentVersion
from memoryhub.chat import turn
from memoryhub.chat.outcome import Outcome, recalled
from memoryhub.chat.prompt import elapsed_ms
from memoryhub.conversations.incoming import draft
from memoryhub.conversations.models import Message
from memoryhub.core.errors import ModelFailure
from memoryhub.core.ids import new_id

MOST_STEPS = 50
MOST_TOOL_ROUNDS = 8
NOT_RECORDED = '{"error": "No result was recorded for this call."}'


@dataclass
class Step:
    say: str
    new_session: bool = False
    must_recall: list[str] = field(default_factory=list)
    must_not_recall: list[str] = field(default_factory=list)
    reply_contains: list[str] = field(default_factory=list)
    # The application's own tool calls in this turn: {"name", "arguments", "result"}.
    tools: list[dict[str, str]] = field(default_factory=list)


@dataclass(frozen=True)
class Setup:
    version: AgentVersion
    model: str = ""
    backend: str = ""
    memory: bool = True


@dataclass
class Played:
    reply: str = ""
    error: str = ""
    model: str = ""
    backend: str = ""
    recalled: list[str] = field(default_factory=list)
    tokens: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    replayed_tools: list[str] = field(default_factory=list)
    milliseconds: float = 0


def steps_in(messages: Iterable[Message]) -> list[Step]:
    steps: list[Step] = []
    open_calls: dict[Any, dict[str, str]] = {}
    session_pk = None
    for message in messages:
        if message.replaced or message.origin == Message.Origin.MEMORY_TOOL:
            continue
        if message.role == "user" and message.text.strip():
            steps.append(
                Step(
                    message.text,
                    new_session=session_pk not in (None, message.session_id),
                )
            )
            session_pk = message.session_id
        for call in message.tool_calls if steps else []:
            if isinstance(function := call.get("function"), dict):
                recorded = {
                    name: str(function.get(name, "")) for name in ("name", "arguments")
                }
                steps[-1].tools.append(
                    open_calls.setdefault(str(call.get("id")), recorded)
                )
        if message.role == "tool" and (
            answered := open_calls.pop(str(message.body.get("tool_call_id")), None)
        ):
            answered["result"] = message.text
    return steps[:MOST_STEPS]


def _recorded_result(step: Step, call: dict[str, Any]) -> str:
    named = [tool for tool in step.tools if tool["name"] == call["function"]["name"]]
    best = max(
        named,
        key=lambda tool: tool["arguments"] == call["function"]["arguments"],
        default={},
    )
    return best.get("result", NOT_RECORDED)


def _ask(
    actor: Actor,
    user: EndUser,
    session_id: str,
    setup: Setup,
    step: Step,
    drafts: list[Message],
) -> Outcome:
    parameters = {"type": "object", "properties": {}, "additionalProperties": True}
    names = dict.fromkeys(tool["name"] for tool in step.tools)
    tools = [
        {"type": "function", "function": {"name": name, "parameters": parameters}}
        for name in names
    ]
    request = turn.ChatRequest(
        drafts,
        session_id,
        user.external_id,
        setup.version.agent.name,
        setup.version.number,
        backend=setup.backend,
        model=setup.model,
        overrides={} if setup.memory else {"memory": False},
        wait=True,
        options={"tools": tools} if tools else {},
    )
    return turn.begin(actor, request).complete()


def _play_step(
    actor: Actor, user: EndUser, session_id: str, setup: Setup, step: Step
) -> Played:
    played, started = Played(), time.perf_counter()
    drafts = [draft(actor.project, "user", {"content": step.say})]
    try:
        for _ in range(MOST_TOOL_ROUNDS):
            outcome = _ask(actor, user, session_id, setup, step, drafts)
            if not (calls := outcome.reply.tool_calls):
                break
            played.replayed_tools += [call["function"]["name"] for call in calls]
            results = [
                {"tool_call_id": call["id"], "content": _recorded_result(step, call)}
                for call in calls
            ]
            # An agent without memory has kept nothing of the turn so far.
            drafts = [] if outcome.reply.pk else [*drafts, outcome.reply]
            drafts += [draft(actor.project, "tool", result) for result in results]
    except ModelFailure as failure:
        played.error = failure.message
        return played
    context = outcome.prompt.context
    played.reply, played.warnings, played.milliseconds = (
        outcome.reply.text,
        outcome.warnings,
        elapsed_ms(started),
    )
    played.model, played.backend, played.tokens = (
        context.model,
        context.backend,
        context.tokens,
    )
    played.recalled = [item.content for item in recalled(outcome.prompt.items)]
    return played


def play(
    actor: Actor,
    user: EndUser,
    setup: Setup,
    steps: Iterable[Step],
    session_id: str = "",
) -> list[Played]:
    results = []
    for step in steps:
        session_id = new_id("ses") if step.new_session or not session_id else session_id
        results.append(_play_step(actor, user, session_id, setup, step))
    return results
