"""Agents, their versions, and the connections through which they reach a model."""

from django.conf import settings
from django.db import models
from django.utils import timezone

from memoryhub.accounts.models import Project

DEFAULT_INSTRUCTIONS = (
    "You are a helpful assistant with a long-term memory. Use what you remember about "
    "the user when it is relevant. If you remember nothing that answers a question "
    "about them, say so rather than guess."
)
# This `recall_limit` leaves the count to `memory_tokens`.
BY_BUDGET = 8


class ModelConnection(models.Model):
    """A chat model at an OpenAI-compatible address."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="connections")
    name = models.CharField(max_length=100)
    base_url = models.CharField("address", max_length=500)
    model = models.CharField(max_length=200)
    encrypted_key = models.TextField(blank=True)
    is_default = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "name"], name="one_connection_per_name"
            )
        ]

    def __str__(self) -> str:
        return self.name


class RemovedConnection(models.Model):
    """The name that a connection had, kept so that it never means another address."""

    project = models.ForeignKey(
        Project, models.CASCADE, related_name="removed_connections"
    )
    name = models.CharField(max_length=100)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "name"], name="one_removed_connection_per_name"
            )
        ]

    def __str__(self) -> str:
        return self.name


class Agent(models.Model):
    """A name with numbered versions of its settings, of which one is published."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="agents")
    name = models.CharField(max_length=100)
    published = models.ForeignKey(
        "AgentVersion", models.SET_NULL, null=True, related_name="+"
    )
    # Retention is a policy, not behaviour, so it isn't versioned. Empty means the
    # project's.
    transcript_days = models.PositiveIntegerField(null=True, blank=True)
    memory_days = models.PositiveIntegerField(null=True, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "name"], name="one_agent_per_name"
            )
        ]

    def __str__(self) -> str:
        return self.name


class AgentVersion(models.Model):
    """An agent's settings, which never change once saved.

    An empty setting, such as `model` or `backend`, means the default.
    """

    class Extractor(models.TextChoices):
        AUTO = "auto", "The agent's model, if it has one"
        BUILTIN = "builtin", "Built in, no language model"
        OFF = "off", "Don't learn"

    class MemoryPosition(models.TextChoices):
        SYSTEM = "system", "In the system message"
        LAST_MESSAGE = "last_message", "Beside the newest message, for prompt caches"

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    instructions = models.TextField(blank=True, default=DEFAULT_INSTRUCTIONS)
    variables = models.JSONField(default=dict, blank=True)
    model = models.CharField(max_length=200, blank=True)
    temperature = models.FloatField(null=True, blank=True)
    memory = models.BooleanField(default=True)
    private_memory = models.BooleanField(default=False)
    tools = models.BooleanField(default=True)
    extractor = models.CharField(
        max_length=10, choices=Extractor, default=Extractor.AUTO
    )
    # Plain words on what to learn and what never to. Only a model can obey them.
    remember = models.TextField(blank=True)
    recall_limit = models.PositiveIntegerField(default=BY_BUDGET)
    memory_tokens = models.PositiveIntegerField(default=2000)
    memory_position = models.CharField(
        max_length=20, choices=MemoryPosition, default=MemoryPosition.SYSTEM
    )
    context_tokens = models.PositiveIntegerField(default=16_000)
    backend = models.CharField(max_length=40, blank=True)
    max_messages = models.PositiveIntegerField(null=True, blank=True)
    max_tokens = models.PositiveIntegerField(null=True, blank=True)
    summarize = models.BooleanField(default=False)
    history_ttl = models.PositiveBigIntegerField(null=True, blank=True)
    author = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    # When it was last published. It stays after a rollback.
    published_at = models.DateTimeField(null=True, blank=True)
    # Whether `model` is a connection's name. It goes with the version into an export,
    # which may lack the connection. Null in data from before this was recorded.
    names_connection = models.BooleanField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["agent", "number"], name="one_version_per_number"
            )
        ]

    def __str__(self) -> str:
        return f"Version {self.number}"

    @property
    def recall_cap(self) -> int | None:
        """The most facts, and past messages, beside the profile. None for no limit."""
        return None if self.recall_limit == BY_BUDGET else self.recall_limit

    @property
    def window(self) -> int:
        """How many messages of a session the prompt may hold."""
        return self.max_messages or settings.AGENT_MEMORY_WINDOW

    @property
    def chosen_window(self) -> int | None:
        """The window, if somebody has set it for the agent or the installation."""
        if self.max_messages or settings.AGENT_MEMORY_WINDOW_IS_SET:
            return self.window
        return None
