"""The recall step of a turn: reads the history, and all else that could be shown."""

import time
from dataclasses import dataclass, field, replace

from memoryhub.agents.models import AgentVersion
from memoryhub.chat import drop_in, gathering
from memoryhub.chat.image_budget import without_refused_images
from memoryhub.chat.prompt import Situation, elapsed_ms
from memoryhub.conversations import history
from memoryhub.conversations.history import History
from memoryhub.conversations.models import ContextItem, Session
from memoryhub.conversations.window import Turn, from_a_question, usable
from memoryhub.core import limits
from memoryhub.core.health import tolerate
from memoryhub.recall.following import query_for
from memoryhub.recall.query import Query, local_today
from memoryhub.text import masking
from memoryhub.text.tokens import content_text


@dataclass
class Material:
    """All that could go into a prompt, before the token budget chooses among it."""

    history: History
    # The window's newest message from the user, and the text that was searched for.
    question: Turn | None
    query: str
    # How that text was read, once it has been searched for.
    searched: Query | None = None
    # The agent's instructions: literal text, and an item for each variable.
    template: list[str | ContextItem] = field(default_factory=list)
    corrections: list[ContextItem] = field(default_factory=list)
    always_on: list[ContextItem] = field(default_factory=list)
    facts: list[ContextItem] = field(default_factory=list)
    messages: list[ContextItem] = field(default_factory=list)
    # At most one item.
    summary: list[ContextItem] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)

    @property
    def variables(self) -> list[ContextItem]:
        return [piece for piece in self.template if isinstance(piece, ContextItem)]

    @property
    def instructions(self) -> str:
        """The template, filled in with the variables that the agent may read."""
        pieces = []
        for piece in self.template:
            if isinstance(piece, str):
                pieces.append(piece)
            elif not piece.dropped:
                pieces.append(piece.rendered)
        return "".join(pieces)


def recall(situation: Situation) -> Material:
    scope = situation.scope
    version = situation.version

    started = time.perf_counter()
    past = _history(situation)
    if situation.session:
        turns = without_refused_images(situation.session, past.turns)
        past = replace(past, turns=turns)
    question = _newest_question(past.turns)
    material = Material(past, question, _query(situation, question))
    material.timings["history"] = elapsed_ms(started)

    started = time.perf_counter()
    material.template = gathering.instructions(scope, version)
    if situation.session:
        material.corrections = gathering.corrections(
            scope, situation.session, version, past.turns
        )
    if version.memory:
        in_template = {item.ref for item in material.variables}
        material.always_on = gathering.always_on(scope, in_template)
        if version.recall_limit and material.query.strip():
            with tolerate("search index", "This reply was made without recall."):
                _search(situation, material)
    if past.summary:
        material.summary = [gathering.summary_item(past.summary)]
    material.timings["recall"] = elapsed_ms(started)
    return material


def _history(situation: Situation) -> History:
    session = situation.session
    if session is None:
        given = situation.turns
        return History(usable(given), summary="", backend="", offered=given)
    version = situation.version
    if situation.turns:
        past = history.with_summary(session, version, situation.turns, session.backend)
    else:
        past = history.read(session, version)
    # A summary ends where the window begins, so then nothing of the window can go.
    if not version.summarize and _is_cut(past.turns, session, version):
        past = replace(past, turns=from_a_question(past.turns))
    if situation.sent:
        return drop_in.widened(past, session, version, situation.sent)
    return past


def _is_cut(window: list[Turn], session: Session, version: AgentVersion) -> bool:
    """Whether the window is full, and begins later than the history does."""
    spoken = [turn for turn in window if not turn.pinned]
    opening_seq = session.history_start + len(window) - len(spoken)
    return len(spoken) >= version.window and spoken[0].seq > opening_seq


def _newest_question(turns: list[Turn]) -> Turn | None:
    for turn in reversed(turns):
        if turn.role == "user":
            return turn
    return None


def _query(situation: Situation, question: Turn | None) -> str:
    text = ""
    if situation.query is not None:
        mask = masking.by_rules(situation.scope.project.masking_rules)
        text = mask(situation.query)
    elif question:
        text = content_text(question.message["content"])
    return text[: limits.QUERY_BYTES]


def _turns_before(material: Material) -> list[Turn]:
    """What was said before the query. A caller's own query follows the whole window."""
    turns = material.history.turns
    question = material.question
    if question and content_text(question.message["content"]).startswith(
        material.query
    ):
        return turns[: turns.index(question)]
    return turns


def _search(situation: Situation, material: Material) -> None:
    """Adds the facts and past messages that bear on the query, without repeats."""
    scope = situation.scope
    limit = situation.version.recall_limit
    before = _turns_before(material)
    query = query_for(material.query, before, local_today(scope.user))
    material.searched = query
    if query.is_small_talk:
        return
    session_pk = situation.session.pk if situation.session else 0
    in_window = [turn.seq for turn in material.history.turns]
    found = gathering.search(scope, query, limit, skip=(session_pk, in_window))

    present = material.variables + material.always_on + material.corrections
    present_refs = {item.ref for item in present}.union(situation.fresh_refs)
    material.facts = gathering.facts(found.facts, limit, present_refs)

    known = [item.content for item in gathering.kept(present + material.facts)]
    material.messages = gathering.past_messages(found.messages, limit, known)
