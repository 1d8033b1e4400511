"""Works out how a candidate stands to the facts that are known. Changes nothing."""

from dataclasses import dataclass, field
from functools import cache

from memoryhub.conversations.models import Message
from memoryhub.language.candidates import Candidate
from memoryhub.language.registry import current_language
from memoryhub.memories import retractions
from memoryhub.memories.comparing import Verdict, repeats, verdicts
from memoryhub.memories.likeness import Likeness
from memoryhub.memories.models import Memory
from memoryhub.memories.related import RelatedFacts, own_facts
from memoryhub.memories.scopes import Scope

Status = Memory.Status


@dataclass
class Standing:
    # The earlier facts that it replaces.
    replaced: list[Memory] = field(default_factory=list)
    # A fact that was stated later, and replaces it.
    successor: Memory | None = None
    # The facts that may not hold beside it, the likeliest first.
    doubted: list[Memory] = field(default_factory=list)


class Rivals:
    """Compares the facts of one message with those in `scope`."""

    def __init__(self, scope: Scope, message: Message) -> None:
        self._scope = scope
        self._message = message
        self._related = RelatedFacts(scope)
        self._likeness = Likeness()
        # Each fact meets much the same earlier ones. The cache ends with the message,
        # so that no text stays in the process.
        self.read = cache(current_language().facts.read)

    def prepare(self, candidate: Candidate) -> None:
        """Asks the embedding model what the comparison will need. Hold no lock."""
        claims = self.read(candidate.text).claims
        if any(claim.expects or (claim.wording and claim.change) for claim in claims):
            with self._likeness.asking():
                self._by_wording(candidate, self.related_to(candidate))

    def related_to(self, candidate: Candidate) -> list[Memory]:
        return self._related.to(self.read(candidate.text))

    def repeated_by(
        self, candidate: Candidate, related: list[Memory], *, has_an_end: bool
    ) -> Memory | None:
        """The fact that already says this in other words."""
        reading = self.read(candidate.text)
        for fact in related:
            if fact.public_id in (*candidate.replaces, *candidate.ends):
                continue
            # Working from home today is not working from home.
            lasts_alike = has_an_end == (fact.until is not None)
            if lasts_alike and repeats(reading, self.read(fact.content)):
                return fact
        return None

    def standing(
        self, candidate: Candidate, related: list[Memory], *, has_an_end: bool
    ) -> Standing:
        if candidate.decided:
            standing = self._as_decided(candidate)
        else:
            standing = self._by_wording(candidate, related)
        for fact in list(standing.replaced):
            # What will end can't take the place of what won't.
            is_outlasted = has_an_end and fact.until is None and not candidate.decided
            if is_outlasted or not self.may_change(fact, candidate):
                standing.replaced.remove(fact)
                standing.doubted.insert(0, fact)
        return standing

    def named(self, refs: tuple[str, ...]) -> list[Memory]:
        """The active facts with these ids."""
        if not refs:
            return []
        facts = own_facts(self._scope).filter(public_id__in=refs, status=Status.ACTIVE)
        return list(facts.order_by("pk"))

    def is_earlier(self, fact: Memory) -> bool:
        return fact.stated_at <= self._message.created_at

    def may_change(self, fact: Memory, candidate: Candidate) -> bool:
        # A private agent's news must not retire what the other agents know.
        if self._scope.agent and fact.agent_id is None:
            return False
        if candidate.decided:
            return not retractions.was_corrected(fact)
        return not retractions.was_corrected(fact, away_from=candidate.text)

    def _as_decided(self, candidate: Candidate) -> Standing:
        named = self.named(candidate.replaces)
        earlier = [fact for fact in named if self.is_earlier(fact)]
        later = [fact for fact in named if not self.is_earlier(fact)]
        return Standing(earlier, successor=later[0] if later else None)

    def _by_wording(self, candidate: Candidate, related: list[Memory]) -> Standing:
        facts = current_language().facts
        reading = self.read(facts.as_meant(candidate.text, self._message.text))
        said_on = self._message.said_on
        current = [
            fact
            for fact in related
            if fact.status == Status.ACTIVE and (fact.until or said_on) >= said_on
        ]
        earlier = [fact for fact in current if self.is_earlier(fact)]
        theirs = [self.read(fact.content) for fact in earlier]
        standing = Standing()
        found = verdicts(reading, theirs, self._likeness)
        is_firm = Verdict.REPLACED in found and not facts.is_hedged(
            candidate.text, self._message.text
        )
        for fact, verdict in zip(earlier, found, strict=True):
            if verdict == Verdict.REPLACED and is_firm:
                standing.replaced.append(fact)
            elif verdict:
                standing.doubted.append(fact)
        for fact in current:
            if self.is_earlier(fact):
                continue
            (verdict,) = verdicts(self.read(fact.content), [reading], self._likeness)
            if verdict == Verdict.REPLACED and fact.until is None:
                standing.successor = standing.successor or fact
            elif verdict:
                standing.doubted.append(fact)
        return standing
