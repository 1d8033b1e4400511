"""Who is on a project's staff, with which roles, and the lock that orders changes."""

from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db.models import Prefetch, Q, QuerySet

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.locks import lock_owner
from memoryhub.accounts.models import Membership, Project, Role
from memoryhub.core.errors import Invalid


def staff_of(project: Project) -> QuerySet[User]:
    """A project's members and the superusers, each with their `memberships_here`."""
    is_member = Q(pk__in=project.memberships.values("staff"))
    is_superuser = Q(is_superuser=True, is_active=True)
    memberships_here = Prefetch(
        "memberships", project.memberships.all(), to_attr="memberships_here"
    )
    people = User.objects.filter(is_member | is_superuser)
    return people.select_related("identity").prefetch_related(memberships_here)


def admins_of(project: Project) -> QuerySet[User]:
    admins = project.memberships.filter(roles__has_item=Role.ADMIN.value)
    return User.objects.filter(
        Q(pk__in=admins.values("staff")) | Q(is_superuser=True), is_active=True
    )


def check_roles(roles: Iterable[str]) -> list[str]:
    """Refuses unknown roles, and returns the others once each, in the usual order."""
    chosen = set(roles)
    if not chosen <= set(Role.values):
        raise Invalid(f"Roles are: {', '.join(Role.values)}.", field="roles")
    return [role for role in Role.values if role in chosen]


def lock_staff(project: Project) -> None:
    """Orders all changes to a project's roles and invitations."""
    lock_owner(project.pk, user_pk=None)


def lock_as_admin(actor: Actor) -> None:
    """Locks the staff, and refuses an actor who has lost the admin role meanwhile.

    Nobody may give up their own admin role, so this also keeps one admin in place
    when two remove each other at once.
    """
    actor.require(Permission.ADMINISTER)
    lock_staff(actor.project)
    if actor.staff_pk is None:
        return
    if not admins_of(actor.project).filter(pk=actor.staff_pk).exists():
        raise actor.refusal(Permission.ADMINISTER)


def add_roles(project: Project, staff: User, roles: Iterable[str]) -> None:
    lock_staff(project)
    membership, is_new = Membership.objects.get_or_create(project=project, staff=staff)
    membership.roles = check_roles([*membership.roles, *roles])
    if not is_new:
        membership.version += 1
    membership.save()
