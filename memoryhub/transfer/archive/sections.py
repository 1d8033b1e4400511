"""The export format: its sections, and how rows refer to each other without row ids.

Every owned record that is declared as exported has a section, named by its kind.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from django.db.models import Field, QuerySet

from memoryhub.accounts.models import EndUser, Project
from memoryhub.agents.models import (
    Agent,
    AgentVersion,
    ModelConnection,
    RemovedConnection,
)
from memoryhub.audit.log import subject_digest
from memoryhub.audit.models import AuditEntry
from memoryhub.grading.models import Checklist
from memoryhub.ownership.declaration import Ownership
from memoryhub.ownership.records import OwnedRecord
from memoryhub.ownership.registry import owned_models

FORMAT = "memoryhub"
VERSION = 1
PROJECT_SETTINGS = ("masking_rules", "transcript_days", "memory_days", "audit_days")
# Rebuilt on import, bound to one installation, or secret.
NOT_EXPORTED = {
    "id",
    "project",
    "project_pk",
    "actor_pk",
    "reviewer",
    "encrypted_key",
    "erasing",
    "index_stamp",
    "index_epoch",
    "history_version",
    "history_holder",
    "reply_attempt",
    "reply_seen_at",
    "checked_seq",
    "reply_due_at",
    "query_is_question",
    "digest",
    "slot",
    "terms",
    "embedding_model",
    "stored_in",
    "stamp",
    "vector",
}
# Fields that go by the names that the API has for them.
LABELS = {"public_id": "id", "user": "user_id", "session": "session_id"}


@dataclass(frozen=True, eq=False)
class Section:
    model: Any
    declared: Ownership

    @property
    def name(self) -> str:
        return self.declared.kind

    @property
    def is_owned(self) -> bool:
        return issubclass(self.model, OwnedRecord)

    @cached_property
    def fields(self) -> list[Field]:
        fields = self.model._meta.concrete_fields
        return [field for field in fields if field.name not in NOT_EXPORTED]

    def label(self, field: Field) -> str:
        if field.name == "external_id":
            if self.model is EndUser:
                return "user_id"
            return "session_id"
        return LABELS.get(field.name, field.name)

    def rows(self, project: Project) -> QuerySet[Any]:
        """All of a project's, but for those of users who are being erased."""
        if not self.is_owned:
            return self.model.objects.filter(**{self.declared.project: project.pk})
        erasing = project.users.filter(erasing=True).values("pk")
        in_project = self.model.objects.filter(self.model.in_project(project.pk))
        return in_project.exclude(**{f"{self.declared.user}__in": erasing})

    def rows_about(self, user: EndUser) -> QuerySet[Any]:
        """What an export of one user holds. It has the agents that they talked to."""
        if self.is_owned:
            return self.model.objects.filter(**{self.declared.user: user.pk})
        rows = self.rows(user.project)
        if self.model is AuditEntry:
            return rows.filter(
                subject=subject_digest(user.project_id, user.external_id)
            )
        if self in (CONNECTIONS, REMOVED_CONNECTIONS, CHECKLISTS):
            return rows.none()
        return rows


def _of_project(model: Any, kind: str, project: str, **options: Any) -> Section:
    """For a record that no user owns."""
    return Section(model, Ownership(kind=kind, user="", project=project, **options))


CONNECTIONS = _of_project(ModelConnection, "connections", "project")
REMOVED_CONNECTIONS = _of_project(RemovedConnection, "removed_connections", "project")
AGENTS = _of_project(Agent, "agents", "project", reference=("name",))
AGENT_VERSIONS = _of_project(
    AgentVersion,
    "agent_versions",
    "agent__project",
    reference=("agent__name", "number"),
)
AGENT_SECTIONS = (CONNECTIONS, REMOVED_CONNECTIONS, AGENTS, AGENT_VERSIONS)
# A project that has written its own keeps it through a restore.
CHECKLISTS = _of_project(Checklist, "checklists", "project", identity=("project",))
AUDIT = _of_project(
    AuditEntry,
    "audit",
    "project_pk",
    identity=("created_at", "action", "target"),
)


@cache
def sections() -> tuple[Section, ...]:
    """Each comes after those that it refers to."""
    owned = [
        Section(model, model.ownership)
        for model in owned_models()
        if model.ownership.exported
    ]
    return (*AGENT_SECTIONS, *owned, CHECKLISTS, AUDIT)


def section_of(model: Any) -> Section:
    return next(section for section in sections() if section.model is model)
