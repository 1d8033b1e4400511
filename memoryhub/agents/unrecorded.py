"""Works out from the audit log whether an older version named a connection.

Older databases and exports don't record that. Their log says when a connection was
removed or edited, though not what it was called. A connection could never lose its name
while a published version used it, which clears the names that were live at that time.
"""

from datetime import datetime, timedelta

from django.utils import timezone

from memoryhub.accounts.models import Project
from memoryhub.agents.models import AgentVersion
from memoryhub.audit.models import AuditEntry

ACTIONS = ("agent.publish", "model.save", "model.delete")


def _log_reaches_back_to(project_pk: int, moment: datetime) -> bool:
    days = Project.objects.get(pk=project_pk).audit_days
    return days is None or moment > timezone.now() - timedelta(days=days)


def _publishes_one_of(entry: AuditEntry, versions: list[AgentVersion]) -> bool:
    for version in versions:
        # A restored entry names the agent by another installation's id.
        is_its_agent = (
            "imported" in entry.details or entry.target == f"agent:{version.agent_id}"
        )
        is_its_number = entry.details.get("version") == version.number
        if is_its_agent and is_its_number and version.created_at <= entry.created_at:
            return True
    return False


def may_have_named_a_connection(project_pk: int, versions: list[AgentVersion]) -> bool:
    """Whether a connection may have lost the name that these versions share."""
    first_named = min(version.created_at for version in versions)
    if not _log_reaches_back_to(project_pk, first_named):
        return not any(version.agent.published_id == version.pk for version in versions)
    entries = AuditEntry.objects.filter(project_pk=project_pk, action__in=ACTIONS)
    connections_seen = set()
    is_live_on_agent = {}
    for entry in entries.order_by("created_at", "pk"):
        if entry.action == "agent.publish":
            is_live_on_agent[entry.target] = _publishes_one_of(entry, versions)
            continue
        # A connection's first save made it. Any later one may have renamed it.
        may_free_a_name = (
            entry.action == "model.delete" or entry.target in connections_seen
        )
        connections_seen.add(entry.target)
        was_live = any(is_live_on_agent.values())
        if may_free_a_name and entry.created_at > first_named and not was_live:
            return True
    return False
