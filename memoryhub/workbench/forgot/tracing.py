"""Follows a statement, as things stood at a reply, to the step that failed."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import Q

from memoryhub.chat.prompting.recalling import WITHOUT_RECALL
from memoryhub.conversations.models import ContextItem
from memoryhub.learning.learner import UNFINISHED
from memoryhub.memories.models import Memory, Retraction, Revision, Source
from memoryhub.memories.retractions import statement_digest
from memoryhub.workbench import reasons
from memoryhub.workbench.forgot.causes import Cause
from memoryhub.workbench.forgot.clues import telling_terms
from memoryhub.workbench.forgot.complaints import Complaint
from memoryhub.workbench.forgot.matching import MOST_TERMS, Match, share_held
from memoryhub.workbench.forgot.statements import Saying, Statement

Status = Memory.Status
Kind = ContextItem.Kind
Part = ContextItem.Part
Dropped = ContextItem.Dropped
AS_MEMORY = "It was among the memories that the agent was given."
IN_PROFILE = "It was in the customer's profile, which the agent was given."
IN_CONVERSATION = "It was in the part of this conversation that the agent could read."
AS_MESSAGE = "The agent was given the customer's earlier message."
IN_SUMMARY = "It was in the agent's summary of this conversation."
OUT_OF_VIEW = "By then the message was too far back for the agent to read."
NO_REPLY = "No reply came before this message, so there is none to check."
UNRECORDED = (
    "The reply was made outside MemoryHub, or the record of what it was given has "
    "expired."
)
BUILT_IN = "No language model answered. The built-in responder only quotes memories."
OWN_MODEL = "Your own application made the reply, so check that it passes memory on."


@dataclass
class Trace:
    cause: Cause
    # Says more about the step that failed.
    detail: str = ""
    statement: Statement | None = None
    # How it reached the agent, if it did.
    given: str = ""
    # Why it is no memory, if it reached the agent all the same.
    unlearned: str = ""
    # The memory that had taken its place.
    successor: Memory | None = None


class Tracer:
    def __init__(self, complaint: Complaint, statement: Statement) -> None:
        self.complaint = complaint
        self.statement = statement
        self.memory = statement.memory
        self.saying = statement.saying
        self._items = complaint.prompt.items if complaint.prompt else []

    def _trace(self, cause: Cause, detail: str = "") -> Trace:
        return Trace(cause, detail, self.statement)

    def trace(self) -> Trace:
        if self.statement.user != self.complaint.user:
            return self._trace(
                Cause.OTHER_USER, "Each account has its own memories, and shares none."
            )
        # These hold even if the words were in view: the agent is told that they lapsed.
        if lapsed := self._lapsed():
            return lapsed
        if given := self.how_given():
            return self._ignored(given)
        if self.memory is None:
            return self._not_learned()
        return self._barred(self.memory) or self._left_out(self.memory)

    def as_wrong(self) -> Trace:
        detail = "It may have been misread, or things may have changed since."
        return Trace(Cause.WRONG, detail, self.statement, self.how_given())

    def status(self) -> str:
        """The memory's status at the reply. Empty if it wasn't there yet."""
        memory, then = self.memory, self.statement.then
        if memory is None:
            return ""
        if self.complaint.prompt:
            return then.status if then else ""
        # An import learns all at once, so only the order of the messages can tell.
        if self._successor:
            return Status.SUPERSEDED
        status = then.status if then else memory.status
        if status == Status.SUPERSEDED and memory.superseded_by_id:
            return Status.ACTIVE
        return status

    @cached_property
    def _successor(self) -> Memory | None:
        """What had replaced it by then. The two may have changed places since."""
        memory = self.memory
        assert memory is not None
        newer = memory.superseded_by
        if newer and memory.superseded_at and not newer.sources.exists():
            return newer if memory.superseded_at < self.complaint.said_at else None
        rivals = Q(memory=memory) | Q(memory__superseded_by=memory)
        if newer:
            rivals |= Q(memory=newer)
        said = Source.objects.filter(rivals, self.complaint.earlier("message__"))
        last = said.order_by("message__created_at", "message").last()
        if last is None or last.memory == memory:
            return None
        # A memory that staff or an app gave has no message to be older than.
        return last.memory if self.saying or last.memory == newer else None

    def _lapsed(self) -> Trace | None:
        if self.statement.corrected:
            return self._trace(Cause.CORRECTED, self._who_changed("content"))
        if self.memory is None:
            deletion = self._deletion()
            if deletion and deletion.created_at <= self.complaint.moment:
                return self._trace(
                    Cause.DELETED,
                    "Staff deleted it, it expired, or they asked to have it forgotten.",
                )
            return None
        status = self.status()
        if status == Status.SUPERSEDED:
            detail = "" if self._successor else self._who_changed("status")
            return Trace(
                Cause.SUPERSEDED, detail, self.statement, successor=self._successor
            )
        if status == Status.MUTED:
            return self._trace(Cause.MUTED, self._who_changed("status"))
        expires_at = self.memory.expires_at
        if expires_at and expires_at <= self.complaint.moment:
            return self._trace(Cause.EXPIRED, "It had been given an expiry date.")
        until = (self.statement.then or self.memory).until
        if status and until and until < self.complaint.day:
            return self._trace(
                Cause.ENDED, f"It was taken to hold only until {until:%-d %B %Y}."
            )
        return None

    def _who_changed(self, field: str) -> str:
        memory = self.memory or self.statement.corrected
        revisions = Revision.objects.filter(
            memory=memory, created_at__lte=self.complaint.moment
        )
        for revision in revisions.order_by("-version"):
            if field in revision.changed:
                reason = (
                    f" The reason given: {revision.reason}" if revision.reason else ""
                )
                return f"The change was made by {revision.author}.{reason}"
        return ""

    def _deletion(self) -> Retraction | None:
        assert self.saying is not None
        deletions = self.saying.message.retractions.filter(
            kind=Retraction.Kind.DELETED,
            sentence_digest=statement_digest(self.saying.sentence),
        )
        return deletions.first()

    def _own_items(self) -> list[ContextItem]:
        ref = self.memory.public_id if self.memory else None
        return [item for item in self._items if item.ref == ref]

    def how_given(self) -> str:
        """Where it stood in the recorded prompt. Empty if it wasn't there."""
        for item in self._own_items():
            if item.dropped in ("", Dropped.REPEATED):
                is_standing = item.part in (Part.PROFILE, Part.ALWAYS)
                return IN_PROFILE if is_standing else AS_MEMORY
        sayings = self.statement.sayings
        if any(map(self._is_in_window, sayings)):
            return IN_CONVERSATION
        shown = [item for item in self._items if not item.dropped]
        for item in shown:
            for saying in sayings:
                is_its_message = item.ref == saying.message.public_id
                if (
                    is_its_message
                    and item.kind == Kind.MESSAGE
                    and self._has(item, saying)
                ):
                    return AS_MESSAGE
        terms = telling_terms(self.statement.text)
        for item in shown:
            if (
                item.kind == Kind.SUMMARY
                and share_held(terms, item.content) >= MOST_TERMS
            ):
                return IN_SUMMARY
        return ""

    def _has(self, item: ContextItem, saying: Saying) -> bool:
        """A prompt may have only a part of a long message."""
        return share_held(telling_terms(saying.sentence), item.content) >= MOST_TERMS

    def _is_here(self, saying: Saying) -> bool:
        return saying.message.session_id == self.complaint.message.session_id

    def _is_in_window(self, saying: Saying) -> bool:
        prompt = self.complaint.prompt
        if prompt is None or not self._is_here(saying):
            return False
        return any(seq == saying.message.seq for seq, _ in prompt.context.window)

    def _ignored(self, given: str) -> Trace:
        assert self.complaint.reply is not None
        by_origin = {"builtin": BUILT_IN, "": OWN_MODEL}
        detail = by_origin.get(
            self.complaint.reply.origin,
            "Memory did its part. The agent's instructions or its model must change.",
        )
        unlearned = ""
        if self.memory is None:
            unlearned = self._why_not_learned()
        return Trace(Cause.IGNORED, detail, self.statement, given, unlearned)

    def _why_not_learned(self) -> str:
        assert self.saying is not None
        if self._deletion():
            return "Its memory has been deleted since."
        wanted = telling_terms(self.saying.sentence)
        return reasons.why_not_learned(self.saying.message, wanted)

    def _not_learned(self) -> Trace:
        assert self.saying is not None
        if self._deletion():
            return self._trace(
                Cause.NO_RECORD,
                "Its memory has been deleted since, and with it the record of its use.",
            )
        detail = self._why_not_learned()
        if self.complaint.prompt is None:
            detail += f" {self._why_no_record()}"
        elif self._is_here(self.saying):
            detail += f" {OUT_OF_VIEW}"
        if self.saying.message.learning in UNFINISHED and self.complaint.user:
            return self._trace(Cause.LEARNED_LATE, detail)
        return self._trace(Cause.NEVER_LEARNED, detail)

    def _why_no_record(self) -> str:
        return UNRECORDED if self.complaint.reply else NO_REPLY

    def _barred(self, memory: Memory) -> Trace | None:
        """What kept it from the agent whatever was asked."""
        status = self.status()
        version = self.complaint.version
        if not status:
            return self._trace(
                Cause.LEARNED_LATE, "Their message was only read after this reply."
            )
        if status == Status.PENDING:
            return self._trace(
                Cause.IN_REVIEW, "It sounded unsure, so it was held for review."
            )
        if not version.memory or not version.memory_tokens:
            return self._trace(Cause.MEMORY_OFF, "A developer can turn its memory on.")
        if memory.agent and memory.agent_id != version.agent_id:
            return self._trace(
                Cause.ANOTHER_AGENTS,
                f"It is private to {memory.agent.name}, and "
                f"{version.agent.name} replied.",
            )
        if detail := self._why_unreadable(memory):
            return self._trace(Cause.NOT_READABLE, detail)
        if not version.recall_limit:
            return self._trace(
                Cause.MEMORY_OFF, "Its recall limit is 0. A developer can raise that."
            )
        return None

    def _why_unreadable(self, memory: Memory) -> str:
        dropped = {item.dropped for item in self._own_items()}
        later = memory.revisions.filter(created_at__gt=self.complaint.moment)
        has_changed = any("access" in revision.changed for revision in later)
        is_write_only = memory.access == Memory.Access.WRITE
        if Dropped.NO_ACCESS in dropped or (is_write_only and not has_changed):
            return "Its settings only let them change it."
        # A revision says that the access changed, but not from what.
        if has_changed and not is_write_only and not dropped:
            return "This is the likely cause: its access has been changed since."
        return ""

    def _left_out(self, memory: Memory) -> Trace:
        if self.complaint.prompt is None:
            return self._trace(Cause.NO_RECORD, self._why_no_record())
        context = self.complaint.prompt.context
        for item in self._own_items():
            if item.dropped == Dropped.BUDGET and item.part != Part.FURTHER:
                return self._trace(
                    Cause.CUT, "An agent is given only so much at a time."
                )
            if item.dropped == Dropped.PROFILE_FULL:
                return self._trace(Cause.CUT, "Their profile was full.")
            if item.dropped == Dropped.KEPT_OUT:
                return self._trace(Cause.KEPT_OUT, self._who_changed("in_profile"))
            if item.dropped == Dropped.RANKED_LOW:
                return self._trace(
                    Cause.RANKED_LOW,
                    f"The agent takes {context.agent_version.recall_limit} at most, "
                    "and others came first.",
                )
        if any(WITHOUT_RECALL in warning for warning in context.warnings):
            return self._trace(Cause.SEARCH_FAILED, "The reply was made without it.")
        if (context.searched or {}).get("small_talk"):
            return self._trace(
                Cause.RANKED_LOW,
                "Their message read as small talk, for which nothing is looked up.",
            )
        return self._trace(
            Cause.RANKED_LOW, "It had too little in common with what they had asked."
        )


def trace_of(complaint: Complaint, match: Match) -> Trace:
    """Of the statements that say the same, that which came nearest to the reply."""
    tracers = [Tracer(complaint, statement) for statement in match.statements]
    if match.is_disputed:
        in_use = [one for one in tracers if one.status() == Status.ACTIVE]
        if in_use:
            return in_use[0].as_wrong()
    traces = [tracer.trace() for tracer in tracers]
    return max(traces, key=_progress)


def _progress(trace: Trace) -> tuple[int, bool]:
    has_memory = trace.statement is not None and trace.statement.memory is not None
    return trace.cause.stage, has_memory
