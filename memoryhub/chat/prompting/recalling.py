"""The recall step of a turn: reads the history, and all else that could be shown."""

import time
from dataclasses import dataclass, field, replace
from datetime import date

from memoryhub.agents.models import AgentVersion
from memoryhub.chat import drop_in
from memoryhub.chat.prompting import candidates, gathering
from memoryhub.chat.prompting.candidates import Candidates
from memoryhub.chat.prompting.image_budget import without_refused_images
from memoryhub.chat.prompting.prompt import Situation, elapsed_ms
from memoryhub.chat.prompting.quoting import Line
from memoryhub.conversations import history
from memoryhub.conversations.history import History
from memoryhub.conversations.models import ContextItem, Session
from memoryhub.conversations.window import Turn, from_a_question, usable
from memoryhub.core import limits
from memoryhub.core.health import tolerate
from memoryhub.memories.models import Memory
from memoryhub.recall import profile
from memoryhub.recall.memories import MemorySearch
from memoryhub.recall.profile import Profile
from memoryhub.recall.queries.following import query_for
from memoryhub.recall.queries.query import Query, local_today
from memoryhub.text import masking
from memoryhub.text.tokens import content_text

# A superseded fact is ranked only so that the record can say why it was left out.
RANKED = (Memory.Status.ACTIVE, Memory.Status.SUPERSEDED)
# So many results are asked of a long-term store, unless the agent has a limit.
FROM_A_STORE = 20
WITHOUT_RECALL = "This reply was made without recall."


@dataclass
class Material:
    """All that could go into a prompt, before the token budget chooses among it."""

    situation: Situation
    history: History
    # The window's newest message from the user, and the text that was searched for.
    question: Turn | None
    query: str
    # How that text was read, once it has been searched for.
    searched: Query | None = None
    # The agent's instructions: literal text, and an item for each variable.
    template: list[str | ContextItem] = field(default_factory=list)
    corrections: list[ContextItem] = field(default_factory=list)
    # The user's day. None if the agent has memory off.
    today: date | None = None
    always_on: list[Line] = field(default_factory=list)
    profile: Profile = field(default_factory=Profile)
    found: Candidates = field(default_factory=Candidates)
    # At most one item.
    summary: list[ContextItem] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)

    @property
    def is_split(self) -> bool:
        """Whether what changes from turn to turn goes beside the newest question."""
        version = self.situation.version
        return version.memory_position == AgentVersion.MemoryPosition.LAST_MESSAGE

    @property
    def memory_tokens(self) -> int:
        return min(self.situation.version.memory_tokens, self.situation.allowed_tokens)

    @property
    def session_pk(self) -> int:
        session = self.situation.session
        return session.pk if session else candidates.NO_SESSION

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
    material = Material(situation, past, question, _query(situation, question))
    material.timings["history"] = elapsed_ms(started)

    started = time.perf_counter()
    material.template = gathering.instructions(scope, version)
    if situation.session:
        material.corrections = gathering.corrections(
            scope, situation.session, version, past.turns
        )
    if version.memory:
        _gather_memory(material)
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


def _gather_memory(material: Material) -> None:
    scope = material.situation.scope
    version = material.situation.version
    material.today = local_today(scope.user)
    always_on_pks = None
    if version.recall_limit:
        with tolerate("search index", WITHOUT_RECALL):
            query = query_for(material.query, _turns_before(material), material.today)
            enough = 2 * (version.recall_cap or FROM_A_STORE)
            search = MemorySearch(scope, query, enough, statuses=RANKED)
            always_on_pks = search.always_on_pks
            _rank(material, search)
    in_template = {item.ref for item in material.variables}
    material.always_on = gathering.always_on(scope, in_template, always_on_pks)


def _rank(material: Material, search: MemorySearch) -> None:
    """Adds the profile, and the facts and past messages that may follow it."""
    tokens = material.memory_tokens
    in_window = [turn.seq for turn in material.history.turns]
    if material.query.strip():
        material.searched = search.query
    if material.searched and not search.query.is_small_talk:
        # The profile needs no ranking, so it outlasts a failure.
        with tolerate("search index", WITHOUT_RECALL):
            skip = (material.session_pk, in_window)
            version = material.situation.version
            material.found = candidates.ranked(search, version, tokens, skip)
    material.profile = profile.choose(search, tokens, by_query=not material.is_split)
    material.found.citations = candidates.citations(
        material.found.messages, material.session_pk, in_window
    )
