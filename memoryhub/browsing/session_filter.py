"""The one filter on conversations, which lists, exports, deletions and samples obey."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from memoryhub.accounts.actors import Actor, Users
from memoryhub.accounts.models import EndUser
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import agents_in
from memoryhub.browsing.metadata import has_entry
from memoryhub.conversations.lookup import said_in_session
from memoryhub.conversations.models import Feedback, Flag, Session
from memoryhub.conversations.sessions import sessions_for
from memoryhub.core import limits
from memoryhub.core.querying.narrowing import Condition, Narrowed, selected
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


def _its_own(related: QuerySet[Any]) -> Exists:
    return Exists(related.filter(session=OuterRef("pk")))


def _lacks(related: QuerySet[Any]) -> Condition:
    return Condition(~_its_own(related))


@dataclass(frozen=True)
class _Marks:
    """Makes the conditions on conversations' ratings, signals, grades and flags."""

    # If given, no other conversations are candidates. An index must hold their keys.
    among: QuerySet[Session] | None = None

    def _has(self, related: QuerySet[Any]) -> Condition:
        newest_first = related.order_by("-session")
        if self.among is not None:
            is_among = Exists(self.among.filter(pk=OuterRef("session")))
            newest_first = newest_first.filter(is_among)
        return Condition(_its_own(related), selected(newest_first, "session"))

    def rated(self, rating: str) -> list[Condition]:
        """One bad rating makes a conversation bad, as `ratings.rating_of` has it."""
        bad = Feedback.objects.filter(rating=Feedback.Rating.BAD)
        good = Feedback.objects.filter(rating=Feedback.Rating.GOOD)
        by_rating = {
            "bad": [self._has(bad)],
            "good": [self._has(good), _lacks(bad)],
            ANY: [self._has(Feedback.objects.all())],
            "none": [_lacks(Feedback.objects.all())],
        }
        return by_rating[rating]

    def signalled(self, name: str) -> Condition:
        if name == ANY:
            return self._has(Signal.objects.all())
        return self._has(Signal.objects.filter(name=name))

    def graded(self, verdict: str) -> Condition:
        if verdict == "ungraded":
            return _lacks(Grade.objects.all())
        if verdict == "graded":
            return self._has(Grade.objects.all())
        stored = {"passed": Grade.Verdict.PASS, "failed": Grade.Verdict.FAIL}
        return self._has(Grade.objects.filter(verdict=stored[verdict]))

    def flagged(self, state: str) -> Condition:
        if state == ANY:
            return self._has(Flag.objects.all())
        stored = {"open": Flag.Verdict.OPEN, "wrong": Flag.Verdict.WRONG}
        return self._has(Flag.objects.filter(verdict=stored[state]))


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
        marks = _Marks()
        if self.version is not None:
            # 0 is no version's key. An empty list would leave no query to run.
            of_version = Q(agent_version__in=self._version_pks(actor) or [0])
            found = found.filter(of_version)
            marks = _Marks(Session.objects.filter(of_version, project=actor.project))
        if self.since:
            found = found.filter(last_message_at__gte=self.since)
        if self.until:
            found = found.filter(last_message_at__lt=self.until)
        is_bounded = bool(self.since or self.until)
        return Narrowed(found, self._conditions(actor, marks), is_bounded)

    def _version_pks(self, actor: Actor) -> list[int]:
        versions = AgentVersion.objects.filter(
            agent__project=actor.project, number=self.version or 0
        )
        if self.agent:
            versions = versions.filter(agent__name=self.agent)
        return list(versions.values_list("pk", flat=True))

    def _conditions(self, actor: Actor, marks: _Marks) -> list[Condition]:
        conditions = []
        if self.flag:
            conditions.append(marks.flagged(self.flag))
        if self.verdict:
            conditions.append(marks.graded(self.verdict))
        if self.signal:
            conditions.append(marks.signalled(self.signal))
        if self.rating:
            conditions += marks.rated(self.rating)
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
            # Listed once from an index, and not looked up for each conversation.
            test_users = EndUser.objects.filter(is_test=True)
            conditions.append(Condition(~Q(user__in=test_users)))
        return conditions

    def _of_agent(self, actor: Actor) -> Condition:
        named = agents_in(actor.project).filter(name=self.agent)
        theirs = Q(agent=named.values_list("pk", flat=True).first() or 0)
        return Condition(theirs, selected(Session.objects.filter(theirs)))
