"""Fills a prompt's memory: the profile, and then facts and past messages by rank."""

from collections import Counter
from collections.abc import Iterator
from heapq import merge

from memoryhub.chat.prompting import gathering, quoting
from memoryhub.chat.prompting.block import Block
from memoryhub.chat.prompting.candidates import is_asked_for_only
from memoryhub.chat.prompting.quiet import Quiet
from memoryhub.chat.prompting.quoting import Section
from memoryhub.chat.prompting.recalling import Material
from memoryhub.chat.prompting.repeats import Said
from memoryhub.conversations.models import ContextItem, Message
from memoryhub.conversations.window import Turn
from memoryhub.language.asking import Reliance
from memoryhub.language.registry import current_language
from memoryhub.memories.models import Memory
from memoryhub.recall.hits import Hit

Kind = ContextItem.Kind
Part = ContextItem.Part
Dropped = ContextItem.Dropped
# How many facts, and how many messages, are recorded for each reason to leave one out.
MOST_RECORDED = 5
# After so many have been too long for what is left, the memory is full.
MOST_MISFITS = 6
# So many relevant facts come before any message.
LEADING_FACTS = 2
# The other facts' scores count this much beside those of messages.
FACT_WEIGHT = 0.85
# Only so many facts, and as many messages, keep all their signals in the record.
MOST_EXPLAINED = 8
LONGEST_SMALL_TALK = 60
MAIN_SIGNALS = ("similarity", "coverage")


def _worth(hit: Hit) -> float:
    if isinstance(hit.record, Memory):
        return FACT_WEIGHT * hit.score
    return hit.score


