"""Who is acting, in which project, and what they may do there."""

from dataclasses import dataclass
from enum import StrEnum

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from memoryhub.accounts.models import ApiKey, EndUser, Membership, Project, Role
from memoryhub.core.errors import Forbidden


class Permission(StrEnum):
    """Each value completes the sentence "You may not …"."""

    READ = "read conversations and memories"
    WRITE = "add, change or delete conversations and memories"
    REVIEW = "note, flag or review"
    EXPORT = "export data"
    REQUEST_ERASURE = "request an erasure"
    PLAY = "use the playground"
    EDIT_AGENTS = "change agents"
    ADMINISTER = "administer this project"


P = Permission
EVERYTHING = frozenset(Permission)
ROLE_PERMISSIONS: dict[str, frozenset[Permission]] = {
    Role.VIEWER: frozenset({P.READ}),
    Role.SUPPORT: frozenset({P.READ, P.WRITE, P.REVIEW, P.EXPORT, P.REQUEST_ERASURE}),
    Role.DEVELOPER: frozenset({P.PLAY, P.EDIT_AGENTS}),
    Role.ADMIN: EVERYTHING,
}
SCOPE_PERMISSIONS: dict[str, frozenset[Permission]] = {
    ApiKey.Scope.READ: frozenset({P.READ}),
    ApiKey.Scope.WRITE: frozenset({P.READ, P.WRITE}),
    ApiKey.Scope.ADMIN: EVERYTHING,
}
# What the playground adds, for test users only.
ON_TEST_USERS = frozenset({P.READ, P.WRITE})
# Narrows a list to one user by their id, or to several.
Users = str | QuerySet[EndUser] | None


@dataclass(frozen=True)
class Actor:
    project: Project
    kind: str
    pk: int | None
    name: str
    permissions: frozenset[Permission]
    # Set for a browser token, whose permissions reach this user alone.
    only_user: EndUser | None = None

    @property
    def staff_pk(self) -> int | None:
        return self.pk if self.kind == "staff" else None

    def may(self, permission: Permission, user: EndUser | None = None) -> bool:
        if self.only_user and user != self.only_user:
            return False
        if permission in self.permissions:
            return True
        return user is not None and user.is_test and self.may_for_someone(permission)

    def may_for_someone(self, permission: Permission) -> bool:
        return permission in self.permissions or (
            permission in ON_TEST_USERS and P.PLAY in self.permissions
        )

    def require(self, permission: Permission, user: EndUser | None = None) -> None:
        if not self.may(permission, user):
            raise self.refusal(permission)

    def refusal(self, permission: Permission) -> Forbidden:
        if self.only_user:
            return Forbidden(
                "A browser token may only chat and read history, as its own user."
            )
        if self.kind == "key":
            scope = next(
                scope
                for scope, granted in SCOPE_PERMISSIONS.items()
                if permission in granted
            )
            return Forbidden(
                f"This key may not {permission}. Use a key with the {scope} scope."
            )
        return Forbidden(
            f"Your role in {self.project.name} may not {permission}. "
            "Ask one of its admins."
        )

    def visible(self, *, via: str = "", user: str = "user__", of: Users = None) -> Q:
        """The rows that this actor may read.

        `via` leads to a row with a project and a user, and `user` from there to that
        user. `of` narrows the rows to those of some users.
        """
        if of is not None:
            # The project is checked on the users: on the rows, SQLite would walk all.
            named = (
                EndUser.objects.filter(external_id=of) if isinstance(of, str) else of
            )
            return Q(**{f"{via}{user}in": named.filter(self.visible(user=""))})
        in_project = Q(**{f"{via}project": self.project})
        if self.only_user:
            return in_project & Q(**{f"{via}{user}pk": self.only_user.pk})
        if P.READ in self.permissions:
            return in_project
        if not self.may_for_someone(P.READ):
            raise self.refusal(P.READ)
        return in_project & Q(**{f"{via}{user}is_test": True})


def key_actor(key: ApiKey) -> Actor:
    return Actor(key.project, "key", key.pk, key.name, SCOPE_PERMISSIONS[key.scope])


def system_actor(project: Project, name: str) -> Actor:
    """A command or a job. Whoever runs one already holds the database."""
    return Actor(project, "system", None, name, EVERYTHING)


def staff_actors(staff: User) -> list[Actor]:
    """One for each of this person's projects. A superuser administers them all."""
    if staff.is_superuser:
        projects = Project.objects.order_by("pk")
        return [_staff_actor(staff, project, [Role.ADMIN]) for project in projects]
    memberships = Membership.objects.filter(staff=staff).select_related("project")
    return [
        _staff_actor(staff, membership.project, membership.roles)
        for membership in memberships.order_by("project_id")
        if membership.roles
    ]


def _staff_actor(staff: User, project: Project, roles: list[str]) -> Actor:
    permissions: set[Permission] = set()
    for role in roles:
        permissions.update(ROLE_PERMISSIONS.get(role, ()))
    return Actor(project, "staff", staff.pk, staff.username, frozenset(permissions))
