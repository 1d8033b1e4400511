"""The record of a prompt."""

from typing import Any

from django.db import models
from django.utils import timezone

from memoryhub.accounts.models import EndUser, Project
from memoryhub.agents.models import AgentVersion
from memoryhub.conversations.models.context_fields import (
    DeflatedField,
    QueryField,
    WindowField,
)
from memoryhub.conversations.models.session import Session
from memoryhub.core import ids
from memoryhub.ownership import shapes
from memoryhub.ownership.declaration import Audience, Ownership
from memoryhub.ownership.records import OwnedRecord
from memoryhub.text.masking import Rewrite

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

    Each remembered text is an item of its `ItemList`, where a deletion can scrub it.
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
    query = QueryField(blank=True)
    # True if an empty `query` stands for the text of the message at `question_seq`.
    query_is_question = models.BooleanField(null=True, blank=True)
    # How the query was read: what `Query.described` gives beside the text, if anything.
    # Null if nothing was searched for.
    searched = models.JSONField(null=True, blank=True)
    question_seq = models.PositiveIntegerField(null=True)
    # The system prompt in pieces: literal text, or the position of an item.
    layout = DeflatedField(default=list)
    # The memory that went with the user's message: a `layout`, and the index in
    # `window` that it stands `before`.
    beside = DeflatedField(null=True, blank=True)
    # [seq, message] for the rest of the prompt.
    window = WindowField(default=list)
    # True if those are the pieces of `shaping`. Older records hold whole messages.
    in_pieces = models.BooleanField(null=True, blank=True)
    # The settings that the last request did without. Some change its messages.
    left_out = models.JSONField(null=True, blank=True)
    tokens = DeflatedField(default=dict)
    timings = DeflatedField(default=dict)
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
