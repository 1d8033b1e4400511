"""How a forgotten fact stands today, and the one change that would mend it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from django.db import transaction
from django.db.models import Q

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.locks import lock_user
from memoryhub.accounts.models import EndUser
from memoryhub.agents.models import AgentVersion
from memoryhub.chat.prompting.building import build
from memoryhub.chat.prompting.prompt import Situation
from memoryhub.conversations.models import Message
from memoryhub.core.errors import Conflict
from memoryhub.language.candidates import Reason
from memoryhub.language.registry import current_language
from memoryhub.language.view import CARD, SECRET
from memoryhub.learning import builtin
from memoryhub.memories import editing, records, statuses
from memoryhub.memories.models import Memory
from memoryhub.memories.related import RelatedFacts
from memoryhub.memories.scopes import Scope
from memoryhub.workbench import trials
from memoryhub.workbench.forgot.cases import Case
from memoryhub.workbench.forgot.causes import Cause
from memoryhub.workbench.forgot.matching import contradicts, says
from memoryhub.workbench.forgot.statements import Saying, Statement
from memoryhub.workbench.script import known_in

Status = Memory.Status
MOST_COMPARED = 50
REASON = "The customer said that the agent forgot, or had them wrong"
CHANGED = "Someone changed this in the meantime, so nothing was done. Check it again."
MISSED = (Cause.RANKED_LOW, Cause.CUT, Cause.KEPT_OUT)


class Action(StrEnum):
    ADD = "add"
    CORRECT = "correct"
    RETIRE = "retire"
    RESTORE = "restore"
    UNMUTE = "unmute"
    ACCEPT = "accept"
    RENEW = "renew"
    ALLOW = "allow"
    PIN = "pin"


EDITS: dict[Action, dict[str, Any]] = {
    Action.CORRECT: {},
    Action.RETIRE: {"status": Status.SUPERSEDED},
    Action.RESTORE: {"status": Status.ACTIVE},
    Action.UNMUTE: {"status": Status.ACTIVE},
    Action.ACCEPT: {"status": Status.ACTIVE},
    Action.RENEW: {"until": None},
    Action.ALLOW: {"access": Memory.Access.READ_WRITE},
    Action.PIN: {"in_profile": True},
}
BY_STATUS: dict[str, Action] = {
    Status.SUPERSEDED: Action.RESTORE,
    Status.MUTED: Action.UNMUTE,
    Status.PENDING: Action.ACCEPT,
}


@dataclass
class Remedy:
    action: Action
    # The memory that it changes. None for one that it adds.
    memory: Memory | None = None
    # The text that it suggests, where it adds or corrects.
    text: str = ""
    # The memories that it would supersede.
    replaces: tuple[Memory, ...] = ()
    # The agent to which an added memory would be private.
    private_to: str = ""

    @property
    def takes_text(self) -> bool:
        return self.action in (Action.ADD, Action.CORRECT)

    @property
    def mark(self) -> str:
        """Differs once the remedy would do anything else."""
        touched = [self.memory, *self.replaces] if self.memory else []
        versions = [f"{one.public_id}.{one.version}" for one in touched]
        return " ".join([self.action, *versions])


@dataclass
class Outlook:
    remedy: Remedy | None = None
    # The memory that says it today, if the agent can use one.
    memory: Memory | None = None
    # Whether the same question would bring that memory today. None if not tried.
    is_given: bool | None = None
    is_secret: bool = False
    # The memory that they called wrong is no longer in use as it was.
    is_put_right: bool = False


def _wording(case: Case) -> str:
    """The fact, as a memory should say it."""
    assert case.trace is not None
    statement = case.trace.statement
    if statement is None or case.trace.cause == Cause.WRONG:
        return case.clues.restatement
    if statement.memory:
        return statement.text
    # They may have said it in an earlier complaint.
    stated = current_language().search.grievance_in([statement.text]).stated
    is_plain = statement.saying and not statement.saying.asked
    if is_plain and len(stated) == 1 and says(stated[0], statement.text):
        return stated[0][:1].upper() + stated[0][1:]
    return statement.text


def _is_secret(text: str) -> bool:
    reasons = {one.reason for one in builtin.extract(text, by_words=True)}
    return Reason.SECRET in reasons or CARD in text or SECRET in text


class Mender:
    def __init__(self, case: Case, user: EndUser) -> None:
        assert case.trace is not None
        self.case = case
        self.trace = case.trace
        self.user = user
        self.agent = case.complaint.version.agent
        self.scope = Scope(user.project, user, self.agent)
        self.text = _wording(case)

    @property
    def _version(self) -> AgentVersion:
        return self.agent.published or self.case.complaint.version

    def _is_wrong(self, memory: Memory) -> bool:
        statement = self.trace.statement
        if self.trace.cause != Cause.WRONG or statement is None:
            return False
        return memory == statement.memory and memory.statement == statement.text

    def _present(self) -> Memory | None:
        """The memory that says it today. The complaint itself may have taught it."""
        statement = self.trace.statement
        own = self.scope.within_reach().filter(user=self.user)
        is_its_own = Q(pk__in=[])
        if statement and statement.memory and self.trace.cause != Cause.WRONG:
            is_its_own = Q(pk=statement.memory.pk)
        elif statement and statement.saying and self.trace.cause != Cause.WRONG:
            is_its_own = Q(
                sources__message=statement.saying.message,
                sources__sentence=statement.saying.sentence,
                created_at__gt=self.case.complaint.moment,
            )
        found = list(own.filter(is_its_own))
        changed = own.filter(
            Q(updated_at__gt=self.case.complaint.moment)
            | Q(sources__message__in=self.case.complaint.parts)
        )
        wordings = {self.text}
        if self.trace.statement is None or self._agrees_with_restatement():
            wordings.add(self.case.clues.restatement)
        for memory in changed.distinct().order_by("updated_at")[:MOST_COMPARED]:
            if any(says(memory.statement, text) for text in filter(None, wordings)):
                found.append(memory)
        if self.text:
            for scope in (self.scope, Scope(self.user.project, self.user)):
                twin = records.same_as(scope, name="", content=self.text)
                found += [twin] if twin and not twin.has_expired else []
        found = [memory for memory in found if not self._is_wrong(memory)]
        return min(found, key=lambda one: one.status != Status.ACTIVE, default=None)

    def _agrees_with_restatement(self) -> bool:
        chosen = [one for one in self.case.candidates if one.key == self.case.meant]
        return any(one.match.is_close for one in chosen)

    def _rival(self, present: Memory | None) -> Memory | None:
        """A memory in use that says otherwise."""
        statement = self.trace.statement
        named = statement.memory if statement else None
        if named and named.status == Status.ACTIVE and self._is_wrong(named):
            return named
        if not self.text:
            return None
        reading = current_language().facts.read(self.text)
        for memory in RelatedFacts(self.scope).to(reading):
            is_in_use = (
                memory.status == Status.ACTIVE and memory.user_id == self.user.pk
            )
            # What they have said since the complaint is newer than this fact.
            is_older = memory.stated_at <= self.case.complaint.message.created_at
            is_other = is_in_use and is_older and memory != present
            if is_other and contradicts(self.text, memory.content):
                return memory
        return None

    def _to_put_in_use(self, memory: Memory) -> Remedy | None:
        if memory.status in BY_STATUS:
            move = statuses.plan(memory, {"status": Status.ACTIVE})
            return Remedy(
                BY_STATUS[memory.status], memory, replaces=tuple(move.replaced)
            )
        if memory.has_ended:
            return Remedy(Action.RENEW, memory)
        if memory.access == Memory.Access.WRITE:
            return Remedy(Action.ALLOW, memory)
        return None

    def _is_given_today(self, memory: Memory) -> bool | None:
        """Builds the question's prompt again, as for a new conversation."""
        complaint = self.case.complaint
        if complaint.question is None or not complaint.question.text.strip():
            return None
        query = complaint.question.text
        before = trials.as_lines(complaint.prompt.context) if complaint.prompt else ""
        turns = trials.as_turns(before, query)
        prompt = build(Situation(self.scope, self._version, query=query, turns=turns))
        return memory.statement in known_in(prompt)

    def _without_memory(self, rival: Memory | None) -> Outlook:
        if self.text and _is_secret(self.text):
            return Outlook(is_secret=True)
        if rival:
            action = Action.CORRECT if self.text else Action.RETIRE
            return Outlook(Remedy(action, rival, self.text))
        if self.trace.cause == Cause.WRONG:
            return Outlook(is_put_right=True)
        # What one agent was told in private doesn't go to all the others.
        is_private = self._version.private_memory or self._was_private()
        private_to = self.agent.name if is_private else ""
        return Outlook(Remedy(Action.ADD, text=self.text, private_to=private_to))

    def _was_private(self) -> bool:
        statement = self.trace.statement
        if statement and statement.memory:
            return statement.memory.agent_id is not None
        saying = statement.saying if statement else None
        return saying is not None and saying.message.agent_version.private_memory

    def outlook(self) -> Outlook:
        memory = self._present()
        rival = self._rival(memory)
        if memory is None:
            return self._without_memory(rival)
        if remedy := self._to_put_in_use(memory):
            return Outlook(remedy)
        if rival:
            return Outlook(Remedy(Action.RETIRE, rival), memory)
        is_given = self._is_given_today(memory)
        version = self._version
        has_profile = version.memory and version.memory_tokens and version.recall_limit
        was_missed = is_given is False or self.trace.cause in MISSED
        remedy = None
        if was_missed and has_profile and not memory.in_profile:
            remedy = Remedy(Action.PIN, memory)
        return Outlook(remedy, memory, is_given)


