"""Staff: one-time links, invitations and roles."""

import secrets
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import AccessLink, Membership, Project, Role
from memoryhub.accounts.projects import ensure_project
from memoryhub.audit import log as audit
from memoryhub.core.crypto import token_digest
from memoryhub.core.errors import Invalid, NotFound

Purpose = AccessLink.Purpose
LIFETIMES = {
    Purpose.SET_UP: timedelta(days=1),
    Purpose.SIGN_IN: timedelta(hours=1),
    Purpose.INVITE: timedelta(days=7),
}
SPENT = "This link was already used or has expired. Ask an admin for a new one, or run the login_link command."


def _issue(purpose: Purpose, **fields: Any) -> str:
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
    return User.objects.filter(is_superuser=True, is_active=True).exists()


def login_token(username: str | None = None) -> str:
    """For the named person, else the first admin, else to create that admin."""
    people = User.objects.filter(is_active=True).order_by("pk")
    if username is None:
        owner = people.filter(is_superuser=True).first()
        return _issue(Purpose.SIGN_IN, staff=owner) if owner else _issue(Purpose.SET_UP)
    if person := people.filter(username=username).first():
        return _issue(Purpose.SIGN_IN, staff=person)
    raise NotFound(
        f"Nobody on the staff is called {username!r}. Leave the name out for the first admin."
    )


def _check_roles(roles: Iterable[str]) -> list[str]:
    chosen = set(roles)
    if not chosen <= set(Role.values):
        raise Invalid(f"Roles are: {', '.join(Role.values)}.", field="roles")
    return [role for role in Role.values if role in chosen]


@transaction.atomic
def invite(actor: Actor, *, roles: Iterable[str]) -> str:
    actor.require(Permission.ADMINISTER)
    if not (checked := _check_roles(roles)):
        raise Invalid("Choose at least one role.", field="roles")
    audit.record(actor, "staff.invite", roles=checked)
    return _issue(Purpose.INVITE, project=actor.project, roles=checked)


@transaction.atomic
def withdraw_invitation(actor: Actor, link: AccessLink) -> None:
    actor.require(Permission.ADMINISTER)
    actor.project.invitations.filter(pk=link.pk).delete()
    audit.record(actor, "staff.uninvite")


def find_link(token: str) -> AccessLink:
    link = AccessLink.objects.filter(
        digest=token_digest(token), expires_at__gt=timezone.now()
    ).first()
    if link is None or (link.purpose == Purpose.SET_UP and has_owner()):
        raise NotFound(SPENT)
    return link


@transaction.atomic
def redeem(link: AccessLink, staff: User) -> Project | None:
    """Spends the link on this person, who may be unsaved. Returns the project that they joined."""
    if not AccessLink.objects.filter(pk=link.pk).delete()[0]:
        raise NotFound(SPENT)
    staff.is_staff = True
    staff.is_superuser |= link.purpose == Purpose.SET_UP
    staff.save()
    if link.purpose == Purpose.SIGN_IN:
        return None
    project, roles = (
        (link.project, link.roles)
        if link.project
        else (ensure_project(), [Role.ADMIN.value])
    )
    membership, _ = Membership.objects.get_or_create(project=project, staff=staff)
    membership.roles = _check_roles([*membership.roles, *roles])
    membership.save()
    audit.record(
        Actor(project, "staff", staff.pk, staff.username, frozenset()),
        "staff.join",
        roles=roles,
    )
    return project


@transaction.atomic
def set_roles(actor: Actor, membership: Membership, roles: Iterable[str]) -> None:
    """No roles removes the person from the project."""
    actor.require(Permission.ADMINISTER)
    checked = _check_roles(roles)
    if (
        actor.kind == "staff"
        and membership.staff_id == actor.pk
        and Role.ADMIN not in checked
    ):
        raise Invalid(
            "You can't take away your own admin role. Ask another admin.", field="roles"
        )
    row = actor.project.memberships.filter(pk=membership.pk)
    if checked:
        row.update(roles=checked)
    else:
        row.delete()
    audit.record(actor, "staff.roles", f"staff:{membership.staff_id}", roles=checked)
