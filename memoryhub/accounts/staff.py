"""How staff come and go: one-time links, invitations and changes of role."""

import secrets
import string
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from memoryhub.accounts import resets
from memoryhub.accounts.actors import Actor
from memoryhub.accounts.models import AccessLink, Membership, Project, Role
from memoryhub.accounts.projects import ensure_project
from memoryhub.accounts.roles import (
    add_roles,
    admins_of,
    check_roles,
    lock_as_admin,
    lock_staff,
)
from memoryhub.audit import log as audit
from memoryhub.core.crypto import token_digest
from memoryhub.core.errors import Conflict, Forbidden, Invalid, NotFound

Purpose = AccessLink.Purpose
LIFETIMES = {
    Purpose.SET_UP: timedelta(days=1),
    Purpose.SIGN_IN: timedelta(hours=1),
    Purpose.INVITE: timedelta(days=7),
    Purpose.RESET: timedelta(days=1),
}
LOWER_ASCII = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
SPENT = (
    "This link was already used, was withdrawn or has expired. Ask an admin for a new "
    "one, or run the login_link command."
)


def _issue(purpose: Purpose, **fields: Any) -> str:
    """Stores a new link, and returns the token for its address."""
    token = secrets.token_urlsafe(32)
    AccessLink.objects.filter(expires_at__lt=timezone.now()).delete()
    AccessLink.objects.create(
        digest=token_digest(token),
        purpose=purpose,
        expires_at=timezone.now() + LIFETIMES[purpose],
        **fields,
    )
    return token


def has_owner() -> bool:
    """Whether the installation has its first admin, who is a superuser."""
    return User.objects.filter(is_superuser=True, is_active=True).exists()


def login_token(username: str | None = None) -> str:
    """The token of a link that signs in the named person, or else the first admin.

    If there is no first admin yet, the link creates one.
    """
    people = User.objects.filter(is_active=True).order_by("pk")
    if username is None:
        person = people.filter(is_superuser=True).first()
        if person is None:
            return _issue(Purpose.SET_UP)
    else:
        person = people.filter(username=username).first()
        if person is None:
            raise NotFound(
                f"Nobody on the staff is called {username!r}. Leave the name out for "
                "the first admin."
            )
    return _issue(Purpose.SIGN_IN, staff=person)


def plain_address(email: str) -> str:
    """For comparing. `lower` would make some other scripts' letters ours."""
    return email.strip().translate(LOWER_ASCII)


@transaction.atomic
def invite(actor: Actor, *, roles: Iterable[str], email: str = "") -> str:
    """Returns the token of a link by which one person joins with these roles.

    With `email`, only whoever has that address at the sign-in provider can join, and
    they need no link. It replaces an earlier invitation to that address.
    """
    lock_as_admin(actor)
    checked = check_roles(roles)
    if not checked:
        raise Invalid("Choose at least one role.", field="roles")
    address = plain_address(email)
    if address:
        actor.project.invitations.filter(email=address).delete()
        audit.record(actor, "staff.invite", roles=checked, email=address)
    else:
        audit.record(actor, "staff.invite", roles=checked)
    return _issue(
        Purpose.INVITE,
        project=actor.project,
        roles=checked,
        email=address,
        made_by_id=actor.staff_pk,
    )


@transaction.atomic
def issue_reset(actor: Actor, colleague: User) -> str:
    """Returns the token of a link by which a colleague chooses a new password."""
    lock_as_admin(actor)
    if actor.staff_pk is None:
        raise Forbidden("Only an admin who is signed in can reset a password.")
    admin = User.objects.get(pk=actor.staff_pk)
    if obstacle := resets.obstacle(admin, colleague):
        raise Forbidden(obstacle)
    withdraw_resets(colleague)
    audit.record(actor, "staff.reset", f"staff:{colleague.pk}")
    return _issue(Purpose.RESET, staff=colleague, made_by=admin)


def withdraw_resets(person: User) -> None:
    AccessLink.objects.filter(purpose=Purpose.RESET, staff=person).delete()


def open_invitations(project: Project) -> QuerySet[AccessLink]:
    """The invitations that are unexpired, and from someone who may still invite."""
    return project.invitations.filter(
        Q(made_by=None) | Q(made_by__in=admins_of(project)),
        expires_at__gt=timezone.now(),
    )


