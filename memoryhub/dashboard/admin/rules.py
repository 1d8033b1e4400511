"""What the Django admin shows of each model, and which function makes each change."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django import forms
from django.db.models import Model, QuerySet

from memoryhub.accounts import keys, staff, users
from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import ApiKey, EndUser, Membership, Project
from memoryhub.agents import connections
from memoryhub.agents.models import Agent, AgentVersion, ModelConnection
from memoryhub.audit.models import AuditEntry
from memoryhub.conversations import review
from memoryhub.conversations.lookup import search_messages
from memoryhub.conversations.models import Context, Flag, Message, Note, Session
from memoryhub.dashboard.admin.forms import EditForm, MemoryForm, MessageForm
from memoryhub.dashboard.shared.lookups import follow
from memoryhub.memories import editing
from memoryhub.memories.models import Memory, Revision
from memoryhub.privacy import amending
from memoryhub.privacy.models import Erasure, Tally
from memoryhub.workbench import scenarios
from memoryhub.workbench.models import Scenario


@dataclass(frozen=True)
class Rules:
    """How the admin treats one model.

    It can be edited only with `edit`, and deleted only with `delete` or
    `counted_deletion`.
    """

    # The lookup from a row to its project's primary key.
    project: str
    columns: tuple[str, ...]
    read: Permission = Permission.READ
    # The lookup from a row to its user. Empty for a user's own row, and None for a
    # model that holds no user's data.
    user: str | None = None
    search: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()
    change: Permission = Permission.WRITE
    editable: tuple[str, ...] = ()
    edit: Callable[[Actor, Any, dict[str, Any]], object] | None = None
    delete: Callable[[Actor, Any], object] | None = None
    # In place of `delete`, for a record that takes others along.
    counted_deletion: Tally.Action | None = None
    # Finds rows by the words that were typed, beside the fields in `search`.
    find: Callable[[Actor, str], QuerySet[Any]] | None = None
    form: type[forms.ModelForm] = forms.ModelForm

    def project_pk_of(self, row: Model) -> int:
        return follow(row, self.project)

    def owner_of(self, row: Model) -> EndUser | None:
        if self.user is None:
            return None
        return follow(row, self.user)


def _edit_key(actor: Actor, key: ApiKey, changes: dict[str, Any]) -> None:
    values = {"name": key.name, "rate_limit": key.rate_limit, **changes}
    keys.update_key(actor, key, **values)


# The admin can't erase a user, which needs a preview and a receipt, nor edit an agent,
# which makes a version.
RULES: dict[type[Model], Rules] = {
    Project: Rules("pk", ("created_at",)),
    EndUser: Rules(
        "project__pk",
        ("external_id", "name", "email", "is_test", "project"),
        user="",
        search=("external_id", "name", "email"),
        filters=("is_test",),
        form=EditForm,
        find=users.users_like,
        editable=("name", "email", "metadata", "expected_version"),
        edit=lambda actor, user, changes: users.save_user(
            actor, user.external_id, **changes
        ),
    ),
    Session: Rules(
        "project__pk",
        ("external_id", "user", "agent", "message_count", "last_message_at"),
        user="user",
        search=("external_id", "user__external_id"),
        counted_deletion=Tally.Action.DELETE_SESSIONS,
    ),
    Message: Rules(
        "session__project__pk",
        ("session", "seq", "role", "text", "created_at"),
        user="session__user",
        search=("public_id__exact", "session__external_id"),
        filters=("role",),
        form=MessageForm,
        editable=("content", "metadata", "expected_version"),
        edit=lambda actor, message, changes: amending.edit_message(
            actor, message, **changes
        ),
        find=lambda actor, text: search_messages(actor, text, as_phrase=False),
        counted_deletion=Tally.Action.DELETE_MESSAGES,
    ),
    Memory: Rules(
        "project__pk",
        ("content", "name", "user", "status", "updated_at"),
        user="user",
        search=("content", "name", "user__external_id"),
        filters=("status", "read_mode", "access"),
        form=MemoryForm,
        editable=(
            "content",
            "name",
            "description",
            "tags",
            "metadata",
            "read_mode",
            "access",
            "status",
            "expected_version",
        ),
        edit=lambda actor, memory, changes: editing.edit_memory(
            actor, memory, **changes
        ),
        counted_deletion=Tally.Action.DELETE_MEMORIES,
    ),
    Revision: Rules(
        "memory__project__pk",
        ("memory", "version", "author", "created_at"),
        user="memory__user",
    ),
    Context: Rules("project__pk", ("session", "model", "created_at"), user="user"),
    Note: Rules(
        "session__project__pk",
        ("session", "author", "created_at"),
        user="session__user",
        change=Permission.REVIEW,
        delete=review.delete_note,
    ),
    Flag: Rules(
        "session__project__pk",
        ("session", "verdict", "created_at"),
        user="session__user",
    ),
    Agent: Rules("project__pk", ("published", "project"), read=Permission.EDIT_AGENTS),
    AgentVersion: Rules(
        "agent__project__pk",
        ("agent", "author", "created_at"),
        read=Permission.EDIT_AGENTS,
    ),
    Scenario: Rules(
        "project__pk",
        ("name", "agent"),
        read=Permission.PLAY,
        change=Permission.PLAY,
        delete=scenarios.delete_scenario,
    ),
    ModelConnection: Rules(
        "project__pk",
        ("model", "base_url"),
        read=Permission.ADMINISTER,
        change=Permission.ADMINISTER,
        delete=connections.delete_connection,
    ),
    ApiKey: Rules(
        "project__pk",
        ("name", "scope", "last_used_at"),
        read=Permission.ADMINISTER,
        change=Permission.ADMINISTER,
        form=EditForm,
        editable=("name", "rate_limit", "expected_version"),
        delete=keys.revoke_key,
        edit=_edit_key,
    ),
    Membership: Rules(
        "project__pk",
        ("staff", "roles", "project"),
        read=Permission.ADMINISTER,
        change=Permission.ADMINISTER,
        delete=lambda actor, membership: staff.set_roles(actor, membership, []),
    ),
    Erasure: Rules(
        "project__pk", ("status", "created_at"), read=Permission.REQUEST_ERASURE
    ),
    AuditEntry: Rules(
        "project_pk",
        ("created_at", "actor_name", "action", "target"),
        read=Permission.ADMINISTER,
    ),
}
