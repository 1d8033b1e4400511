"""Turns what a model found into candidates, by the checks that hold in any language."""

from collections.abc import Sequence
from dataclasses import replace

from memoryhub.language.candidates import Candidate, Reason
from memoryhub.learning.modelled.answers import Finding
from memoryhub.learning.modelled.evidence import Evidence
from memoryhub.learning.modelled.known_facts import KnownFact


def _shown(numbers: list[int], known: Sequence[KnownFact]) -> list[KnownFact]:
    return [known[number - 1] for number in numbers if 1 <= number <= len(known)]


def _refs(facts: list[KnownFact]) -> tuple[str, ...]:
    return tuple(fact.ref for fact in facts)


def _quoted_change(finding: Finding, evidence: Evidence) -> Candidate:
    """The sentence behind an entry that states no fact, or why there is none."""
    checked = evidence.check("", finding.quote)
    if not checked.reason and finding.doubtful:
        checked = replace(checked, reason=Reason.UNSURE)
    if checked.reason:
        return replace(checked, text=finding.quote)
    return checked


def _order(finding: Finding, named: list[KnownFact], evidence: Evidence) -> Candidate:
    checked = _quoted_change(finding, evidence)
    if checked.reason:
        return checked
    if not evidence.permits_forgetting():
        return Candidate(finding.quote, checked.sentence, Reason.NO_ORDER)
    return Candidate(
        finding.quote,
        checked.sentence,
        forget=True,
        decided=True,
        replaces=_refs(named),
    )


def _ending(finding: Finding, named: list[KnownFact], evidence: Evidence) -> Candidate:
    checked = _quoted_change(finding, evidence)
    if checked.reason:
        return checked
    changeable = [fact for fact in named if not fact.is_corrected]
    if not changeable:
        return Candidate(finding.quote, checked.sentence, Reason.CORRECTED)
    return replace(checked, decided=True, ends=_refs(changeable), until=finding.until)


def _fact(
    finding: Finding,
    replaced: list[KnownFact],
    ended: list[KnownFact],
    evidence: Evidence,
) -> Candidate:
    changed = [*replaced, *ended]
    about = "\n".join(fact.text for fact in changed)
    checked = evidence.check(finding.fact, finding.quote, known=about)
    if checked.reason:
        return checked
    # The user may be right, but it is for staff to undo their own correction.
    meets_correction = any(fact.is_corrected for fact in changed)
    return replace(
        checked,
        doubtful=checked.doubtful or finding.doubtful or meets_correction,
        tags=finding.tags,
        until=finding.until,
        decided=True,
        replaces=_refs(replaced),
        ends=_refs([fact for fact in ended if fact not in replaced]),
    )


def judge(
    findings: Sequence[Finding], known: Sequence[KnownFact], evidence: Evidence
) -> list[Candidate]:
    """`known` are the facts that the model was shown. No other can be changed."""
    orders = []
    others = []
    for finding in findings:
        replaced = _shown(finding.replaces, known)
        ended = _shown(finding.ends, known)
        if forgotten := _shown(finding.forgets, known):
            orders.append(_order(finding, forgotten, evidence))
        if finding.fact:
            others.append(_fact(finding, replaced, ended, evidence))
        elif replaced or ended:
            others.append(_ending(finding, [*replaced, *ended], evidence))
    return orders + others