class Filling:
    """Makes the items of the profile and of what was found, shown or left out."""

    def __init__(self, material: Material, block: Block) -> None:
        self.material = material
        self.block = block
        self._cap = material.situation.version.recall_cap
        self._fresh_refs = material.situation.fresh_refs
        # By the id of their memory or message.
        self._items: dict[str, ContextItem] = {}
        self._recorded: Counter[tuple[str, str]] = Counter()
        self._taken: Counter[str] = Counter()
        self._explained: Counter[str] = Counter()
        self._misfits = 0
        self._facts = {hit.record.public_id: hit for hit in material.found.facts}
        self._quiet = Quiet(material.found.citations)
        self._said = Said({}, material.session_pk, [])
        self._note_facts(gathering.kept(material.variables))

    def _note_facts(self, items: list[ContextItem]) -> None:
        for item in items:
            if item.version:
                self._said.add_fact(item.ref, item.content)

    def start(self, window: list[Turn]) -> None:
        """Takes note of the window, and of every fact that has a line by now."""
        material = self.material
        self._said = Said(material.found.citations, material.session_pk, window)
        self._note_facts(gathering.kept(material.variables))
        self._note_facts([line.item for line in self.block.lines])

    @property
    def items(self) -> list[ContextItem]:
        """Facts and then messages, each by rank, and then the rest of the profile."""
        found = self.material.found
        refs = [hit.record.public_id for hit in found.facts + found.messages]
        in_order = dict.fromkeys([*refs, *self._items])
        return [self._items[ref] for ref in in_order if ref in self._items]

    def _record(self, item: ContextItem, dropped: str = "") -> None:
        item.dropped = dropped or item.dropped
        if item.dropped:
            self._recorded[item.kind, item.dropped] += 1
            if self._recorded[item.kind, item.dropped] > MOST_RECORDED:
                return
        self._items[item.ref] = item

    def _leave_out(self, hit: Hit, reason: str) -> None:
        if self._recorded[hit.kind, reason] < MOST_RECORDED:
            self._record(self._scored(gathering.hit_item(hit), hit), reason)

    def _scored(self, item: ContextItem, hit: Hit) -> ContextItem:
        item.score = hit.score
        item.signals = hit.signals
        self._explained[hit.kind] += 1
        if self._explained[hit.kind] > MOST_EXPLAINED or not hit.relevant:
            known = [name for name in MAIN_SIGNALS if hit.signals.get(name)]
            item.signals = {name: hit.signals[name] for name in known}
        return item

    def add_profile(self, limit: int) -> None:
        """Before `start`, its lines depend on nothing that the conversation holds."""
        always_on = {line.item.ref for line in self.material.always_on}
        for memory in self.material.profile.memories:
            if memory.public_id in always_on or self._said.has_line(memory.public_id):
                continue
            item = gathering.memory_item(memory, part=Part.PROFILE)
            self._add_fact(item, memory, Section.PROFILE, limit)

    def _add_fact(
        self, item: ContextItem, memory: Memory, section: Section, limit: int
    ) -> bool:
        """A fact that a message in the prompt states is listed, but gets no line."""
        if self._said.holds(memory):
            item.rendered = ""
        elif self.block.add(quoting.fact_as_line(item, memory, section), limit):
            self._said.add_fact(item.ref, item.content)
        self._record(item)
        return not item.dropped

    def add_found(self, limit: int) -> None:
        for hit in self._by_rank():
            if isinstance(hit.record, Memory):
                self._offer_fact(hit, hit.record, limit)
            else:
                self._offer_message(hit, hit.record, limit)
        for memory in self.material.profile.left_out:
            if memory.public_id not in self._items and not self._said.holds(memory):
                self._record(gathering.memory_item(memory), Dropped.PROFILE_FULL)

    def _by_rank(self) -> Iterator[Hit]:
        found = self.material.found
        leading = [hit for hit in found.facts[:LEADING_FACTS] if hit.relevant]
        yield from leading
        others = found.facts[len(leading) :]
        yield from merge(others, found.messages, key=_worth, reverse=True)

    def _is_capped(self, hit: Hit) -> bool:
        return self._cap is not None and self._taken[hit.kind] >= self._cap

    def _why_no_room(self, hit: Hit) -> str:
        if self._is_capped(hit):
            return Dropped.RANKED_LOW if hit.relevant else Dropped.IRRELEVANT
        if self._misfits >= MOST_MISFITS:
            return Dropped.BUDGET
        return ""

    def _count(self, hit: Hit, was_taken: bool) -> None:
        if was_taken:
            self._taken[hit.kind] += 1
        else:
            self._misfits += 1

    def _mark_as_recalled(self, item: ContextItem, hit: Hit) -> None:
        """A line of the profile counts as recalled too, if it passes the cut."""
        if item.dropped or item.ref in self._fresh_refs:
            return
        if hit.relevant and not self._is_capped(hit):
            self._scored(item, hit)
            self._taken[hit.kind] += 1

    def _offer_fact(self, hit: Hit, memory: Memory, limit: int) -> None:
        ref = memory.public_id
        if ref in self._items:
            if self._items[ref].score is None:
                self._mark_as_recalled(self._items[ref], hit)
            return
        reason = self._why_not_fact(hit, memory)
        if reason in (Dropped.SUPERSEDED, Dropped.REPEATED) and not hit.relevant:
            return
        if reason:
            self._leave_out(hit, reason)
            return
        part = Part.RECALLED if hit.relevant else Part.FURTHER
        item = self._scored(gathering.memory_item(memory, part=part), hit)
        self._count(hit, self._add_fact(item, memory, Section.RECALLED, limit))

    def _why_not_fact(self, hit: Hit, memory: Memory) -> str:
        ref = memory.public_id
        if memory.status == Memory.Status.SUPERSEDED:
            return Dropped.SUPERSEDED
        if self._said.has_line(ref) or ref in self._fresh_refs:
            return Dropped.REPEATED
        if not hit.relevant and is_asked_for_only(memory):
            return Dropped.IRRELEVANT if memory.name else Dropped.KEPT_OUT
        if not hit.relevant and self._said.holds(memory):
            return Dropped.REPEATED
        return self._why_no_room(hit)

    def _why_not_message(self, hit: Hit, message: Message) -> str:
        if reason := self._quiet.why_not(message, hit.relevant):
            return reason
        session = self.material.situation.session
        is_cleared = (
            session is not None
            and message.session_id == session.pk
            and message.seq < session.history_start
        )
        # Whoever cleared a history wanted a fresh start.
        if is_cleared and not hit.relevant:
            return Dropped.IRRELEVANT
        return self._why_no_room(hit)

    def _tells_nothing(self, hit: Hit) -> bool:
        """What was asked on a day is what was talked about then."""
        if gathering.only_asks(hit.excerpt):
            return not (hit.relevant and hit.signals.get("date"))
        if hit.relevant or len(hit.excerpt) > LONGEST_SMALL_TALK:
            return False
        reliance = current_language().search.reliance_of(hit.excerpt)
        return reliance in (Reliance.SMALL_TALK, Reliance.ASSENT)

    def _offer_message(self, hit: Hit, message: Message, limit: int) -> None:
        reason = self._why_not_message(hit, message)
        if reason and self._recorded[hit.kind, reason] >= MOST_RECORDED:
            return
        if self._tells_nothing(hit):
            self._leave_out(hit, Dropped.SAYS_NOTHING)
            return
        if reason:
            self._leave_out(hit, reason)
            return
        # Without its fact's last day, the message would read as still true.
        for citation in self.material.found.citations.get(message.pk, ()):
            fact = self._facts.get(citation.ref)
            if fact and isinstance(fact.record, Memory) and fact.record.until:
                self._offer_fact(fact, fact.record, limit)

        excerpt = gathering.excerpt_of(hit)
        if not hit.relevant:
            excerpt = self._quiet.without_doubts(message, excerpt)
            if not excerpt:
                self._leave_out(hit, Dropped.IN_REVIEW)
                return
        news = self._said.news_in(message, excerpt)
        if not news:
            if hit.relevant:
                self._leave_out(hit, Dropped.REPEATED)
            return
        part = Part.RECALLED if hit.relevant else Part.FURTHER
        item = self._scored(gathering.message_item(message, news, part), hit)
        was_taken = self.block.add(quoting.message_as_line(item, message), limit)
        if was_taken:
            self._said.add_message(message, excerpt, news)
        self._record(item)
        self._count(hit, was_taken)
