"""Says why a fact did or didn't reach a prompt."""

from dataclasses import dataclass, replace
from functools import cached_property

from django.db.models import Q

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser
from memoryhub.agents.models import AgentVersion
from memoryhub.agents.versions import adjusted
from memoryhub.chat.answering import query_of
from memoryhub.chat.prompting.building import build
from memoryhub.chat.prompting.candidates import is_asked_for_only
from memoryhub.chat.prompting.prompt import Prompt, Situation
from memoryhub.conversations.lookup import search_messages
from memoryhub.conversations.models import ContextItem, Message
from memoryhub.core import limits
from memoryhub.core.health import tolerate
from memoryhub.learning.learner import UNFINISHED
from memoryhub.memories import variables
from memoryhub.memories.models import Memory, Source
from memoryhub.memories.scopes import Scope
from memoryhub.recall.finding import find
from memoryhub.text.terms import encode_terms, query_terms
from memoryhub.workbench import reasons, trials, verdicts
from memoryhub.workbench.verdicts import Verdict

Kind = ContextItem.Kind
Dropped = ContextItem.Dropped
MOST_MEMORIES = 10
MOST_MESSAGES = 3
MOST_TERMS = 20


@dataclass(frozen=True)
class Finding:
    """What became of one memory or message."""

    verdict: str
    explanation: str
    text: str = ""
    memory: Memory | None = None

    @property
    def is_used(self) -> bool:
        return self.verdict == verdicts.USED.label


def trial_prompt(
    actor: Actor,
    user: EndUser,
    version: AgentVersion,
    query: str,
    max_tokens: int | None,
    before: str = "",
) -> Prompt:
    """The prompt that a new session of this user would be given. It isn't recorded.

    `before` has the session's turns so far, one to a line.
    """
    actor.require(Permission.PLAY)
    actor.require(Permission.READ, user)
    limits.check_size(query, limits.QUERY_BYTES, field="query")
    if version.memory:
        scope = Scope(actor.project, user, version.agent)
    else:
        # As in chat, not even the user's variables are filled in.
        scope = Scope(actor.project, None, version.agent)
    if max_tokens:
        version = adjusted(version, {"context_tokens": max_tokens})
    turns = trials.as_turns(before, query)
    return build(Situation(scope, version, query=query, turns=turns))


def _by_status(memory: Memory) -> Verdict:
    """Why it isn't active, with the reason that its history gives, if any."""
    verdict = verdicts.BY_STATUS[memory.status]
    if memory.status == Memory.Status.MUTED:
        return verdict
    if memory.status == Memory.Status.SUPERSEDED and memory.superseded_by_id is None:
        verdict = verdicts.WITHDRAWN
    revisions = memory.revisions.order_by("-version")
    move = next((row for row in revisions if "status" in row.changed), None)
    if move is None or not move.reason:
        return verdict
    return Verdict(verdict.label, f"{verdict.explanation} Reason: {move.reason}.")


@dataclass
class Examiner:
    """Follows a memory along the steps of recall, to the first that left it out."""

    scope: Scope
    prompt: Prompt

    @property
    def version(self) -> AgentVersion:
        return self.prompt.context.agent_version

    def about(self, memory: Memory) -> Finding:
        verdict = self._used(memory) or self._barred(memory) or self._outranked(memory)
        explanation = verdict.explanation
        if Dropped.PROFILE_FULL in self._reasons_dropped(memory.public_id):
            explanation += " The profile was full too. Pin it to put it first."
        if memory.has_ended:
            explanation += f" It ended on {memory.until}, so it counts as past."
        return Finding(verdict.label, explanation, memory.statement, memory)

    def _reasons_dropped(self, ref: str) -> set[str]:
        return {item.dropped for item in self.prompt.items if item.ref == ref}

    def is_in_prompt(self, ref: str) -> bool:
        # An item that was kept has no reason.
        return "" in self._reasons_dropped(ref)

    def _used(self, memory: Memory) -> Verdict | None:
        if not self.is_in_prompt(memory.public_id):
            return None
        if variables.is_default(memory):
            return verdicts.DEFAULT_IN_USE
        shown = [item for item in self.prompt.items if not item.dropped]
        own = [item for item in shown if item.ref == memory.public_id]
        if any(item.is_recalled for item in own):
            return verdicts.USED
        if own[0].part == ContextItem.Part.PROFILE:
            return verdicts.IN_PROFILE
        return verdicts.AS_FILLING

    def _barred(self, memory: Memory) -> Verdict | None:
        """What would keep it out whatever the query."""
        if memory.has_expired:
            return verdicts.EXPIRED
        if memory.status in verdicts.BY_STATUS:
            return _by_status(memory)
        if not self.version.memory:
            return verdicts.MEMORY_OFF
        if memory.agent_id not in (None, self.version.agent_id):
            return verdicts.ANOTHER_AGENTS
        if memory.access == Memory.Access.WRITE:
            return verdicts.NOT_READABLE
        if memory.name:
            winners = variables.look_up(self.scope, [memory.name], self.version)
            winner = winners.get(memory.name, memory)
            if winner != memory:
                return verdicts.SHADOWED
        if variables.is_default(memory):
            return verdicts.ONLY_A_DEFAULT
        if not memory.content:
            return verdicts.EMPTY
        return None

    def _outranked(self, memory: Memory) -> Verdict:
        """Why this query didn't bring in a memory that could have been recalled."""
        dropped = self._reasons_dropped(memory.public_id)
        if Dropped.BUDGET in dropped:
            return self._over_budget()
        if self.version.recall_limit == 0:
            return verdicts.RECALL_OFF
        if Dropped.RANKED_LOW in dropped:
            return verdicts.OVER_LIMIT
        if (self.prompt.context.searched or {}).get("small_talk"):
            return verdicts.SMALL_TALK
        if self._relevant_refs is None:
            return verdicts.SEARCH_FAILED
        is_relevant = memory.public_id in self._relevant_refs
        if not is_relevant and is_asked_for_only(memory):
            return verdicts.IRRELEVANT if memory.name else verdicts.KEPT_OUT
        if self._is_at_limit():
            return verdicts.OVER_LIMIT if is_relevant else verdicts.IRRELEVANT
        return self._over_budget()

    def _is_at_limit(self) -> bool:
        """Whether the search gave the prompt as many facts as the agent allows."""
        cap = self.version.recall_cap
        facts = [item for item in self.prompt.items if item.kind == Kind.MEMORY]
        found = [item for item in facts if item.score is not None and not item.dropped]
        return cap is not None and len(found) >= cap

    def _over_budget(self) -> Verdict:
        """Names the budget that left memory the least room."""
        tokens = self.prompt.context.tokens
        rest = tokens["instructions"] + tokens["summary"] + tokens["window"]
        if self.version.context_tokens - rest < self.version.memory_tokens:
            return verdicts.OVER_BUDGET
        return verdicts.OVER_MEMORY_BUDGET

    @cached_property
    def _relevant_refs(self) -> set[str] | None:
        """The ids of all relevant memories, or None if search fails.

        The prompt can't tell, since it lists only the best few that it left out.
        """
        query = query_of(self.prompt.context)
        everything = self.scope.active().count()
        with tolerate("search index", "The recall tester can't rank facts."):
            hits = find(self.scope, query, facts=everything, messages=0).facts
            return {hit.record.public_id for hit in hits if hit.relevant}
        return None


