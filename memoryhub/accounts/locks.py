"""The locks that order all changes to an owner's data.

A function that needs a lock asks for one of these types, and only taking the lock
gives it. A lock lasts until its transaction ends.
"""

from collections.abc import Collection, Sequence
from typing import NewType

from memoryhub.accounts.models import EndUser, Project
from memoryhub.core.database import locked_row
from memoryhub.core.errors import Gone

BEING_ERASED = "This user is being erased, so nothing can be stored for them."

LockedUser = NewType("LockedUser", EndUser)
# Orders the data that belongs to no user, such as shared memories.
LockedProject = NewType("LockedProject", Project)
LockedOwner = LockedUser | LockedProject


def lock_user(user_pk: int, *, even_if_erasing: bool = False) -> LockedUser:
    """Locks the user's row, and returns the user as stored now.

    Raises `Gone` if they are erased or being erased, so that work which began earlier
    can't store anything afterwards.
    """
    user = locked_row(EndUser, user_pk)
    if user is None or (user.erasing and not even_if_erasing):
        raise Gone(BEING_ERASED)
    return LockedUser(user)


def lock_users_called(project: Project, user_ids: Collection[str]) -> list[LockedUser]:
    """Locks those of them who exist. Raises `Gone` if one is being erased."""
    stored = EndUser.objects.filter(project=project, external_id__in=user_ids)
    # Always in one order, so that two callers don't deadlock.
    users = list(stored.select_for_update(no_key=True).order_by("pk"))
    if any(user.erasing for user in users):
        raise Gone(BEING_ERASED)
    return [LockedUser(user) for user in users]


def lock_users_being_erased(user_pks: Collection[int]) -> None:
    """Locks those of them who are left, the original before its copies."""
    for pk in sorted(user_pks):
        locked_row(EndUser, pk)


def lock_users(user_pks: Collection[int]) -> dict[int, LockedUser]:
    """Locks them, even during an erasure. Raises `Gone` if one has been erased."""
    stored = EndUser.objects.filter(pk__in=user_pks).select_for_update(no_key=True)
    users = {user.pk: LockedUser(user) for user in stored.order_by("pk")}
    if len(users) < len(user_pks):
        raise Gone(BEING_ERASED)
    return users


def create_locked_users(project: Project, user_ids: Sequence[str]) -> list[LockedUser]:
    """A new row is as good as locked, since nobody else sees it before the commit."""
    users = [EndUser(project=project, external_id=user_id) for user_id in user_ids]
    EndUser.insert(users)
    return [LockedUser(user) for user in users]


def lock_owner(project_pk: int, user_pk: int | None) -> LockedOwner:
    """Locks the user, even during an erasure, or the project if there is no user."""
    if user_pk is not None:
        return lock_user(user_pk, even_if_erasing=True)
    project = locked_row(Project, project_pk)
    assert project is not None, "Projects are never deleted."
    return LockedProject(project)


def covers(owner: LockedOwner, user_pk: int | None) -> bool:
    """Whether this is the lock on that user's data."""
    if isinstance(owner, EndUser):
        return owner.pk == user_pk
    return user_pk is None
