"""The messages of a transcript, and the passages by which search finds them."""

from datetime import date, datetime
from typing import Any

from django.db import models
from django.utils import timezone
from django.utils.functional import cached_property

from memoryhub.accounts.models import EndUser
from memoryhub.agents.models import AgentVersion
from memoryhub.conversations.models.context import Context
from memoryhub.conversations.models.session import Session
from memoryhub.core import ids, time_zones
from memoryhub.core.database import VectorField
from memoryhub.core.querying.terms_field import TermsField
from memoryhub.ownership import shapes
from memoryhub.ownership.declaration import Ownership
from memoryhub.ownership.records import OwnedRecord
from memoryhub.text import images
from memoryhub.text.thinking import without_thinking
from memoryhub.text.tokens import content_text

INSTRUCTION_ROLES = ("system", "developer")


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
    # Every key of the chat message but its role, as sent, with references for images.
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
    # In minutes, if the client gave `created_at` in a local time.
    utc_offset = models.SmallIntegerField(
        null=True, blank=True, validators=time_zones.OFFSET_RANGE
    )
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
        content = self.body.get("content")
        return content if isinstance(content, str) else content_text(content)

    @property
    def sent_at(self) -> datetime:
        """`created_at`, with the offset that the client gave it."""
        return time_zones.at_offset(self.created_at, self.utc_offset or 0)

    @property
    def local_time(self) -> datetime:
        """By the client's offset, else the user's zone, else the installation's."""
        if self.utc_offset is not None:
            return self.sent_at
        user = self.session.user
        zone_name = user.time_zone if user else ""
        return self.created_at.astimezone(time_zones.named_or_default(zone_name))

    @property
    def said_on(self) -> date:
        """The day that was "today" to the user."""
        return self.local_time.date()

    @property
    def spoken(self) -> str:
        """The text without a model's thinking, which a client may have sent in it."""
        if self.role == "assistant":
            return without_thinking(self.text)
        return self.text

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

    @cached_property
    def image_data(self) -> dict[str, str]:
        """The base64 that `set_images_aside` took out of the body, by digest."""
        return {}

    def set_images_aside(self) -> None:
        """Leaves references in the body. `images.keep` stores what they refer to."""
        self.body, data_by_digest = images.with_references(self.body)
        self.image_data.update(data_by_digest)

    def as_stored(self) -> dict[str, Any]:
        """The chat message as windows and prompts hold it: images are references."""
        return {"role": self.role, **self.body}

    def as_sent(self) -> dict[str, Any]:
        """The chat message with its images, which may take a query."""
        digests = images.digests_in(self.body)
        if not digests:
            return self.as_stored()
        data_by_digest = dict(self.image_data)
        if self.pk:
            held = self.attachments.filter(
                image__digest__in=digests - {*data_by_digest}
            )
            data_by_digest.update(held.values_list("image__digest", "image__data"))
        return images.with_data(self.as_stored(), data_by_digest)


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
    terms = TermsField(blank=True)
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
