"""The record of a prompt, and of each thing that it used or left out."""

from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from memoryhub.accounts.models import EndUser, Project
from memoryhub.agents.models import AgentVersion
from memoryhub.conversations.models.context_fields import (
    DELETED,
    ItemTextField,
    SignalsField,
    WindowField,
)
from memoryhub.conversations.models.session import Session
from memoryhub.core import ids
from memoryhub.ownership import shapes
from memoryhub.ownership.declaration import Audience, Ownership
from memoryhub.ownership.records import OwnedRecord
from memoryhub.text.masking import Rewrite
from memoryhub.text.quoting import quote

# The keys of `Context.searched` that quote other messages and memories.
QUOTING_KEYS = ("turns", "names")


def _searched_words(searched: Any, rewrite: Rewrite) -> Any:
    rewritten = dict(searched)
    for key in searched.keys() & QUOTING_KEYS:
        rewritten[key] = shapes.words(searched[key], rewrite)
    if "dates" in searched:
        rewritten["dates"] = [
            days | {"words": rewrite(days["words"])} for days in searched["dates"]
        ]
    return rewritten


class Context(OwnedRecord):
    """What went into one reply.

    Each remembered text is kept in an item of its own, so that a deletion can scrub it.
    """

    public_id = models.CharField(max_length=40, unique=True, default=ids.context_id)
    project = models.ForeignKey(Project, models.CASCADE, related_name="contexts")
    session = models.ForeignKey(
        Session, models.CASCADE, null=True, related_name="contexts"
    )
    user = models.ForeignKey(
        EndUser, models.CASCADE, null=True, related_name="contexts"
    )
    agent_version = models.ForeignKey(AgentVersion, models.RESTRICT, related_name="+")
    model = models.CharField(max_length=200, blank=True)
    backend = models.CharField(max_length=40, blank=True)
    query = models.TextField(blank=True)
    # How the query was read: what `Query.described` gives beside the text, if anything.
    # Null if nothing was searched for.
    searched = models.JSONField(null=True, blank=True)
    question_seq = models.PositiveIntegerField(null=True)
    # The system prompt in pieces: literal text, or the position of an item.
    layout = models.JSONField(default=list)
    # The memory that went with the user's message: a `layout`, and the index in
    # `window` that it stands `before`.
    beside = models.JSONField(null=True, blank=True)
    # [seq, message] for the rest of the prompt.
    window = WindowField(default=list)
    # True if those are the pieces of `shaping`. Older records hold whole messages.
    in_pieces = models.BooleanField(null=True, blank=True)
    # The settings that the last request did without. Some change its messages.
    left_out = models.JSONField(null=True, blank=True)
    tokens = models.JSONField(default=dict)
    timings = models.JSONField(default=dict)
    warnings = models.JSONField(default=list)
    # The provider's count of tokens, summed over the turn's rounds.
    usage = models.JSONField(null=True, blank=True)
    # Why it got no reply: a code, and what the caller was told, which may quote a user.
    error = models.CharField(max_length=40, blank=True)
    error_message = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    ownership = Ownership(
        kind="contexts",
        user="user",
        project="project",
        text={"query": shapes.words, "error_message": shapes.words},
        other_text={"window": shapes.numbered_messages, "searched": _searched_words},
        label="recorded prompts",
        audience=Audience.PROMPTS,
        reference=("public_id",),
        identity=("public_id",),
        restored_with="session",
    )

    def __str__(self) -> str:
        return self.public_id

    @property
    def total_tokens(self) -> int:
        return sum(self.tokens.values())

    @property
    def failure(self) -> str:
        """How its model failed, in words. Empty if it didn't."""
        if not self.error.startswith("model_"):
            return ""
        return self.error_message or f"The model failed ({self.error})."


# The items that were shown whatever their relevance.
UNASKED = Q(part="further") | Q(part="profile", score=None)


class ContextItem(OwnedRecord):
    """Something that a prompt used or left out, as it read then."""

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

    context = models.ForeignKey(Context, models.CASCADE, related_name="items")
    position = models.PositiveIntegerField()
    kind = models.CharField(max_length=10, choices=Kind)
    # Why a fact or a past message was offered. Null for the rest, and in older records.
    part = models.CharField(max_length=10, choices=Part, null=True, blank=True)  # noqa: DJ001
    # The public id of a memory or a message. No foreign key: the item outlives it.
    ref = models.CharField(max_length=40, blank=True, db_index=True)
    version = models.PositiveIntegerField(null=True)
    content = ItemTextField(blank=True)
    # Where `content` stands in the text of `ref`, while it is stored only there.
    quoted_from = models.IntegerField(null=True, blank=True)
    quoted_length = models.IntegerField(null=True, blank=True)
    # Its text in the prompt. With a `part`, only what stands before the quoted content.
    # Empty if it has no line, as when a message in the prompt states the fact.
    rendered = models.TextField(blank=True)
    score = models.FloatField(null=True)
    signals = SignalsField(default=dict)
    dropped = models.CharField(max_length=12, choices=Dropped, blank=True)
    scrubbed = models.BooleanField(default=False)

    ownership = Ownership(
        kind="context_items",
        user="context__user",
        project="context__project",
        other_text={"content": shapes.words, "rendered": shapes.words},
        audience=Audience.PROMPTS,
        restored_with="context",
    )

    class Meta:
        ordering = ["position"]

    def __str__(self) -> str:
        return f"Context item {self.pk}"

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

    def rewritten(self, rewrite: Rewrite) -> dict[str, Any]:
        """Rewrites the content inside `rendered` too, where escapes could hide it."""
        content = rewrite(self.content)
        rendered = rewrite(self.rendered.replace(quote(self.content), quote(content)))
        if (content, rendered) == (self.content, self.rendered):
            return {}
        return {"content": content, "rendered": rendered}
