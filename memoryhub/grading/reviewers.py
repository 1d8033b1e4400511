"""Who may review in a project now.

This is asked whenever work is handed out. So whoever leaves, is deactivated or loses
the role frees their items at once, by whichever door that happened.
"""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from memoryhub.accounts.actors import ROLE_PERMISSIONS, Permission
from memoryhub.accounts.models import Project


def reviewers_of(project: Project) -> QuerySet[User]:
    has_a_role = Q(pk__in=[])
    for role, permissions in ROLE_PERMISSIONS.items():
        if Permission.REVIEW in permissions:
            has_a_role |= Q(roles__has_item=str(role))
    members = project.memberships.filter(has_a_role).values("staff")
    return User.objects.filter(Q(pk__in=members) | Q(is_superuser=True), is_active=True)
