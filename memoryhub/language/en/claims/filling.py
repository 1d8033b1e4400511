"""A slot with the value that a clause puts in it, and where such values stand."""

from dataclasses import dataclass, field

from memoryhub.language.en.claims import lexicon
from memoryhub.language.en.claims.clauses import Clause, Group
from memoryhub.language.en.claims.lexicon import Slot
from memoryhub.language.en.claims.values import Value
from memoryhub.language.meanings import Change

SWITCHING = frozenset({"switch", "move"})
# With these, a known value fills its slot, whichever that is.
HOLDING = SWITCHING | {"be", "have", "use", "prefer", "start", ""}
JOB_NOUNS = frozenset(lexicon.terms_of("job role position gig"))
# What follows these is not affirmed.
DENYING_LINKS = frozenset({"not", "insteadof", "than", "over", "without", "except"})


@dataclass
class Filling:
    slot: Slot
    value: Value
    # The groups that name the slot and give the value. The others are its context.
    used: list[Group]
    context: set[str] = field(default_factory=set)
    is_clear: bool = True
    # If so, the embedding model is asked whether the value is of the slot's sort.
    is_guess: bool = False

    @property
    def sorts_expected(self) -> frozenset[str]:
        if not self.is_guess:
            return frozenset()
        # One works for a person, but "at Wonka" can only be a firm that has their name.
        if self.slot.sort == "firm" and self.used[0].link == "at" and self.is_clear:
            return frozenset({"firm", "person"})
        return frozenset({self.slot.sort})


def unlisted_slot(terms: list[str], needs: Change = Change.MARKED) -> Slot:
    """A slot that only its words name, as in "my dentist is" or "for payroll"."""
    return Slot(f"of:{' '.join(terms)}", needs)


def value_groups(clause: Clause) -> list[Group]:
    """The groups that may hold the value which the clause affirms."""
    groups = [
        group for group in clause.groups if group.link not in DENYING_LINKS | {"from"}
    ]
    if clause.verb in SWITCHING:
        target = clause.group("to", "onto", "into") or clause.group("with", "for", "in")
        if target:
            return groups[groups.index(target) :]
        return [group for group in groups if group.link == ","]
    if clause.verb == "prefer":
        return [group for group in groups if group.link != "to" or group is groups[0]]
    return groups
