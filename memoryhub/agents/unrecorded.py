"""Works out from the audit log what older databases and exports didn't record."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from django.utils import timezone

from memoryhub.accounts.models import Project
from memoryhub.agents.models import AgentVersion
from memoryhub.audit.models import AuditEntry

MAKING_A_VERSION = ("agent.create", "agent.edit")
PUBLISHING = "agent.publish"
CHANGING_A_CONNECTION = ("model.save", "model.delete")


def _entries(project_pk: int, *actions: str) -> list[AuditEntry]:
    found = AuditEntry.objects.filter(project_pk=project_pk, action__in=actions)
    return list(found.order_by("created_at", "pk"))


def _as_logged(
    project_pk: int, versions: Iterable[AgentVersion]
) -> dict[tuple[str, int], AgentVersion]:
    """The versions, keyed as the log knows them: by its target and their number.

    In a restored entry, the target holds the agent's id in another installation. So
    each version's target is taken from the first entry that made a version of that
    number, at or after the time when this one was created.
    """
    makings = _entries(project_pk, *MAKING_A_VERSION)
    found = {}
    for version in versions:
        for entry in makings:
            has_its_number = entry.details.get("version", 1) == version.number
            if has_its_number and entry.created_at >= version.created_at:
                found[entry.target, version.number] = version
                break
    return found


def date_publications(project_pk: int) -> None:
    """Fills in `published_at` after a restore, so a rolled-back version is no draft."""
    undated = AgentVersion.objects.filter(agent__project=project_pk, published_at=None)
    # Only a later version can be mistaken for a draft, and the first may have no entry.
    logged = _as_logged(project_pk, undated.filter(number__gt=1))
    for entry in _entries(project_pk, PUBLISHING):
        version = logged.get((entry.target, entry.details.get("version")))
        if version:
            version.published_at = entry.created_at
            version.save(update_fields=["published_at"])


def _log_reaches_back_to(project_pk: int, moment: datetime) -> bool:
    days = Project.objects.get(pk=project_pk).audit_days
    return days is None or moment > timezone.now() - timedelta(days=days)


def may_have_named_a_connection(project_pk: int, versions: list[AgentVersion]) -> bool:
    """Whether a connection may have lost the name that these versions share.

    The log says when a connection was removed or edited, but not what it was called.
    A connection can't lose its name while a published version uses it. So the answer
    is no if one of these versions was published at each of those times.
    """
    first_named = min(version.created_at for version in versions)
    if not _log_reaches_back_to(project_pk, first_named):
        # With no log to ask, only a name that is live now is known to be safe.
        is_live = any(version.agent.published_id == version.pk for version in versions)
        return not is_live
    logged = _as_logged(project_pk, versions)
    connections_seen = set()
    is_live_on_agent = {}
    for entry in _entries(project_pk, PUBLISHING, *CHANGING_A_CONNECTION):
        if entry.action == PUBLISHING:
            published = (entry.target, entry.details.get("version"))
            is_live_on_agent[entry.target] = published in logged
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
