"""Handed-over replies, scenarios, and the results of running them."""

from django.db import models
from django.utils import timezone

from memoryhub.accounts.models import EndUser, Project
from memoryhub.agents.models import Agent, AgentVersion
from memoryhub.conversations.models import Session
from memoryhub.ownership import shapes
from memoryhub.ownership.declaration import Audience, Ownership
from memoryhub.ownership.records import OwnedRecord


class Fork(OwnedRecord):
    """A real reply that support handed to developers, on a sandbox copy of its user."""

    session = models.OneToOneField(Session, models.CASCADE, related_name="fork")
    question_seq = models.PositiveIntegerField()
    note = models.TextField(blank=True)
    author = models.CharField(max_length=200)
    created_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="forks",
        user="session__user",
        project="session__project",
        text={"note": shapes.words},
        label="handed-over replies",
        audience=Audience.NOTES,
        restored_with="session",
    )

    def __str__(self) -> str:
        return f"Fork {self.pk}"


class Scenario(OwnedRecord):
    """A saved script of a user's turns, with what is expected of each."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="scenarios")
    agent = models.ForeignKey(Agent, models.RESTRICT, related_name="scenarios")
    # Whose words it was made from. It is erased and redacted with them.
    user = models.ForeignKey(
        EndUser, models.CASCADE, null=True, related_name="scenarios"
    )
    name = models.CharField(max_length=200)
    # What the user is known to have said before the first step: {"name", "content"}.
    memories = models.JSONField(default=list)
    # Each a `script.Step`, as a dict.
    steps = models.JSONField(default=list)
    # Rises with each edit, so that a save over a colleague's is a conflict.
    version = models.PositiveIntegerField(default=1)
    created_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="scenarios",
        user="user",
        project="project",
        text={
            "name": shapes.words,
            "steps": shapes.values_only,
            "memories": shapes.values_only,
        },
        quotes_user=True,
        label="scenarios",
        change_marker="version",
        audience=Audience.NOTES,
        reference=("created_at",),
        identity=("created_at",),
    )

    def __str__(self) -> str:
        return f"Scenario {self.pk}"


class ScenarioRun(OwnedRecord):
    """What happened when one version of an agent was given a scenario."""

    scenario = models.ForeignKey(Scenario, models.CASCADE, related_name="runs")
    agent_version = models.ForeignKey(AgentVersion, models.RESTRICT, related_name="+")
    passed = models.BooleanField()
    # The scenario was edited after this run, so `passed` says nothing about it now.
    outdated = models.BooleanField(default=False)
    # For each step: {"say", "reply", "recalled", "failures"}.
    results = models.JSONField(default=list)
    seconds = models.FloatField()
    created_at = models.DateTimeField(default=timezone.now)

    ownership = Ownership(
        kind="scenario_runs",
        user="scenario__user",
        project="scenario__project",
        other_text={"results": shapes.values_only},
        quotes_user=True,
        label="recorded runs",
        audience=Audience.NOTES,
        restored_with="scenario",
    )

    def __str__(self) -> str:
        return f"Scenario run {self.pk}"

    @property
    def failures(self) -> list[str]:
        failures = []
        for number, result in enumerate(self.results, start=1):
            for failure in result["failures"]:
                failures.append(f"Step {number}: {failure}")
        return failures
