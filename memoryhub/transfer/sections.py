"""The export format: which rows each section holds, and how rows refer to each other without database ids."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Field, Model, Q, QuerySet

from memoryhub.accounts.models import EndUser, Project
from memoryhub.agents.models import Agent, AgentVersion, ModelConnection
from memoryhub.audit.log import subject_digest
from memoryhub.audit.models import AuditEntry
from memoryhub.conversations.models import (
    Context,
    ContextItem,
    Flag,
    Message,
    Note,
    Session,
)
from memoryhub.memories.models import Memory, Retraction, Revision, Source
from memoryhub.workbench.models import Fork, Scenario, ScenarioRun

FORMAT = "memoryhub"
VERSION = 1
PROJECT_SETTINGS = ("masking_rules", "transcript_days", "memory_days", "audit_days")
# What a reference to each kind of row consists of.
NATURAL_KEYS: dict[type[Model], tuple[str, ...]] = {
    Agent: ("name",),
    AgentVersion: ("agent__name", "number"),
    EndUser: ("external_id",),
    Session: ("external_id",),
    Context: ("public_id",),
    Message: ("public_id",),
    Memory: ("public_id",),
    Scenario: ("created_at",),
}
# Rebuilt on import, bound to one installation, or secret.
NOT_EXPORTED = {
    *(
        "id",
        "project",
        "project_pk",
        "actor_pk",
        "encrypted_key",
        "erasing",
        "index_stamp",
        "index_epoch",
    ),
    *(
        "history_version",
        "history_holder",
        "digest",
        "slot",
        "terms",
        "embedding_model",
        "stored_in",
        "vector",
    ),
}


@dataclass(frozen=True)
class Section:
    name: str
    model: Any
    # The lookups that lead to a row's project, and to its user if it can have one.
    project: str
    user: str | None
    # A row is there already if these fields match.
    identity: tuple[str, ...]
    # Restored only along with this parent, so that an old export can't bring back what was deleted from it.
    parent: str | None = None

    @property
    def fields(self) -> list[Field]:
        return [
            field
            for field in self.model._meta.concrete_fields
            if field.name not in NOT_EXPORTED
        ]

    def label(self, field: Field) -> str:
        own_id = "user_id" if self.model is EndUser else "session_id"
        return {
            "public_id": "id",
            "external_id": own_id,
            "user": "user_id",
            "session": "session_id",
        }.get(field.name, field.name)

    def rows(self, project: Project, user: EndUser | None = None) -> QuerySet[Any]:
        found = self.model._default_manager.filter(**{self.project: project.pk})
        if self.model is Retraction:
            shared = Q(user=None, message__session__project=project) | Q(
                user=None, memory__project=project
            )
            found = self.model._default_manager.filter(
                Q(user__project=project) | shared
            )
        if user is None:
            return (
                found.exclude(**{f"{self.user}erasing": True})
                if self.user is not None
                else found
            )
        if self.model is AuditEntry:
            return found.filter(subject=subject_digest(project.pk, user.external_id))
        if self.user is None:
            return found.none() if self.model is ModelConnection else found
        return found.filter(**{f"{self.user}pk": user.pk})


# Each comes after what it refers to, but for the references in LATE.
SECTIONS = [
    Section("connections", ModelConnection, "project", None, ("name",)),
    Section("agents", Agent, "project", None, ("name",)),
    Section(
        "agent_versions", AgentVersion, "agent__project", None, ("agent", "number")
    ),
    Section("users", EndUser, "project", "", ("external_id",)),
    Section("sessions", Session, "project", "user__", ("external_id",)),
    Section("contexts", Context, "project", "user__", ("public_id",), "session"),
    Section(
        "context_items",
        ContextItem,
        "context__project",
        "context__user__",
        (),
        "context",
    ),
    Section(
        "messages",
        Message,
        "session__project",
        "session__user__",
        ("public_id",),
        "session",
    ),
    Section("memories", Memory, "project", "user__", ("public_id",)),
    Section("revisions", Revision, "memory__project", "memory__user__", (), "memory"),
    Section("sources", Source, "memory__project", "memory__user__", (), "memory"),
    Section(
        "retractions",
        Retraction,
        "user__project",
        "user__",
        ("created_at", "message", "kind"),
    ),
    Section("notes", Note, "session__project", "session__user__", (), "session"),
    Section("flags", Flag, "session__project", "session__user__", (), "session"),
    Section("forks", Fork, "session__project", "session__user__", (), "session"),
    Section("scenarios", Scenario, "project", "user__", ("created_at",)),
    Section(
        "scenario_runs",
        ScenarioRun,
        "scenario__project",
        "scenario__user__",
        (),
        "scenario",
    ),
    Section(
        "audit", AuditEntry, "project_pk", None, ("created_at", "action", "target")
    ),
]
LATE = ("published", "copy_of", "superseded_by", "conflicts_with")
SECTION_OF = {section.model: section for section in SECTIONS}
