"""Sessions and all that hangs on them: messages, prompts, passages, notes, flags."""

from typing import Any

from django.db import models
from django.utils import timezone

from memoryhub.accounts.models import EndUser, Project
from memoryhub.agents.models import Agent, AgentVersion
from memoryhub.core import ids
from memoryhub.core.database import VectorField
from memoryhub.ownership import shapes
from memoryhub.ownership.declaration import Audience, Ownership
from memoryhub.ownership.records import OwnedRecord
from memoryhub.text.masking import Rewrite
from memoryhub.text.quoting import quote
from memoryhub.text.tokens import content_text

INSTRUCTION_ROLES = ("system", "developer")


class Session(OwnedRecord):
    """One conversation with an agent. It has at most one user."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="sessions")
    external_id = models.CharField("session id", max_length=200)
    user = models.ForeignKey(
        EndUser, models.CASCADE, null=True, blank=True, related_name="sessions"
    )
    agent = models.ForeignKey(Agent, models.RESTRICT, related_name="sessions")
    last_seq = models.PositiveIntegerField(default=0)
    message_count = models.PositiveIntegerField(default=0)
    # [seq, role, fingerprints] of deleted messages, so that a client's resent copy
    # isn't stored again.
    deleted_turns = models.JSONField(default=list, blank=True)
    # The history backend in use, and the one that a caller asked for, if any.
    backend = models.CharField(max_length=40, blank=True)
    chosen_backend = models.CharField(max_length=40, blank=True)
    # The seq at which the history begins. Clearing it moves this past the last message.
    history_start = models.PositiveIntegerField(default=1)
    # Changes with the history, so that a backend's older copy is recognised.
    history_version = models.BigIntegerField(default=ids.new_epoch)
    # The process that holds the history, if its backend lives in one.
    history_holder = models.CharField(max_length=40, blank=True)
    history_expires_at = models.DateTimeField(null=True, blank=True, db_index=True)
    # What has left the window, up to and including the message `summary_seq`.
    summary = models.TextField(blank=True)
    summary_seq = models.PositiveIntegerField(default=0)
    # The playground reply that is being written, and its last sign of life.
    reply_attempt = models.BigIntegerField(null=True, blank=True)
    reply_seen_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    # The date of the newest message, which a client may set in the past.
    last_message_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="sessions",
        user="user",
        project="project",
        other_text={"summary": shapes.words},
        label="conversations",
        reference=("external_id",),
        identity=("external_id",),
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "external_id"], name="one_session_per_id"
            )
        ]
        indexes = [models.Index(fields=["project", "-last_message_at", "-id"])]

    def __str__(self) -> str:
        return f"Session {self.pk}"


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
    question_seq = models.PositiveIntegerField(null=True)
    # The system prompt in pieces: literal text, or the position of an item.
    layout = models.JSONField(default=list)
    # [seq, message] for the rest of the prompt.
    window = models.JSONField(default=list)
    tokens = models.JSONField(default=dict)
    timings = models.JSONField(default=dict)
    warnings = models.JSONField(default=list)
    error = models.CharField(max_length=40, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    ownership = Ownership(
        kind="contexts",
        user="user",
        project="project",
        text={"query": shapes.words},
        other_text={"window": shapes.numbered_messages},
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


class ContextItem(OwnedRecord):
    """Something that a prompt used or left out, as it read then."""

    class Kind(models.TextChoices):
        VARIABLE = "variable"
        MEMORY = "memory"
        MESSAGE = "message"
        SUMMARY = "summary"
        CORRECTION = "correction"
        TURN = "turn"

    class Dropped(models.TextChoices):
        IRRELEVANT = "irrelevant", "Not relevant enough"
        RANKED_LOW = "ranked_low", "Ranked below the agent's recall limit"
        BUDGET = "budget", "Cut by the token budget"
        SUPERSEDED = "superseded", "Superseded by a newer fact"
        REPEATED = "repeated", "Already in the prompt"
        NO_ACCESS = "no_access", "The agent may not read it"

    context = models.ForeignKey(Context, models.CASCADE, related_name="items")
    position = models.PositiveIntegerField()
    kind = models.CharField(max_length=10, choices=Kind)
    # The public id of a memory or a message. No foreign key: the item outlives it.
    ref = models.CharField(max_length=40, blank=True, db_index=True)
    version = models.PositiveIntegerField(null=True)
    content = models.TextField(blank=True)
    rendered = models.TextField(blank=True)
    score = models.FloatField(null=True)
    signals = models.JSONField(default=dict)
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

    def rewritten(self, rewrite: Rewrite) -> dict[str, Any]:
        """Rewrites the content inside `rendered` too, where escapes could hide it."""
        content = rewrite(self.content)
        rendered = rewrite(self.rendered.replace(quote(self.content), quote(content)))
        if (content, rendered) == (self.content, self.rendered):
            return {}
        return {"content": content, "rendered": rendered}


class Message(OwnedRecord):
    """One message of a session's transcript."""

    class Role(models.TextChoices):
        SYSTEM = "system"
        DEVELOPER = "developer"
        USER = "user"
        ASSISTANT = "assistant"
        TOOL = "tool"

    class Learning(models.TextChoices):
        SKIPPED = "", "Not learned from"
        WAITING = "waiting"
        # It states too many facts for a request to wait for, so a job has it.
        QUEUED = "queued"
        WAITING_FOR_USER = "no_user"
        WAITING_FOR_MODEL = "model"
        DONE = "done"

    class Origin(models.TextChoices):
        CLIENT = "", "Sent by the client"
        MODEL = "model"
        BUILTIN = "builtin", "Built-in responder"
        MEMORY_TOOL = "tool", "Memory tool"

    public_id = models.CharField(max_length=40, unique=True, default=ids.message_id)
    session = models.ForeignKey(
        Session, models.CASCADE, related_name="messages", db_index=False
    )
    seq = models.PositiveIntegerField()
    role = models.CharField(max_length=10, choices=Role)
    # Every key of the chat message but its role, as sent.
    body = models.JSONField(default=dict)
    metadata = models.JSONField(default=dict, blank=True)
    # Keyed digests of each form that the message has had, to recognise a resent copy.
    fingerprints = models.TextField(blank=True)
    origin = models.CharField(max_length=10, choices=Origin, blank=True)
    context = models.ForeignKey(
        Context, models.SET_NULL, null=True, blank=True, related_name="replies"
    )
    agent_version = models.ForeignKey(
        AgentVersion, models.RESTRICT, related_name="+", db_index=False
    )
    # An instruction that stays in the history however far the window moves.
    pinned = models.BooleanField(default=False)
    # Left behind when a client edited an earlier turn. It stays in the transcript only.
    replaced = models.BooleanField(default=False)
    # Why recall leaves it out: what happened to a fact that it states or repeats.
    withheld = models.CharField(max_length=10, blank=True)
    learning = models.CharField(max_length=10, choices=Learning, blank=True)
    lessons = models.JSONField(default=list, blank=True)
    # Empty unless a model was chosen for its turn. See model_choice.py.
    chosen_model = models.JSONField(default=dict, blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    version = models.PositiveIntegerField(default=1)
    edited_at = models.DateTimeField(null=True, blank=True)
    redacted = models.BooleanField(default=False)

    ownership = Ownership(
        kind="messages",
        user="session__user",
        project="session__project",
        text={"body": shapes.chat_message, "metadata": shapes.words},
        other_text={"lessons": shapes.lessons},
        label="messages",
        change_marker="version",
        reference=("public_id",),
        identity=("public_id",),
        restored_with="session",
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["session", "seq"], name="one_message_per_seq"
            )
        ]
        indexes = [
            models.Index(
                fields=["session", "seq"],
                name="pinned_messages",
                condition=models.Q(pinned=True),
            ),
            models.Index(fields=["learning", "session"], name="messages_by_learning"),
        ]

    def __str__(self) -> str:
        return self.public_id

    @property
    def text(self) -> str:
        return content_text(self.body.get("content"))

    @property
    def first_fingerprint(self) -> str:
        """That of the message as it was sent, before any masking or edit."""
        return self.fingerprints.partition(" ")[0]

    @property
    def speaker(self) -> str:
        if self.role == "tool":
            return ""
        return self.body.get("name") or ""

    @property
    def tool_calls(self) -> list[dict[str, Any]]:
        return self.body.get("tool_calls") or []

    def as_sent(self) -> dict[str, Any]:
        return {"role": self.role, **self.body}