def outlook_of(case: Case) -> Outlook:
    user = case.complaint.user
    if case.trace is None or user is None or user.erasing:
        return Outlook()
    return Mender(case, user).outlook()


def _citable(case: Case, statement: Statement | None) -> Saying | None:
    """The customer's own sentence, unless it is that of a deleted or corrected fact."""
    if statement is None or statement.saying is None:
        return None
    is_theirs = statement.user == case.complaint.user
    if is_theirs and not statement.saying.message.withheld:
        return statement.saying
    return None


@transaction.atomic
def _add(actor: Actor, case: Case, remedy: Remedy, text: str) -> Memory:
    assert case.complaint.user is not None and case.trace is not None
    user = lock_user(case.complaint.user.pk)
    saying = _citable(case, case.trace.statement)
    if saying:
        unchanged = Message.objects.filter(
            pk=saying.message.pk, version=saying.message.version
        )
        if not unchanged.exists():
            raise Conflict(CHANGED)
    memory, _ = editing.add_memory(
        actor,
        content=text,
        user_id=user.external_id,
        agent_name=remedy.private_to or None,
    )
    if saying:
        records.cite(user, memory, saying.message, saying.sentence)
    return memory


def mend(actor: Actor, case: Case, *, mark: str, text: str = "") -> Remedy:
    """Carries out the remedy that was shown with this `mark`, or else nothing."""
    actor.require(Permission.WRITE, case.complaint.user)
    remedy = outlook_of(case).remedy
    if remedy is None or remedy.mark != mark:
        raise Conflict(CHANGED)
    if remedy.memory is None:
        _add(actor, case, remedy, text)
        return remedy
    changes = dict(EDITS[remedy.action])
    if remedy.takes_text:
        changes["content"] = text
    editing.edit_memory(
        actor,
        remedy.memory,
        expected_version=remedy.memory.version,
        reason=REASON,
        **changes,
    )
    return remedy
