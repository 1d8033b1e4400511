"""Gathers what a user had said before a reply, and what was remembered of it then."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from django.db.models import Prefetch, Q

from memoryhub.accounts.models import EndUser
from memoryhub.chat.prompting.gathering import only_asks
from memoryhub.conversations.models import Message
from memoryhub.memories.models import Memory, Retraction, Revision, Source
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.recall.filters import microseconds
from memoryhub.recall.queries.query import Query
from memoryhub.recall.ranking import Ranking
from memoryhub.recall.user_index import index_for
from memoryhub.text.terms import content_terms, encode_terms
from memoryhub.workbench.forgot.clues import Clue, Clues, Origin
from memoryhub.workbench.forgot.complaints import Complaint, sentences_of

Status = Memory.Status
MEMORIES_FOR_A_CLUE = 8
MESSAGES_FOR_A_CLUE = 12
# The conversation's own latest messages are always read.
LATEST_MESSAGES = 12
# Of a long message, so many sentences are kept: those richest in the clues' words.
MOST_SENTENCES = 5
LONGEST_MESSAGE = 40_000
# With no more terms than this, a message means little without the question before it.
LONGEST_ANSWER = 5
MOST_NAMESAKES = 3


@dataclass(frozen=True)
class Saying:
    """A sentence of the user's, or the clause of one."""

    message: Message
    sentence: str
    # The agent's question that it answers, if it is short.
    asked: str = ""

    @property
    def text(self) -> str:
        return f"{self.asked} {self.sentence}".strip()


@dataclass
class Statement:
    """Something that was said, or remembered, or both."""

    # Names it in an address, without its words.
    key: str
    saying: Saying | None = None
    memory: Memory | None = None
    # The memory as it stood at the reply. None if it was learned only afterwards.
    then: Revision | None = None
    # The memory that was learned from it, if staff had given that another text by then.
    corrected: Memory | None = None
    # The other times that they said it.
    repeats: tuple[Saying, ...] = ()
    # The sentence says this and nothing else, so its words may stand for the memory's.
    is_whole_sentence: bool = False

    @property
    def text(self) -> str:
        if self.memory is None:
            assert self.saying is not None
            return self.saying.text
        content = self.then.content if self.then else self.memory.content
        return f"{self.memory.name}: {content}" if self.memory.name else content

    @property
    def sayings(self) -> list[Saying]:
        return [self.saying, *self.repeats] if self.saying else []

    @property
    def wordings(self) -> list[str]:
        if self.saying and self.is_whole_sentence:
            return list(dict.fromkeys([self.text, self.saying.text]))
        return [self.text]

    @property
    def user(self) -> EndUser | None:
        if self.saying:
            return self.saying.message.session.user
        assert self.memory is not None
        return self.memory.user


def namesakes(user: EndUser) -> list[EndUser]:
    """Other users who may be the same person, by their address, name or id."""
    alike = Q(external_id__iexact=user.external_id) | Q(email__iexact=user.external_id)
    if user.email:
        alike |= Q(email__iexact=user.email) | Q(external_id__iexact=user.email)
    if user.name:
        alike |= Q(name__iexact=user.name)
    others = EndUser.objects.filter(
        alike, project=user.project_id, is_test=user.is_test, erasing=False
    )
    return list(others.exclude(pk=user.pk).order_by("-pk")[:MOST_NAMESAKES])


def _nearest_memories(user: EndUser, clues: list[Clue]) -> set[int]:
    """Of any status and any agent, which no search of an agent's would return."""
    theirs = user.memories.exclude(origin=Memory.Origin.DEFAULT).order_by("-pk")
    rows = list(theirs.values_list("pk", "terms", "embedding_model", "vector"))
    if not rows:
        return set()
    places = [place for place, row in enumerate(rows) if row[2] == embedder().label]
    places = [place for place in places if rows[place][3] is not None]
    vectors = np.array([rows[place][3] for place in places])
    nearest: set[int] = set()
    for clue in clues:
        codes = encode_terms(clue.terms).split()
        scores = np.array([sum(code in row[1] for code in codes) for row in rows])
        scores = scores / (2 * len(codes))
        if places and (own := embedder().embed([clue.text])):
            scores[places] += vectors @ own[0]
        best = np.argsort(-scores, kind="stable")[:MEMORIES_FOR_A_CLUE]
        nearest.update(rows[place][0] for place in best)
    return nearest


def _nearest_messages(
    user: EndUser, complaint: Complaint, clues: list[Clue]
) -> set[int]:
    """Also those that are withheld from agents, or private to one."""
    index = index_for(user)
    if len(index) == 0:
        return set()
    messages = index.messages
    allowed = messages["said_at"] <= microseconds(complaint.said_at)
    if not allowed.any():
        return set()
    nearest: set[int] = set()
    for clue in clues:
        totals = Ranking(index, Query(clue.text), allowed).total
        best = np.argsort(np.where(allowed, -totals, np.inf))[:MESSAGES_FOR_A_CLUE]
        # A match may be the agent's question, and the next message its answer.
        with_next = np.minimum(np.concatenate([best, best + 1]), len(totals) - 1)
        nearest.update(messages["message"][with_next].tolist())
    return nearest