class Passage(OwnedRecord):
    """A message, or a stretch of a long one, as search sees it.

    It can be rebuilt from the message.
    """

    message = models.ForeignKey(Message, models.CASCADE, related_name="passages")
    # Empty when the passage serves staff search only.
    user = models.ForeignKey(
        EndUser, models.CASCADE, null=True, related_name="+", db_index=False
    )
    private_to = models.BigIntegerField(null=True)
    start = models.PositiveIntegerField()
    end = models.PositiveIntegerField()
    traits = models.PositiveSmallIntegerField(default=0)
    # The term code of the speaker's first name, if the message has one.
    speaker = models.BigIntegerField(default=0)
    stamp = models.BigIntegerField(default=0)
    # Empty while a vector is due; null if the passage needs none.
    embedding_model = models.CharField(max_length=200, null=True, db_index=True)  # noqa: DJ001
    terms = models.TextField(blank=True)
    vector = VectorField(null=True)

    ownership = Ownership(
        kind="index_entries",
        user="message__session__user",
        project="message__session__project",
        exported=False,
        copied_to_forks=True,
    )

    class Meta:
        indexes = [models.Index(fields=["user", "stamp"])]

    def __str__(self) -> str:
        return f"Passage {self.pk}"


class Note(OwnedRecord):
    """A remark on a conversation, private to staff."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="notes")
    text = models.TextField()
    author = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="notes",
        user="session__user",
        project="session__project",
        text={"text": shapes.words},
        label="notes",
        audience=Audience.NOTES,
        restored_with="session",
    )

    def __str__(self) -> str:
        return f"Note {self.pk}"


class Flag(OwnedRecord):
    """Asks a colleague to review a conversation, or one message of it."""

    class Verdict(models.TextChoices):
        OPEN = "", "Open"
        WRONG = "wrong", "The reply was wrong"
        FINE = "fine", "The reply was fine"

    session = models.ForeignKey(Session, models.CASCADE, related_name="flags")
    message = models.ForeignKey(
        Message, models.SET_NULL, null=True, blank=True, related_name="flags"
    )
    reason = models.TextField(blank=True)
    author = models.CharField(max_length=200)
    verdict = models.CharField(
        max_length=10, choices=Verdict, blank=True, db_index=True
    )
    decided_by = models.CharField(max_length=200, blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="flags",
        user="session__user",
        project="session__project",
        text={"reason": shapes.words},
        label="flags",
        change_marker="verdict",
        audience=Audience.NOTES,
        restored_with="session",
    )

    def __str__(self) -> str:
        return f"Flag {self.pk}"


class ErasedMark(models.Model):
    """A keyed digest of something erased, by which a resent copy is refused.

    It is made from a user's id, a session's id, or a question with its answer.
    """

    digest = models.CharField(max_length=32, primary_key=True)

    def __str__(self) -> str:
        return "Erased mark"
