"""Says what a customer meant by "I already told you", and which step failed.

No language model is asked. `clues` reads the complaint, `statements` gathers what they
had said, `matching` picks what they mean, and `tracing` follows it to the reply.
"""

from dataclasses import dataclass

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.conversations.models import Message
from memoryhub.core.errors import NotFound
from memoryhub.workbench.forgot.causes import Cause
from memoryhub.workbench.forgot.clues import Clues, clues_in
from memoryhub.workbench.forgot.complaints import Complaint, complaint_at
from memoryhub.workbench.forgot.matching import (
    Confidence,
    Match,
    Matcher,
    confidence_in,
)
from memoryhub.workbench.forgot.statements import Gathering, Statement, namesakes
from memoryhub.workbench.forgot.tracing import Trace, trace_of

MOST_CANDIDATES = 6
# The choice of staff who find none of the candidates right.
NONE_OF_THEM = "none"


@dataclass
class Candidate:
    match: Match
    trace: Trace

    @property
    def key(self) -> str:
        return self.match.statement.key


@dataclass
class Case:
    complaint: Complaint
    clues: Clues
    # The likeliest first.
    candidates: list[Candidate]
    # None while nobody can tell what they mean.
    trace: Trace | None = None
    confidence: Confidence = Confidence.UNSURE
    # The key of the candidate that `trace` is about, or `NONE_OF_THEM`.
    meant: str = ""

    @property
    def others(self) -> list[Candidate]:
        return [one for one in self.candidates if one.key != self.meant]

    def settle(self, candidate: Candidate | None, confidence: Confidence) -> None:
        self.confidence = confidence
        if candidate:
            self.trace = candidate.trace
            self.meant = candidate.key
            return
        self.meant = NONE_OF_THEM
        if self.complaint.user is None:
            self.trace = Trace(
                Cause.NO_USER,
                "This conversation came without a user id, so nothing from an earlier "
                "one could be looked up.",
            )
        else:
            self.trace = Trace(
                Cause.NEVER_SAID,
                "They may have told a colleague, used another account, or said it in a "
                "conversation that has been deleted.",
            )


def _candidates(
    complaint: Complaint, clues: Clues, statements: list[Statement]
) -> list[Candidate]:
    asked_in = complaint.question.pk if complaint.question else None
    matches = Matcher(clues, statements, asked_in).matches()
    found = []
    for match in matches[: 2 * MOST_CANDIDATES]:
        trace = trace_of(complaint, match)
        # What they dispute is of no interest unless it was in use.
        if trace.cause == Cause.WRONG or not match.is_disputed:
            found.append(Candidate(match, trace))
    return found


def _likeliest(
    candidates: list[Candidate], clues: Clues
) -> tuple[Candidate | None, Confidence]:
    wrong = next((one for one in candidates if one.match.is_disputed), None)
    undisputed = [one for one in candidates if not one.match.is_disputed]
    best = None
    confidence = Confidence.UNSURE
    if undisputed:
        best, *others = undisputed
        confidence = confidence_in(best.match, [one.match for one in others], clues)
    if wrong and wrong.match.disputed:
        # If the agent had both, the wrong one is the likelier cause.
        had_both = best and best.trace.cause == Cause.IGNORED and wrong.trace.given
        if had_both or confidence < Confidence.SURE:
            return wrong, wrong.match.disputed
    if best and best.trace.cause == Cause.OTHER_USER:
        # Nothing proves that the two accounts are one person's.
        confidence = min(confidence, Confidence.LIKELY)
    return best, confidence


def _find(complaint: Complaint, clues: Clues) -> list[Candidate]:
    statements = Gathering(complaint, clues, complaint.user).statements()
    candidates = _candidates(complaint, clues, statements)
    _, confidence = _likeliest(candidates, clues)
    if confidence > Confidence.UNSURE or complaint.user is None:
        return candidates
    theirs = [
        statement
        for other in namesakes(complaint.user)
        for statement in Gathering(complaint, clues, other).statements()
    ]
    if not theirs:
        return candidates
    return _candidates(complaint, clues, statements + theirs)


def examine(
    actor: Actor, message: Message, *, meant: str = "", words: str = ""
) -> Case:
    """`meant` is staff's choice among the candidates, and `words` their own search."""
    actor.require(Permission.READ, message.session.user)
    complaint = complaint_at(message)
    clues = clues_in(complaint, words)
    candidates = _find(complaint, clues)
    best, confidence = _likeliest(candidates, clues)
    case = Case(complaint, clues, candidates[:MOST_CANDIDATES])

    if meant == NONE_OF_THEM:
        case.settle(None, Confidence.SURE)
    elif meant:
        case.settle(_chosen(candidates, meant), Confidence.SURE)
    elif confidence > Confidence.UNSURE:
        case.settle(best, confidence)
    elif clues.restatement and all(one.match.is_ruled_out for one in candidates):
        case.settle(None, Confidence.LIKELY)
    return case


def _chosen(candidates: list[Candidate], key: str) -> Candidate:
    for candidate in candidates:
        if any(statement.key == key for statement in candidate.match.statements):
            return candidate
    raise NotFound("What you chose has been changed or deleted since. Choose again.")
