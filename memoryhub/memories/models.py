"""Memories, their revisions and sources, and the claims that no longer stand."""

from datetime import date
from typing import Any, ClassVar, Self

from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce
from django.utils import timezone

from memoryhub.accounts.models import EndUser, Project
from memoryhub.agents.models import Agent
from memoryhub.conversations.models import Message
from memoryhub.core import ids, time_zones
from memoryhub.core.database import VectorField
from memoryhub.core.querying.terms_field import TermsField
from memoryhub.memories.stamps import StampField, StampingManager
from memoryhub.ownership import shapes
from memoryhub.ownership.declaration import Ownership
from memoryhub.ownership.records import OwnedRecord

# Coalesce, because nulls are distinct in a unique index, and SQLite can't be told
# otherwise.
SCOPE = (models.F("project"), Coalesce("user", 0), Coalesce("agent", 0))


class Memory(OwnedRecord):
    """A statement such as "I live in Oslo", or a variable, which has a name too.

    With no user, it is shared by all users. With no agent, all agents can reach it.
    """

    class Status(models.TextChoices):
        ACTIVE = "active"
        SUPERSEDED = "superseded"
        PENDING = "pending"
        MUTED = "muted"

    class ReadMode(models.TextChoices):
        TOOL_CALLING = "tool_calling", "Recalled when relevant"
        SYSTEM_PROMPT = "system_prompt", "Always in the prompt"

    class Access(models.TextChoices):
        READ_WRITE = "read_write", "Agents may read and change it"
        READ = "read", "Agents may only read it"
        WRITE = "write", "Agents may only change it"

    class Origin(models.TextChoices):
        GIVEN = "given", "Added directly"
        LEARNED = "learned"
        TOOL = "tool", "Saved by the agent"
        DEFAULT = "default", "The agent's default"

    public_id = models.CharField(max_length=40, unique=True, default=ids.memory_id)
    project = models.ForeignKey(Project, models.CASCADE, related_name="memories")
    user = models.ForeignKey(
        EndUser, models.CASCADE, null=True, blank=True, related_name="memories"
    )
    agent = models.ForeignKey(
        Agent, models.RESTRICT, null=True, blank=True, related_name="memories"
    )
    name = models.CharField(max_length=100, blank=True)
    description = models.TextField(blank=True)
    content = models.TextField(blank=True)
    tags = models.JSONField(default=list, blank=True)
    metadata = models.JSONField(default=dict, blank=True)
    read_mode = models.CharField(
        max_length=20, choices=ReadMode, default=ReadMode.TOOL_CALLING
    )
    access = models.CharField(max_length=20, choices=Access, default=Access.READ_WRITE)
    # True pins it to the profile, and False keeps it out. Null leaves it to its text.
    in_profile = models.BooleanField(null=True, blank=True)
    status = models.CharField(max_length=20, choices=Status, default=Status.ACTIVE)
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.GIVEN)
    version = models.PositiveIntegerField(default=1)
    # The agent in whose conversation it was learned, whose retention applies.
    learned_by = models.ForeignKey(
        Agent, models.SET_NULL, null=True, blank=True, related_name="+"
    )
    superseded_by = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="predecessors"
    )
    superseded_at = models.DateTimeField(null=True, blank=True)
    conflicts_with = models.ForeignKey(
        "self", models.SET_NULL, null=True, blank=True, related_name="+"
    )
    # When it was last said or set, which decides between two facts.
    stated_at = models.DateTimeField(default=timezone.now)
    # The user's offset then, in minutes.
    utc_offset = models.SmallIntegerField(
        null=True, blank=True, validators=time_zones.OFFSET_RANGE
    )
    # The day that it speaks of.
    event_date = models.DateField(null=True, blank=True)
    # The last day on which it is current. Afterwards it is recalled as past.
    until = models.DateField(null=True, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)
    # Derived from the text.
    digest = models.CharField(max_length=32)
    slot = models.CharField(max_length=30, blank=True)
    terms = TermsField(blank=True)
    embedding_model = models.CharField(max_length=200, blank=True, db_index=True)
    stored_in = models.CharField(max_length=250, blank=True, db_index=True)
    vector = VectorField(null=True)
    stamp = StampField(null=True, editable=False)

    objects: ClassVar[StampingManager[Self]] = StampingManager()

    ownership = Ownership(
        kind="memories",
        user="user",
        project="project",
        text={
            "content": shapes.words,
            "description": shapes.words,
            "tags": shapes.distinct_words,
            "metadata": shapes.words,
        },
        other_text={"name": shapes.words},
        label="memories",
        change_marker="version",
        reference=("public_id",),
        identity=("public_id",),
    )

    class Meta:
        verbose_name_plural = "memories"
        constraints = [
            models.UniqueConstraint(
                *SCOPE, "name", name="one_variable_per_name", condition=~Q(name="")
            ),
            models.UniqueConstraint(
                *SCOPE, "digest", name="one_memory_per_statement", condition=Q(name="")
            ),
        ]
        indexes = [
            models.Index(fields=["project", "status", "-id"]),
            models.Index(fields=["user", "project", "slot"]),
            models.Index(fields=["user", "project", "stamp"], name="memory_stamps"),
            models.Index(
                fields=["project", "status", "id"],
                name="conflicts",
                condition=Q(conflicts_with__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return self.public_id

    def save(self, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("update_fields"):
            kwargs["update_fields"] = [*kwargs["update_fields"], "stamp"]
        super().save(*args, **kwargs)

    @property
    def is_unmasked(self) -> bool:
        # A default is the agent's own setting, such as the address of the help desk.
        return self.origin == self.Origin.DEFAULT

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def stated_on(self) -> date:
        """The user's day at `stated_at`."""
        return time_zones.at_offset(self.stated_at, self.utc_offset or 0).date()

    @property
    def has_ended(self) -> bool:
        if self.until is None:
            return False
        today = time_zones.at_offset(timezone.now(), self.utc_offset or 0).date()
        # Only near the day can it matter that the user has changed zones since.
        if abs(self.until - today).days <= 2 and self.user and self.user.time_zone:
            today = self.user.today
        return self.until < today

    @property
    def precedence(self) -> tuple[bool, bool, bool]:
        """A sort key: among variables of one name, the greatest wins.

        A value set on purpose beats a default. Then a user's own beats a shared one,
        and then an agent's own beats one for all agents.
        """
        return (
            self.origin != self.Origin.DEFAULT,
            self.user_id is not None,
            self.agent_id is not None,
        )

    @property
    def statement(self) -> str:
        if self.name:
            return f"{self.name}: {self.content}"
        return self.content


class Revision(OwnedRecord):
    """A memory as it stood at one version."""

    memory = models.ForeignKey(
        Memory, models.CASCADE, related_name="revisions", db_index=False
    )
    version = models.PositiveIntegerField()
    content = models.TextField(blank=True)
    status = models.CharField(max_length=20, choices=Memory.Status)
    until = models.DateField(null=True, blank=True)
    changed = models.JSONField(default=list)
    reason = models.TextField(blank=True)
    author = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="revisions",
        user="memory__user",
        project="memory__project",
        text={"reason": shapes.words},
        other_text={"content": shapes.words},
        label="revisions",
        restored_with="memory",
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "version"], name="one_revision_per_version"
            )
        ]

    def __str__(self) -> str:
        return f"Revision {self.pk}"


class Source(OwnedRecord):
    """The sentence of a message that states a memory."""

    memory = models.ForeignKey(
        Memory, models.CASCADE, related_name="sources", db_index=False
    )
    message = models.ForeignKey(Message, models.CASCADE, related_name="sourced")
    sentence = models.TextField()

    ownership = Ownership(
        kind="sources",
        user="memory__user",
        project="memory__project",
        text={"sentence": shapes.words},
        restored_with="memory",
        copied_to_forks=True,
    )

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["memory", "message"], name="one_source_per_message"
            )
        ]

    def __str__(self) -> str:
        return f"Source {self.pk}"


