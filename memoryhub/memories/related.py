"""Finds, among a user's facts, the few that a statement may repeat or replace."""

import numpy as np
from django.db.models import BigIntegerField, QuerySet
from django.db.models.functions import Coalesce

from memoryhub.language.meanings import Reading
from memoryhub.language.words import term_code
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import Scope, unexpired
from memoryhub.text.terms import decode_terms

# They bound the work for each fact, however many the user has.
MOST_ACTIVE = 10
MOST_OTHERS = 4
# Sharing a slot counts for more than any number of shared words.
SAME_SLOT = 1000


def own_facts(scope: Scope) -> QuerySet[Memory]:
    """The user's facts that are shared, or private to the scope's agent."""
    agents = [0]
    if scope.agent:
        agents.append(scope.agent.pk)
    # The alias keeps SQLite off the index of agents, which matches most rows.
    facts = Memory.objects.alias(
        agent_or_zero=Coalesce("agent", 0, output_field=BigIntegerField())
    )
    own = facts.filter(unexpired(), user=scope.user, name="", agent_or_zero__in=agents)
    return own.defer("vector")


class RelatedFacts:
    """Reads each fact's terms once, so it should last no longer than one message.

    It goes by terms as well as slots, since a fact may have been stored under a slot
    that it wouldn't be given today.
    """

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._rows: list[tuple[int, str, str, str]] = []

    def _load_newer(self) -> None:
        last_pk = self._rows[-1][0] if self._rows else 0
        newer = own_facts(self._scope).filter(pk__gt=last_pk)
        self._rows += sorted(newer.values_list("pk", "status", "slot", "terms"))

    def _scores(self, reading: Reading) -> np.ndarray:
        """For each row, the weight of the cues that it holds. Rare ones weigh more."""
        held = [terms for _, _, _, terms in self._rows]
        codes = decode_terms(" ".join(held))
        owners = np.repeat(np.arange(len(held)), [(len(t) + 1) // 9 for t in held])
        is_cue = np.isin(codes, [term_code(cue) for cue in reading.cues])
        _, which, counts = np.unique(
            codes[is_cue], return_inverse=True, return_counts=True
        )
        weights = np.log1p(len(held) / counts)[which]
        scores = np.bincount(owners[is_cue], weights, minlength=len(held))
        slots = {claim.slot for claim in reading.claims if claim.has_one_value}
        # A slot that is made of the user's words is stored as a code.
        slots |= {f"{term_code(slot):08x}" for slot in slots}
        in_slot = np.array([slot in slots for _, _, slot, _ in self._rows])
        return scores + SAME_SLOT * in_slot

    def to(self, reading: Reading) -> list[Memory]:
        """The facts of any status that have most in common with it, best first."""
        self._load_newer()
        if not self._rows:
            return []
        scores = self._scores(reading)
        is_active = np.array([row[1] == Memory.Status.ACTIVE for row in self._rows])
        # Of two that score alike, the newer comes first.
        ranked = np.argsort(scores, kind="stable")[::-1]
        ranked = ranked[scores[ranked] > 0]
        active = ranked[is_active[ranked]][:MOST_ACTIVE]
        others = ranked[~is_active[ranked]][:MOST_OTHERS]
        pks = [self._rows[index][0] for index in (*active, *others)]
        found = Memory.objects.defer("vector").in_bulk(pks)
        return [found[pk] for pk in pks if pk in found]