class Gathering:
    """The statements of one user, or of a conversation that has none."""

    def __init__(self, complaint: Complaint, clues: Clues, user: EndUser | None):
        self.complaint = complaint
        self.user = user
        self._terms = {term for clue in clues.all for term in clue.terms}
        self._said = Message.objects.filter(
            complaint.earlier(), role="user", replaced=False
        )
        message_pks: set[int] = set()
        memory_pks: set[int] = set()
        if user == complaint.user:
            here = self._said.filter(session=complaint.message.session_id)
            latest = here.order_by("-seq").values_list("pk", flat=True)
            message_pks.update(latest[:LATEST_MESSAGES])
        if user:
            searched = [clue for clue in clues.all if clue.origin != Origin.REPLY]
            message_pks |= _nearest_messages(user, complaint, searched)
            memory_pks = _nearest_memories(user, clues.all)
        wanted = self._said.filter(pk__in=message_pks)
        self._messages = list(wanted.select_related("session__user").order_by("-pk"))
        self._memories = self._load(memory_pks)

    def _load(self, pks: set[int]) -> list[Memory]:
        """These memories and the messages' own, each with its earlier sources."""
        if self.user is None:
            return []
        cited = Source.objects.filter(message__in=self._messages).values("memory")
        earlier = Source.objects.filter(self.complaint.earlier("message__"))
        earlier = earlier.select_related("message__session__user").order_by("-pk")
        moment = self.complaint.moment
        revisions = Revision.objects.filter(created_at__lte=moment).order_by("-version")
        corrections = Retraction.objects.filter(
            kind=Retraction.Kind.CORRECTED, created_at__lte=moment
        )
        found = self.user.memories.filter(Q(pk__in=pks) | Q(pk__in=cited))
        return list(
            found.defer("vector")
            .select_related("agent", "superseded_by")
            .prefetch_related(
                Prefetch("sources", earlier, to_attr="earlier_sources"),
                Prefetch("revisions", revisions[:1], to_attr="revision_then"),
                Prefetch("retractions", corrections, to_attr="corrections"),
            )
            .order_by("-pk")
        )

    def statements(self) -> list[Statement]:
        found = [one for memory in self._memories for one in self._of_memory(memory)]
        learned = [one for one in found if one.saying]
        for statement in learned:
            statement.is_whole_sentence = self._is_alone(statement, learned)
        sayings = [saying for one in learned for saying in one.sayings]
        for message in self._messages:
            cited = [one.sentence for one in sayings if one.message == message]
            found += self._unlearned(message, cited)
        return found

    def _of_memory(self, memory: Memory) -> Iterator[Statement]:
        loaded = vars(memory)
        then = next(iter(loaded["revision_then"]), None)
        sources = loaded["earlier_sources"]
        is_given = memory.origin == Memory.Origin.GIVEN
        if is_given or (not sources and self.complaint.prompt):
            is_earlier = then is not None
        else:
            # An import learns from the complaint as early as from the rest.
            is_earlier = bool(sources)
        if not is_earlier:
            return
        outdated = {retraction.message_id for retraction in loaded["corrections"]}
        sayings = []
        for source in sources:
            said = Saying(source.message, source.sentence)
            if source.message_id in outdated:
                key = f"{memory.public_id}-{source.message.seq}"
                yield Statement(key, said, corrected=memory)
            else:
                sayings.append(said)
        if sayings:
            latest, *repeats = sayings
            yield Statement(
                memory.public_id, latest, memory, then, repeats=tuple(repeats)
            )
        elif not memory.has_expired:
            yield Statement(memory.public_id, None, memory, then)

    def _is_alone(self, statement: Statement, learned: list[Statement]) -> bool:
        saying = statement.saying
        assert saying is not None
        shares_it = [one for one in learned if one.saying == saying]
        return len(shares_it) == 1 and not _passed_over(saying.message, saying.sentence)

    def _unlearned(self, message: Message, cited: list[str]) -> list[Statement]:
        pieces = []
        said = sentences_of(message, LONGEST_MESSAGE)
        for sentence in said:
            if any(sentence in one or one in sentence for one in cited):
                pieces += _passed_over(message, sentence)
            else:
                pieces.append(sentence)
        asked = _question_before(message) if len(said) == 1 else ""
        numbered = sorted(
            enumerate(pieces),
            key=lambda piece: -len(self._terms.intersection(content_terms(piece[1]))),
        )
        return [
            Statement(f"{message.public_id}-{place}", Saying(message, piece, asked))
            for place, piece in numbered[:MOST_SENTENCES]
        ]


def _passed_over(message: Message, sentence: str) -> list[str]:
    """The clauses of the sentence that gave no fact."""
    clauses = [one.get("text") for one in message.lessons if one.get("reason")]
    return [one for one in clauses if one and one != sentence and one in sentence]


def _question_before(message: Message) -> str:
    if len(content_terms(message.text)) > LONGEST_ANSWER or only_asks(message.text):
        return ""
    before = Message.objects.filter(
        session=message.session_id, seq=message.seq - 1, role="assistant"
    ).first()
    said = sentences_of(before) if before else []
    return next((one for one in reversed(said) if only_asks(one)), "")