class Retraction(OwnedRecord):
    """Marks a message as stating or repeating a claim that no longer stands.

    It holds digests, never the claim itself.
    """

    class Kind(models.TextChoices):
        # Each outweighs those before it.
        SUPERSEDED = "superseded"
        MUTED = "muted"
        CORRECTED = "corrected"
        DELETED = "deleted"

    user = models.ForeignKey(
        EndUser, models.CASCADE, null=True, related_name="retractions"
    )
    message = models.ForeignKey(
        Message, models.SET_NULL, null=True, related_name="retractions"
    )
    memory = models.ForeignKey(
        Memory, models.SET_NULL, null=True, related_name="retractions"
    )
    kind = models.CharField(max_length=10, choices=Kind)
    claim_digest = models.CharField(max_length=32)
    # The same for the claim's paraphrases. Null if an earlier release made the row.
    gist_digest = models.CharField(max_length=32, null=True)  # noqa: DJ001
    sentence_digest = models.CharField(max_length=32, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="retractions",
        user="user",
        project="user__project",
        identity=("created_at", "message", "kind"),
    )

    def __str__(self) -> str:
        return f"Retraction {self.pk}"

    @classmethod
    def in_project(cls, project_pk: int) -> Q:
        # A retraction of a shared memory has no user to lead to its project.
        by_message = Q(user=None, message__session__project=project_pk)
        by_memory = Q(user=None, memory__project=project_pk)
        return super().in_project(project_pk) | by_message | by_memory