@transaction.atomic
def withdraw_invitation(actor: Actor, link: AccessLink) -> None:
    lock_as_admin(actor)
    withdrawn, _ = actor.project.invitations.filter(pk=link.pk).delete()
    if not withdrawn:
        raise NotFound("This invitation was used or withdrawn in the meantime.")
    if link.email:
        audit.record(actor, "staff.uninvite", roles=link.roles, email=link.email)
    else:
        audit.record(actor, "staff.uninvite", roles=link.roles)


def _works(link: AccessLink) -> bool:
    if link.project:
        return open_invitations(link.project).filter(pk=link.pk).exists()
    if link.purpose == Purpose.SET_UP and has_owner():
        return False
    if link.purpose == Purpose.RESET:
        assert link.made_by and link.staff
        if resets.obstacle(link.made_by, link.staff):
            return False
    return link.expires_at > timezone.now()


def link_with(**lookup: Any) -> AccessLink:
    link = AccessLink.objects.filter(**lookup).first()
    if link is None or not _works(link):
        raise NotFound(SPENT)
    return link


def find_link(token: str) -> AccessLink:
    return link_with(digest=token_digest(token))


def invitations_to(address: str) -> list[AccessLink]:
    """The open ones, in the order in which their projects must be locked."""
    if not address:
        return []
    links = AccessLink.objects.filter(purpose=Purpose.INVITE, email=address)
    return [link for link in links.order_by("project_id") if _works(link)]


def _spend(link: AccessLink) -> None:
    """Deletes the link. Of two people who use it at once, one is refused."""
    if link.project:
        lock_staff(link.project)
    if not _works(link):
        raise NotFound(SPENT)
    deleted, _ = AccessLink.objects.filter(pk=link.pk).delete()
    if not deleted:
        raise NotFound(SPENT)


@transaction.atomic
def redeem(link: AccessLink, staff: User) -> Project | None:
    """Spends the link on a person, who may be unsaved. Returns the project joined."""
    _spend(link)
    staff.is_staff = True
    if link.purpose == Purpose.SET_UP:
        staff.is_superuser = True
    staff.save()
    if link.purpose in (Purpose.SIGN_IN, Purpose.RESET):
        return None
    if link.project:
        project = link.project
        roles = link.roles
    else:
        # The first admin joins the default project.
        project = ensure_project()
        roles = [Role.ADMIN.value]
    add_roles(project, staff, roles)
    newcomer = Actor(project, "staff", staff.pk, staff.username, frozenset())
    inviter = link.made_by.username if link.made_by else ""
    audit.record(newcomer, "staff.join", roles=roles, invited_by=inviter)
    return project


def _check_may_lose_admin(actor: Actor, person: User) -> None:
    if person.pk == actor.staff_pk:
        raise Invalid(
            "You can't take away your own admin role. Ask another admin.", field="roles"
        )
    if person.is_superuser and person.is_active:
        raise Invalid(
            f"{person.username} is an admin of the whole installation, and so of every "
            "project. That can't be taken away here.",
            field="roles",
        )


@transaction.atomic
def set_roles(
    actor: Actor,
    membership: Membership,
    roles: Iterable[str],
    *,
    expected_version: int | None = None,
) -> None:
    """Replaces a member's roles. With none, they leave the project."""
    lock_as_admin(actor)
    checked = check_roles(roles)
    current = actor.project.memberships.filter(pk=membership.pk).first()
    if current is None:
        raise NotFound("This person has been removed from the project meanwhile.")
    if expected_version not in (None, current.version):
        raise Conflict(
            "Someone changed these roles while you were editing.", field="version"
        )
    if Role.ADMIN not in checked:
        _check_may_lose_admin(actor, current.staff)
        actor.project.invitations.filter(made_by=current.staff).delete()
    if checked and checked == current.roles:
        return
    audit.record(
        actor,
        "staff.roles",
        f"staff:{current.staff_id}",
        roles=checked,
        previous_roles=current.roles,
    )
    if checked:
        current.roles = checked
        current.version += 1
        current.save()
    else:
        current.delete()
