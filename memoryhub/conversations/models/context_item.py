"""One thing that a prompt used or left out."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from django.db import models

from memoryhub.conversations.models.context_fields import DELETED
from memoryhub.conversations.models.spans import Span
from memoryhub.text.masking import Rewrite
from memoryhub.text.quoting import quote


def is_unasked(part: str | None, score: float | None) -> bool:
    """Whether such an item was offered whatever its relevance."""
    return part == "further" or (part == "profile" and score is None)


@dataclass(eq=False, kw_only=True)
class ContextItem:
    """Something that a prompt used or left out, as it read then.

    It is no row: a prompt's items are stored together, in an `ItemList`.
    """

    class Kind(models.TextChoices):
        VARIABLE = "variable"
        MEMORY = "memory"
        MESSAGE = "message"
        SUMMARY = "summary"
        CORRECTION = "correction"
        TURN = "turn"

    class Part(models.TextChoices):
        ALWAYS = "always", "Always in the prompt"
        # With a score, it passed the relevance cut too.
        PROFILE = "profile", "In the profile"
        RECALLED = "recalled", "Relevant"
        FURTHER = "further", "Below the relevance cut"

    class Dropped(models.TextChoices):
        IRRELEVANT = "irrelevant", "Not relevant enough"
        RANKED_LOW = "ranked_low", "Ranked below the agent's recall limit"
        BUDGET = "budget", "Cut by the token budget"
        SUPERSEDED = "superseded", "Superseded by a newer fact"
        REPEATED = "repeated", "Already in the prompt"
        NO_ACCESS = "no_access", "The agent may not read it"
        PROFILE_FULL = "profile_full", "The profile was full"
        KEPT_OUT = "kept_out", "Kept out of the profile, and not relevant"
        IN_REVIEW = "in_review", "Its fact waits for review, and it isn't relevant"
        EXPIRED = "expired", "Its fact has expired"
        SAYS_NOTHING = "says_nothing", "Only a question, or small talk"

    position: int = 0
    kind: str = ""
    # Why a fact or a past message was offered. None for the rest, and in older records.
    part: str | None = None
    # The public id of a memory or a message, which the item outlives.
    ref: str = ""
    version: int | None = None
    content: str = ""
    # Where `content` stands in the text of `ref`, if it is stored only there.
    span: Span | None = None
    # Its text in the prompt. With a `part`, only what stands before the quoted content.
    # Empty if it has no line, as when a message in the prompt states the fact.
    rendered: str = ""
    score: float | None = None
    signals: dict[str, Any] = field(default_factory=dict)
    dropped: str = ""
    scrubbed: bool = False

    @property
    def kind_label(self) -> str:
        return self.Kind(self.kind).label

    @property
    def dropped_label(self) -> str:
        return self.Dropped(self.dropped).label

    @property
    def is_unasked(self) -> bool:
        return is_unasked(self.part, self.score)

    @property
    def shown(self) -> str:
        """Its text in the prompt."""
        if not self.part or not self.rendered:
            return self.rendered
        if self.scrubbed:
            return f"{DELETED}\n"
        return f"{self.rendered}{quote(self.content)}\n"

    @property
    def is_recalled(self) -> bool:
        """Whether it is a memory or a message that was shown, and not as filling."""
        if self.dropped or self.part == self.Part.FURTHER:
            return False
        if self.part == self.Part.PROFILE:
            return self.score is not None
        # Only a stored memory has a version.
        return bool(self.version) or self.kind == self.Kind.MESSAGE

    def rewritten(self, rewrite: Rewrite) -> Self:
        """A changed copy, or else the item itself.

        The content is rewritten inside `rendered` too, where escapes could hide it.
        """
        content = rewrite(self.content)
        rendered = rewrite(self.rendered.replace(quote(self.content), quote(content)))
        if (content, rendered) == (self.content, self.rendered):
            return self
        return replace(self, content=content, rendered=rendered, span=None)

    def scrub(self) -> None:
        self.content = DELETED
        self.span = None
        self.scrubbed = True
        if self.rendered:
            self.rendered = DELETED
