"""One query each, to show that a record needs none of the several full checks."""

from typing import Any

from django.db.models import Exists, Q, QuerySet

from memoryhub.accounts.models import EndUser, Project
from memoryhub.conversations import sessions
from memoryhub.conversations.models import ErasedMark, Session
from memoryhub.core.querying.prepared import Prepared


def _about_user(project_pk: int, user_id: str, mark: str) -> QuerySet[Any, Any]:
    user = EndUser.objects.filter(project=project_pk, external_id=user_id)
    return Project.objects.filter(pk=project_pk).values_list(
        "masking_rules",
        Exists(user.filter(Q(erasing=True) | Q(is_test=True))),
        Exists(ErasedMark.objects.filter(digest=mark)),
    )


def _about_session(project_pk: int, name: str, mark: str) -> QuerySet[Any, Any]:
    return Project.objects.filter(pk=project_pk).values_list(
        Exists(Session.objects.filter(project=project_pk, external_id=name)),
        Exists(ErasedMark.objects.filter(digest=mark)),
    )


_user_probe = Prepared(_about_user)
_session_probe = Prepared(_about_session)


def probe_users(project_pk: int, user_ids: list[str]) -> tuple[list[str], bool]:
    """The masking rules as they are now, and whether all these users are ordinary.

    One who is or was erased isn't, nor is a test user.
    """
    are_ordinary = True
    # Nobody has the empty id, so it only fetches the rules.
    for user_id in user_ids or [""]:
        mark = sessions.erased_user_mark(project_pk, user_id)
        rules, *findings = _user_probe(project_pk, user_id, mark)[0]
        if any(findings):
            are_ordinary = False
    return rules, are_ordinary


def is_unused(project_pk: int, session_id: str) -> bool:
    """Whether no session has this id, and no erased one had it."""
    mark = sessions.erased_session_mark(project_pk, session_id)
    return not any(_session_probe(project_pk, session_id, mark)[0])
