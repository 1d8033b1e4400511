"""Sets a project's masking rules, and runs them over what is stored already."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db import transaction

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import Project
from memoryhub.audit import log as audit
from memoryhub.core.errors import Invalid
from memoryhub.ownership import intake
from memoryhub.privacy import storage
from memoryhub.privacy.rewriting import Rewriter, holders_in
from memoryhub.text import masking

MOST_EXAMPLES = 12
# How much is shown before a change, and in all.
LEAD_LENGTH = 60
EXAMPLE_LENGTH = 240


@dataclass
class Preview:
    counts: dict[str, int] = field(default_factory=dict)
    # Stretches of text: each as it is, with what it would become.
    examples: dict[str, str] = field(default_factory=dict)

    def observe(self, row: Any, changes: dict[str, Any]) -> None:
        for name in changes.keys() & row.ownership.text.keys():
            for before, after in _differing_texts(getattr(row, name), changes[name]):
                if len(self.examples) < MOST_EXAMPLES:
                    start = max(_first_difference(before, after) - LEAD_LENGTH, 0)
                    self.examples[_stretch(before, start)] = _stretch(after, start)


def _differing_texts(before: Any, after: Any) -> Iterator[tuple[str, str]]:
    if isinstance(before, dict):
        before, after = list(before.items()), list(after.items())
    if isinstance(before, list | tuple):
        for old, new in zip(before, after, strict=False):
            yield from _differing_texts(old, new)
    elif before != after:
        yield str(before), str(after)


def _first_difference(before: str, after: str) -> int:
    pairs = enumerate(zip(before, after, strict=False))
    return next((place for place, (old, new) in pairs if old != new), 0)


def _stretch(text: str, start: int) -> str:
    end = start + EXAMPLE_LENGTH
    opening = "…" if start else ""
    closing = "…" if end < len(text) else ""
    return f"{opening}{text[start:end]}{closing}"


def _checked(names: Collection[str]) -> list[str]:
    if not set(names) <= set(masking.RULES):
        raise Invalid(
            f"The masking rules are: {', '.join(masking.RULES)}.", field="masking_rules"
        )
    return [name for name in masking.RULES if name in names]


def _rewriter(names: Collection[str]) -> Rewriter:
    rules = _checked(names)

    def rewrite_for(row: Any) -> masking.Rewrite:
        if row.is_unmasked:
            return intake.rewrite_for(row.ownership, [])
        return intake.rewrite_for(row.ownership, rules)

    return Rewriter(rewrite_for)


@transaction.atomic
def set_rules(actor: Actor, names: Collection[str]) -> None:
    """Sets the rules for whatever is stored from now on."""
    actor.require(Permission.ADMINISTER)
    rules = _checked(names)
    Project.objects.filter(pk=actor.project.pk).update(masking_rules=rules)
    actor.project.masking_rules = rules
    audit.record(actor, "masking.set", rules=rules)


def preview(actor: Actor, names: Collection[str]) -> Preview:
    actor.require(Permission.ADMINISTER)
    found = Preview()
    rewriter = _rewriter(names)
    rewriter.observe = found.observe
    for holder in holders_in(actor.project):
        rewriter.survey(holder)
    found.counts = rewriter.changed()
    audit.record(actor, "masking.preview", rules=_checked(names))
    return found


def mask_stored_data(actor: Actor, names: Collection[str]) -> dict[str, int]:
    """Turns the rules on and runs them over stored data. Returns what changed."""
    actor.require(Permission.ADMINISTER)
    # First, so that nothing unmasked arrives behind the pass.
    in_force = set(Project.objects.get(pk=actor.project.pk).masking_rules)
    if not in_force.issuperset(names):
        set_rules(actor, in_force.union(names))
    rewriter = _rewriter(names)
    # Before the pass, so that one that is cut off is on record too.
    audit.record(actor, "masking.apply", rules=_checked(names))
    for holder in holders_in(actor.project):
        rewriter.apply(holder)
    audit.record(actor, "masking.complete", counts=rewriter.changed())
    storage.scrub_or_warn()
    return rewriter.changed()
