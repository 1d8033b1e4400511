"""A few queries for many records, to show which need none of the full checks.

What they find may be stale by the time a record is stored, so that checks again.
"""

from collections.abc import Collection

from django.db.models import Q

from memoryhub.accounts.models import Project
from memoryhub.conversations import sessions
from memoryhub.conversations.models import ErasedMark


def _erased(ids_by_mark: dict[str, str]) -> set[str]:
    marks = ErasedMark.objects.filter(digest__in=ids_by_mark)
    return {ids_by_mark[mark] for mark in marks.values_list("digest", flat=True)}


def erased_users(project: Project, user_ids: Collection[str]) -> set[str]:
    return _erased(
        {sessions.erased_user_mark(project.pk, one): one for one in user_ids}
    )


def erased_sessions(project: Project, names: Collection[str]) -> set[str]:
    return _erased(
        {sessions.erased_session_mark(project.pk, one): one for one in names}
    )


def ordinary_users(project: Project, user_ids: Collection[str]) -> set[str]:
    """Those of the ids that aren't a test user's, nor of one who is or was erased."""
    special = project.users.filter(
        Q(erasing=True) | Q(is_test=True), external_id__in=user_ids
    )
    return {*user_ids} - {
        *special.values_list("external_id", flat=True),
        *erased_users(project, user_ids),
    }


def unused_names(project: Project, names: Collection[str]) -> set[str]:
    """Those of the ids that no session has, and no erased one had."""
    taken = project.sessions.filter(external_id__in=names)
    return {*names} - {
        *taken.values_list("external_id", flat=True),
        *erased_sessions(project, names),
    }
