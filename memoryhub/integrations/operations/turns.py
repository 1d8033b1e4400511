"""Runs one chat turn, for `Agent`."""

from collections.abc import Iterator

from memoryhub.accounts.actors import Actor
from memoryhub.agents import versions
from memoryhub.agents.models import AgentVersion
from memoryhub.chat import turn
from memoryhub.chat.outcome import Outcome, further, in_profile, recalled
from memoryhub.chat.request import ChatRequest
from memoryhub.conversations import sessions
from memoryhub.conversations.incoming import parse_message
from memoryhub.conversations.wire.shaping import FILLER
from memoryhub.integrations.operations import parts
from memoryhub.integrations.operations.calls import DEFAULT_USER, acting, as_json
from memoryhub.integrations.operations.messages import system_messages, window_overrides
from memoryhub.integrations.values import AgentRun, AwaitableReply, Input, Json
from memoryhub.memories import indexing
from memoryhub.memories.scopes import memories_for

# The arguments of an `Agent` that are settings of a stored version.
VERSIONED = ("instructions", "remember", "memory_tokens", "memory_position")


def run_agent(run: AgentRun) -> AwaitableReply:
    store = run.store_name
    if run.store is not None:
        store = parts.adopt_store(run.store)
    with acting() as actor, indexing.using_store(store):
        parts.choose_embedding_model(run.embedding_model)
        request = _request(actor, run)
        outcome = turn.begin(actor, request).complete()
        if store:
            parts.fill_store(store, memories_for(actor, request.user_id))
    if run.debug:
        for line in _trace(outcome):
            print(f"[memory] {line}")
    return _reply(outcome)


def _request(actor: Actor, run: AgentRun) -> ChatRequest:
    conversation = run.conversation
    user_id = str(run.user_id or conversation.user_id or DEFAULT_USER)
    session_id = _session_id_for(actor, conversation.session_id, user_id)
    said = [*system_messages(conversation), *_as_messages(run.text)]
    drafts = [parse_message(actor.project, raw, "text") for raw in as_json(said)]
    return ChatRequest(
        drafts=drafts,
        session_id=session_id,
        user_id=user_id,
        agent_name=run.agent_name,
        version_number=_version_for(actor, run).number,
        backend=parts.adopt_backend(conversation.backend),
        model=run.model,
        overrides=window_overrides(conversation) | run.overrides,
        wait=True,
    )


def _as_messages(said: Input) -> list[Json]:
    """A list holds messages, or else the parts of one."""
    if isinstance(said, list):
        has_roles = any(isinstance(one, dict) and "role" in one for one in said)
        if has_roles:
            return said
    return [{"role": "user", "content": said}]


def _session_id_for(actor: Actor, session_id: str, user_id: str) -> str:
    """Gives each further user of one `Agent` a conversation of their own."""
    known = sessions.look_up(actor, session_id)
    if known and known.user and known.user.external_id != user_id:
        return f"{session_id[:150]}-{sessions.user_suffix(user_id)}"
    return session_id


def _version_for(actor: Actor, run: AgentRun) -> AgentVersion:
    """Finds or makes the version that has the run's instructions and other settings.

    For an existing agent it is a draft: a script never changes what customers get.
    """
    given = {name: getattr(run, name) for name in VERSIONED}
    wanted = {name: value for name, value in given.items() if value is not None}
    agent = versions.agents_in(actor.project).filter(name=run.agent_name).first()
    if agent is None:
        return versions.create_agent(actor, name=run.agent_name, **wanted)
    current = versions.current_version(agent)
    published = {name: getattr(current, name) for name in VERSIONED}
    wanted = published | wanted
    if wanted == published:
        return current
    earlier = agent.versions.filter(**wanted).last()
    return earlier or versions.change_agent(actor, agent, publish=False, **wanted)


def _trace(outcome: Outcome) -> Iterator[str]:
    """Describes each memory operation of the turn, for `debug=True`."""
    context = outcome.prompt.context
    if not context.pk:
        yield "off: nothing was stored, recalled or learned"
        return
    yield f"stored the message in session {outcome.session_id}"
    loaded = {seq for seq, _ in context.window} - {FILLER}
    yield f"loaded {len(loaded)} messages of history from the {context.backend} backend"
    for item in outcome.prompt.items:
        if item.dropped:
            line = f"left out ({item.dropped}) {item.kind}"
        elif item.part and not item.is_recalled:
            line = f"added ({item.part}) {item.kind}"
        else:
            line = f"recalled {item.kind}"
        if item.score is not None:
            line += f", score {item.score:.2f}"
        yield f"{line}: {item.content!r}"
    for lesson in outcome.lessons:
        if lesson["memory"]:
            text = lesson["memory"].content
        else:
            text = lesson["text"]
        if lesson["reason"]:
            yield f"passed over {text!r}: {lesson['explanation']}"
        else:
            yield f"{lesson['outcome']}: {text!r}"
    yield "stored the reply"


def _reply(outcome: Outcome) -> AwaitableReply:
    context = outcome.prompt.context
    reply = AwaitableReply(outcome.reply.text)
    reply.session_id = outcome.session_id
    reply.context_id = context.public_id if context.pk else None
    reply.recalled = [item.content for item in recalled(outcome.prompt.items)]
    reply.profile = [item.content for item in in_profile(outcome.prompt.items)]
    reply.further = [item.content for item in further(outcome.prompt.items)]
    reply.learned = [
        lesson["memory"].content
        for lesson in outcome.lessons
        if lesson["outcome"] == "learned" and lesson["memory"]
    ]
    reply.warnings = outcome.warnings
    return reply
