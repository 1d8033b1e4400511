"""The locks that order all changes to an owner's data.

A function that needs a lock asks for one of these types, and only taking the lock
gives it. A lock lasts until its transaction ends.
"""

from typing import NewType

from django.db import connection

from memoryhub.accounts.models import EndUser, Project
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
    assert connection.in_atomic_block, "A lock needs a transaction."
    try:
        user = EndUser.objects.select_for_update(no_key=True).get(pk=user_pk)
    except EndUser.DoesNotExist:
        raise Gone(BEING_ERASED) from None
    if user.erasing and not even_if_erasing:
        raise Gone(BEING_ERASED)
    return LockedUser(user)


def lock_owner(project_pk: int, user_pk: int | None) -> LockedOwner:
    """Locks the user, even during an erasure, or the project if there is no user."""
    if user_pk is not None:
        return lock_user(user_pk, even_if_erasing=True)
    assert connection.in_atomic_block, "A lock needs a transaction."
    project = Project.objects.select_for_update(no_key=True).get(pk=project_pk)
    return LockedProject(project)


def covers(owner: LockedOwner, user_pk: int | None) -> bool:
    """Whether this is the lock on that user's data."""
    if isinstance(owner, EndUser):
        return owner.pk == user_pk
    return user_pk is None
