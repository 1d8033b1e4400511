"""The tokens that a model's provider counted, for working out what an agent costs."""

from django.db import models
from django.utils import timezone

from memoryhub.accounts.models import Project
from memoryhub.agents.models import AgentVersion
from memoryhub.conversations.models.session import Session
from memoryhub.ownership.declaration import Audience, Ownership
from memoryhub.ownership.records import OwnedRecord


class ModelUsage(OwnedRecord):
    """What one reply, extraction or summary used, whether or not it was kept."""

    class Purpose(models.TextChoices):
        CHAT = "chat"
        EXTRACTION = "extraction"
        SUMMARY = "summary"

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    # Null if the agent has memory off.
    session = models.ForeignKey(
        Session, models.CASCADE, null=True, related_name="usages"
    )
    agent_version = models.ForeignKey(AgentVersion, models.CASCADE, related_name="+")
    purpose = models.CharField(max_length=20, choices=Purpose)
    # The connection's name. Empty for a model at OPENAI_BASE_URL.
    connection = models.CharField(max_length=100, blank=True)
    model = models.CharField(max_length=200)
    prompt_tokens = models.PositiveBigIntegerField()
    completion_tokens = models.PositiveBigIntegerField()
    # The provider's whole `usage`, with such figures as cached and reasoning tokens.
    details = models.JSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    ownership = Ownership(
        kind="model_usage",
        user="session__user",
        project="project",
        audience=Audience.PROMPTS,
        identity=("created_at", "purpose", "session"),
        restored_with="session",
    )

    def __str__(self) -> str:
        return f"Model usage {self.pk}"
