"""The one filter on conversations, which lists, exports, deletions and samples obey."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from memoryhub.accounts.actors import Actor, Users
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import agents_in
from memoryhub.browsing.metadata import has_entry
from memoryhub.conversations.lookup import said_in_session
from memoryhub.conversations.models import Feedback, Flag, Session
from memoryhub.conversations.sessions import sessions_for
from memoryhub.core import limits
from memoryhub.core.querying.narrowing import Condition, Narrowed, has_row, selected
from memoryhub.grading.models import Grade
from memoryhub.recall.filters import check_times
from memoryhub.signals.models import Signal

ANY = "any"
# The values that each of these filters takes, with what staff call them.
RATINGS = {"bad": "Bad", "good": "Good", ANY: "Good or bad", "none": "Not rated"}
SIGNALS = {ANY: "Any signal", **dict(Signal.Name.choices)}
VERDICTS = {
    "failed": "Failed",
    "passed": "Passed",
    "graded": "Passed or failed",
    "ungraded": "Not graded",
}
FLAGS = {"open": "Open", ANY: "Ever flagged", "wrong": "Found wrong"}


def _has(related: QuerySet[Any]) -> Condition:
    return has_row(related.order_by("-session"), "session")


def _lacks(related: QuerySet[Any]) -> Condition:
    return Condition(~_has(related).holds)


def _rated(rating: str) -> list[Condition]:
    """A conversation is bad if any of its ratings is, as `ratings.rating_of` has it."""
    bad = Feedback.objects.filter(rating=Feedback.Rating.BAD)
    good = Feedback.objects.filter(rating=Feedback.Rating.GOOD)
    by_rating = {
        "bad": [_has(bad)],
        "good": [_has(good), _lacks(bad)],
        ANY: [_has(Feedback.objects.all())],
        "none": [_lacks(Feedback.objects.all())],
    }
    return by_rating[rating]


def _signalled(name: str) -> Condition:
    if name == ANY:
        return _has(Signal.objects.all())
    return _has(Signal.objects.filter(name=name))


def _graded(verdict: str) -> Condition:
    if verdict == "ungraded":
        return _lacks(Grade.objects.all())
    if verdict == "graded":
        return _has(Grade.objects.all())
    stored = {"passed": Grade.Verdict.PASS, "failed": Grade.Verdict.FAIL}
    return _has(Grade.objects.filter(verdict=stored[verdict]))


def _flagged(state: str) -> Condition:
    if state == ANY:
        return _has(Flag.objects.all())
    stored = {"open": Flag.Verdict.OPEN, "wrong": Flag.Verdict.WRONG}
    return _has(Flag.objects.filter(verdict=stored[state]))


@dataclass(frozen=True, kw_only=True)
class SessionFilter:
    """A conversation must meet every part that is given."""

    users: Users = None
    with_tests: bool = True
    agent: str = ""
    # The number of the agent's version that its newest message was stored under.
    version: int | None = None
    # Its newest message is at or after `since`, and before `until`.
    since: datetime | None = None
    until: datetime | None = None
    # Words that one of its messages holds.
    q: str = ""
    # For each key, the values of which its metadata must have one.
    metadata: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    rating: str = ""
    signal: str = ""
    verdict: str = ""
    flag: str = ""
    backend: str = ""
    # The start of its id.
    prefix: str = ""

    def __post_init__(self) -> None:
        check_times(self.since, self.until)
        limits.check_size(self.q, limits.QUERY_BYTES, field="q")

    def rows(self, actor: Actor) -> QuerySet[Session]:
        """Every matching conversation that the actor may read."""
        return self.narrowed(actor).all()

    def narrowed(self, actor: Actor) -> Narrowed[Session]:
        """The same, for showing a page at a time."""
        found = sessions_for(actor, self.users)
        if self.version is not None:
            # 0 is no version's key. An empty list would leave no query to run.
            found = found.filter(agent_version__in=self._version_pks(actor) or [0])
        if self.since:
            found = found.filter(last_message_at__gte=self.since)
        if self.until:
            found = found.filter(last_message_at__lt=self.until)
        is_bounded = bool(self.since or self.until or self.version)
        return Narrowed(found, self._conditions(actor), is_bounded)

    def _version_pks(self, actor: Actor) -> list[int]:
        versions = AgentVersion.objects.filter(
            agent__project=actor.project, number=self.version or 0
        )
        if self.agent:
            versions = versions.filter(agent__name=self.agent)
        return list(versions.values_list("pk", flat=True))

    def _conditions(self, actor: Actor) -> list[Condition]:
        conditions = []
        if self.flag:
            conditions.append(_flagged(self.flag))
        if self.verdict:
            conditions.append(_graded(self.verdict))
        if self.signal:
            conditions.append(_signalled(self.signal))
        if self.rating:
            conditions += _rated(self.rating)
        for key, values in self.metadata.items():
            conditions.append(has_entry(key, values))
        if self.q:
            conditions.append(said_in_session(self.q))
        # A version is one agent's already.
        if self.agent and self.version is None:
            conditions.append(self._of_agent(actor))
        if self.backend:
            conditions.append(Condition(Q(backend=self.backend)))
        if self.prefix:
            conditions.append(Condition(Q(external_id__has_prefix=self.prefix)))
        if not self.with_tests:
            conditions.append(Condition(~Q(user__is_test=True)))
        return conditions

    def _of_agent(self, actor: Actor) -> Condition:
        named = agents_in(actor.project).filter(name=self.agent)
        theirs = Q(agent=named.values_list("pk", flat=True).first() or 0)
        return Condition(theirs, selected(Session.objects.filter(theirs)))
