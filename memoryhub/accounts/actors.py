"""Who is acting, in which project, and what they may do there."""

from dataclasses import dataclass
from enum import StrEnum

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet

from memoryhub.accounts.models import ApiKey, EndUser, Membership, Project, Role
from memoryhub.accounts.reserved_ids import STAND_IN_PREFIX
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


EVERYTHING = frozenset(Permission)
ROLE_PERMISSIONS: dict[str, frozenset[Permission]] = {
    Role.VIEWER: frozenset({Permission.READ}),
    Role.SUPPORT: frozenset(
        {
            Permission.READ,
            Permission.WRITE,
            Permission.REVIEW,
            Permission.EXPORT,
            Permission.REQUEST_ERASURE,
        }
    ),
    Role.DEVELOPER: frozenset({Permission.PLAY, Permission.EDIT_AGENTS}),
    Role.ADMIN: EVERYTHING,
}
SCOPE_PERMISSIONS: dict[str, frozenset[Permission]] = {
    ApiKey.Scope.READ: frozenset({Permission.READ}),
    ApiKey.Scope.WRITE: frozenset({Permission.READ, Permission.WRITE}),
    ApiKey.Scope.ADMIN: EVERYTHING,
}
# What the playground adds, for test users only.
ON_TEST_USERS = frozenset({Permission.READ, Permission.WRITE})
# Narrows a list to one user by their id, or to several.
Users = str | QuerySet[EndUser] | None


@dataclass(frozen=True)
class Actor:
    """A member of staff, a key, a browser token or the system, within one project."""

    project: Project
    # "staff", "key", "token" or "system".
    kind: str
    # Of the person, the key or the token.
    pk: int | None
    name: str
    permissions: frozenset[Permission]
    # Set for a browser token, whose permissions reach this user alone.
    only_user: EndUser | None = None

    @property
    def staff_pk(self) -> int | None:
        if self.kind == "staff":
            return self.pk
        return None

    def may(self, permission: Permission, user: EndUser | None = None) -> bool:
        """Whether the actor may do this to that user's data, or else in general."""
        if self.only_user and user != self.only_user:
            return False
        if user is not None and user.is_test and not user.is_stand_in:
            return self.may_for_someone(permission)
        return permission in self.permissions

    def may_for_someone(self, permission: Permission) -> bool:
        """Whether the actor may do this at all, if only to test users."""
        if permission in self.permissions:
            return True
        return permission in ON_TEST_USERS and Permission.PLAY in self.permissions

    def require(self, permission: Permission, user: EndUser | None = None) -> None:
        if not self.may(permission, user):
            raise self.refusal(permission)

    def refusal(self, permission: Permission) -> Forbidden:
        """The error for a missing permission, which says how to get it."""
        if self.only_user:
            return Forbidden(
                "A browser token may only chat, rate and read history, as its own user."
            )
        if self.kind == "key":
            scope = _narrowest_scope_with(permission)
            return Forbidden(
                f"This key may not {permission}. Use a key with the {scope} scope."
            )
        return Forbidden(
            f"Your role in {self.project.name} may not {permission}. "
            "Ask one of its admins."
        )

    def visible(self, *, via: str = "", user: str = "user__", of: Users = None) -> Q:
        """A filter for the rows that this actor may read.

        `via` and `user` are prefixes of lookups. `via` leads to a row that has a
        project and a user, such as "session__" from a message, and `user` leads from
        there to the user. `of` narrows the rows to those of some users.
        """
        if of is not None:
            if isinstance(of, str):
                of = EndUser.objects.filter(external_id=of)
            # The project is checked on the users. If it were checked on the rows,
            # SQLite would walk all of the project's.
            visible_users = of.filter(self.visible(user=""))
            return Q(**{f"{via}{user}in": visible_users})
        in_project = Q(**{f"{via}project": self.project})
        if self.only_user:
            return in_project & Q(**{f"{via}{user}pk": self.only_user.pk})
        if Permission.READ in self.permissions:
            return in_project
        if not self.may_for_someone(Permission.READ):
            raise self.refusal(Permission.READ)
        return in_project & open_to_developers(f"{via}{user}")


def open_to_developers(path_to_user: str = "") -> Q:
    """Matches test users, but no stand-in: nobody handed that data to developers."""
    is_test = Q(**{f"{path_to_user}is_test": True})
    is_stand_in = Q(**{f"{path_to_user}external_id__startswith": STAND_IN_PREFIX})
    return is_test & ~is_stand_in


def _narrowest_scope_with(permission: Permission) -> str:
    for scope, granted in SCOPE_PERMISSIONS.items():
        if permission in granted:
            return scope
    return ApiKey.Scope.ADMIN


def key_actor(key: ApiKey) -> Actor:
    return Actor(key.project, "key", key.pk, key.name, SCOPE_PERMISSIONS[key.scope])


def system_actor(project: Project, name: str) -> Actor:
    """The actor for a command or a job, which may do everything.

    Whoever can run one has access to the database anyway.
    """
    return Actor(project, "system", None, name, EVERYTHING)


def staff_actors(staff: User) -> list[Actor]:
    """An actor for each of this person's projects. A superuser administers them all."""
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