def _about_source(source: Source, message: Message, examiner: Examiner) -> Finding:
    finding = examiner.about(source.memory)
    repeat = {"outcome": "known", "memory": source.memory.public_id}
    if not any(repeat.items() <= lesson.items() for lesson in message.lessons):
        return finding
    return replace(finding, explanation=f"{verdicts.REPEAT} {finding.explanation}")


def _about_message(message: Message, wanted: set[str], examiner: Examiner) -> Finding:
    was_learned = message.role == "user" and not reasons.lesson_on(message, wanted)
    if was_learned and message.withheld in verdicts.BY_WITHHOLDING:
        return Finding(*verdicts.BY_WITHHOLDING[message.withheld], message.text)
    # A fact may have been learned from these words, and worded otherwise.
    for source in message.sourced.select_related("memory"):
        holds_all = reasons.shared_terms(source.sentence, wanted) == len(wanted)
        if holds_all and (was_learned or source.memory.status == Memory.Status.MUTED):
            return _about_source(source, message, examiner)
    explanation = reasons.why_not_learned(message, wanted)
    if examiner.is_in_prompt(message.public_id):
        explanation += " The message itself is in the prompt."
    if message.learning in UNFINISHED:
        return Finding("Not learned yet", explanation, message.text)
    return Finding("Never learned", explanation, message.text)


def _memories_holding(scope: Scope, wanted: list[str], prompt: Prompt) -> list[Memory]:
    """The user's and the shared memories that hold all these terms.

    Those in the prompt come first, and then the newest others.
    """
    memories = scope.project.memories.filter(Q(user=scope.user) | Q(user=None))
    for code in encode_terms(wanted).split():
        memories = memories.filter(terms__contains=code)
    memories = memories.select_related("superseded_by").order_by("-pk")
    used_refs = [item.ref for item in prompt.items if not item.dropped]
    used = memories.filter(public_id__in=used_refs)[:MOST_MEMORIES]
    unused = memories.exclude(public_id__in=used_refs)[:MOST_MEMORIES]
    return [*used, *unused]


def diagnose(
    actor: Actor, user: EndUser, prompt: Prompt, expected: str
) -> list[Finding]:
    """What became of the memories, or else the messages, that hold these words."""
    wanted = query_terms(expected)[:MOST_TERMS]
    if not wanted:
        return [Finding(*verdicts.NO_WORDS)]
    version = prompt.context.agent_version
    examiner = Examiner(Scope(actor.project, user, version.agent), prompt)
    memories = _memories_holding(examiner.scope, wanted, prompt)
    if memories:
        return [examiner.about(memory) for memory in memories]
    said = search_messages(actor, expected, as_phrase=False)
    # By role in reverse, so that the user's own messages come first.
    said = said.filter(session__user=user, origin="").order_by("-role", "-pk")
    findings = [
        _about_message(message, set(wanted), examiner)
        for message in said[:MOST_MESSAGES]
    ]
    if findings:
        return list(dict.fromkeys(findings))
    if not version.memory:
        return [Finding(*verdicts.MEMORY_OFF)]
    return [Finding(*verdicts.NEVER_SAID)]
