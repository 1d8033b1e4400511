"""Turns a diagnosed complaint into a scenario, which developers run until it passes."""

from dataclasses import asdict

from django.db import transaction
from django.db.models import Q

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.locks import lock_user
from memoryhub.audit import log as audit
from memoryhub.conversations.models import Message
from memoryhub.core.errors import Conflict, Invalid
from memoryhub.language.registry import current_language
from memoryhub.language.words import words
from memoryhub.memories.models import Memory
from memoryhub.text.terms import stem
from memoryhub.workbench import scenarios
from memoryhub.workbench.forgot.cases import Case
from memoryhub.workbench.forgot.causes import Cause, Stage
from memoryhub.workbench.forgot.clues import Origin, telling_terms
from memoryhub.workbench.forgot.remedies import CHANGED
from memoryhub.workbench.forgot.statements import Statement
from memoryhub.workbench.models import Scenario
from memoryhub.workbench.past import memories_at
from memoryhub.workbench.script import MOST_STEPS, Step, steps_in

# The other causes are somebody's decision, or depend on the day or the account.
REPEATABLE = (
    Cause.NEVER_LEARNED,
    Cause.WRONG,
    Cause.IN_REVIEW,
    Cause.SUPERSEDED,
    Cause.MEMORY_OFF,
    Cause.RANKED_LOW,
    Cause.CUT,
    Cause.NO_RECORD,
    Cause.IGNORED,
)
# So many of the user's messages lead up to a question that leans on them.
LEAD_UP = 2


def can_hand_over(case: Case) -> bool:
    complaint = case.complaint
    if not (complaint.user and complaint.question and complaint.question.text.strip()):
        return False
    return case.trace is not None and case.trace.cause in REPEATABLE


def key_word(case: Case) -> str:
    """The word that any wording of the fact would have: a figure, or its value."""
    assert case.trace is not None and case.trace.statement is not None
    statement = case.trace.statement
    text = statement.text
    if statement.saying and not statement.memory:
        text = statement.saying.sentence
    found = words(text)
    terms = dict(zip(found, stem(found), strict=True))
    value = current_language().facts.claim_of(text).value
    # A reply could repeat the question's words without knowing the fact.
    asked = {term for clue in case.clues.of(Origin.QUESTION) for term in clue.terms}
    telling = telling_terms(text) - asked
    if case.trace.cause == Cause.IGNORED:
        # The reply that ignored the fact must not pass the scenario.
        telling -= case.clues.new_in_reply

    def weight(word: str) -> tuple[bool, bool, bool, int]:
        is_figure = any(map(str.isdigit, word))
        return terms[word] in telling, is_figure, terms[word] in value, len(word)

    return max(found, key=weight, default=text)


def _name(case: Case) -> str:
    """It quotes nobody, and is the same for whoever hands this cause over."""
    assert case.trace is not None
    label = case.trace.cause.label.lower()
    return f"Forgotten fact, {label} ({case.complaint.message.public_id})"


def handed_over(case: Case) -> Scenario | None:
    if not can_hand_over(case):
        return None
    return Scenario.objects.filter(user=case.complaint.user, name=_name(case)).first()


def _asking(case: Case, statement: Statement) -> list[Message]:
    """The question, after those of its conversation's messages that it needs."""
    question = case.complaint.question
    assert question is not None and case.trace is not None
    said = question.session.messages.filter(seq__lte=question.seq).order_by("seq")
    own = said.filter(role="user", replaced=False)
    saying = statement.saying
    is_here = saying and saying.message.session_id == question.session_id
    if saying and is_here and case.trace.cause != Cause.WRONG:
        since = Q(seq__gte=saying.message.seq)
        if 0 < own.filter(since).count() < MOST_STEPS - 1:
            return list(said.filter(since))
    prompt = case.complaint.prompt
    leans = prompt and (prompt.context.searched or {}).get("turns")
    return list(own.reverse()[: 1 + LEAD_UP if leans else 1])[::-1]


def _telling(case: Case, statement: Statement) -> list[Message]:
    """The messages to learn from again, if learning is what failed."""
    assert case.trace is not None
    if case.trace.cause == Cause.WRONG:
        return case.complaint.parts
    if statement.memory and case.trace.cause.stage > Stage.KEPT:
        return []
    told = [statement.saying.message] if statement.saying else []
    if successor := case.trace.successor:
        sources = successor.sources.filter(case.complaint.earlier("message__"))
        told += [source.message for source in sources[:1]]
    return told


def _known(case: Case, replayed: list[Message]) -> list[dict[str, str]]:
    """What the agent could read then, but for what the script teaches it again."""
    assert case.complaint.question is not None
    agent_pk = case.complaint.version.agent_id
    replayed_pks = {message.pk for message in replayed}
    known = []
    for memory in memories_at(case.complaint.question):
        is_readable = (
            memory.status == Memory.Status.ACTIVE
            and memory.origin != Memory.Origin.DEFAULT
            and memory.agent_id in (None, agent_pk)
            and memory.access != Memory.Access.WRITE
            and not memory.has_expired
        )
        taught_by = {source.message_id for source in memory.sources.all()}
        if is_readable and not taught_by & replayed_pks:
            known.append({"name": memory.name, "content": memory.content})
    return known


def _script(case: Case, mention: str) -> tuple[list[Step], list[Message]]:
    assert case.trace is not None and case.trace.statement is not None
    statement = case.trace.statement
    asking = _asking(case, statement)
    telling = [one for one in _telling(case, statement) if one not in asking]
    opening, closing = steps_in(telling), steps_in(asking)
    closing[0].new_session = bool(opening)
    last = closing[-1]
    if case.trace.cause == Cause.WRONG:
        last.must_not_recall = [statement.text]
        return opening + closing, telling
    if statement.memory or case.trace.cause != Cause.IGNORED:
        last.must_know = [key_word(case)]
    if case.trace.cause == Cause.IGNORED:
        if not mention.strip():
            raise Invalid("Give a word that a good reply would have.", field="mention")
        last.reply_contains = [mention.strip()]
    return opening + closing, telling + asking


@transaction.atomic
def hand_over(actor: Actor, case: Case, *, mention: str = "") -> Scenario:
    """`mention` is what a good reply would hold, where the agent ignored the fact.

    It takes no right to use the playground. A repeat returns the same scenario.
    """
    actor.require(Permission.REVIEW)
    if not can_hand_over(case):
        raise Conflict("A scenario can't repeat this failure.")
    assert case.complaint.user is not None
    user = lock_user(case.complaint.user.pk)
    if existing := handed_over(case):
        return existing
    # A redaction since the case was read would not reach this copy of their words.
    if user.index_epoch != case.complaint.user.index_epoch:
        raise Conflict(CHANGED)
    steps, replayed = _script(case, mention)
    scenarios.check(_name(case), steps)
    scenario = Scenario.objects.create(
        project=actor.project,
        agent=case.complaint.version.agent,
        user=user,
        name=_name(case),
        memories=_known(case, replayed),
        steps=[asdict(step) for step in steps],
    )
    audit.record(actor, "scenario.add", f"scenario:{scenario.pk}", user=user)
    return scenario
