"""One turn of chat, in five steps: take in, learn, recall, prompt and reply.

`begin` does the first four, and `Exchange.answer` the last. They are apart so that a
door can start its response in between.

A turn holds the user's lock in short transactions only: to store the question, to merge
facts, to record the prompt and to store the reply. Each reads its rows again, since an
erasure, a redaction or another process may have come in between.
"""

import time

from memoryhub.accounts.actors import Actor
from memoryhub.agents.connections import choose_model
from memoryhub.agents.model_names import BUILTIN
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import adjusted, running_version
from memoryhub.chat import drop_in, intake
from memoryhub.chat.admission import admitted
from memoryhub.chat.exchange import Exchange, reloaded
from memoryhub.chat.prompting import building
from memoryhub.chat.prompting.gathering import learned_refs
from memoryhub.chat.prompting.prompt import Prompt, Situation, elapsed_ms
from memoryhub.chat.recorder import Recorder
from memoryhub.chat.request import ChatRequest
from memoryhub.conversations import model_choice, passages, sessions
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message
from memoryhub.conversations.window import Turn
from memoryhub.core.errors import Conflict
from memoryhub.core.ids import new_id
from memoryhub.core.warnings import warn
from memoryhub.learning.learner import learn
from memoryhub.memories.scopes import Scope

NO_USER = "There is no user_id, so nothing will be remembered beyond this session."


def begin(actor: Actor, request: ChatRequest) -> Exchange:
    """Does everything up to the reply. The user's message is committed on return."""
    session_id = request.session_id or new_id("ses")
    who = (actor.project.pk, request.user_id or session_id)
    length = len(request.drafts[-1].text) if request.drafts else 0
    with admitted(who, length=length):
        return _begin(actor, request, session_id)


def _begin(actor: Actor, request: ChatRequest, session_id: str) -> Exchange:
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
        sent=taken.sent if request.is_drop_in else None,
        awaits_reply=_awaits_reply(request),
        tools=request.tool_names,
        fresh_refs=learned_refs(asked[-1]),
    )
    prompt = building.build_and_record(situation)
    prompt.context.timings["learning"] = learning_ms

    recorder = Recorder(request, session, version, prompt, question=asked[-1])
    return Exchange(request, session.external_id, model, prompt, asked, recorder)


def _awaits_reply(request: ChatRequest) -> bool:
    """False if the caller ends with the assistant's words, for the model to go on."""
    return not request.drafts or request.drafts[-1].role != "assistant"


def _prompt_without_memory(
    actor: Actor, request: ChatRequest, version: AgentVersion, model_name: str
) -> Prompt:
    """Builds a prompt from the request's own messages, and stores nothing."""
    given = [
        Turn(
            seq,
            message.as_sent(),
            pinned=message.role in INSTRUCTION_ROLES,
            is_sent=request.is_drop_in,
        )
        for seq, message in enumerate(request.drafts, start=1)
    ]
    situation = Situation(
        Scope(actor.project, None, version.agent),
        version,
        model=model_name,
        turns=drop_in.within_limits(given, version),
        awaits_reply=_awaits_reply(request),
        tools=request.tool_names,
    )
    return building.build(situation)


def _learn(taken: intake.Taken) -> list[Message]:
    """Learns what needs no model. Returns the questions again, with their lessons."""
    if taken.session.user is None:
        warn(NO_USER)
        return taken.asked
    learn(taken.session, wait_for_model=False)
    asked = reloaded(taken.asked)
    if not asked:
        raise Conflict(intake.NO_QUESTION, field="messages")
    return asked
