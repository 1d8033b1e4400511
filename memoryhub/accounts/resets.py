"""Who may reset whose password.

Whoever holds a reset link can become that person, so it must give them nothing that
they don't have already.
"""

from django.conf import settings
from django.contrib.auth.models import User

from memoryhub.accounts.actors import Permission, staff_actors
from memoryhub.accounts.models import Identity

PASSWORDS_OFF = "Passwords are turned off here. Use single sign-on."
ASK_OPERATOR = "Whoever runs the server can make them a link with login_link."


def _has_more_access(colleague: User, admin: User) -> bool:
    if colleague.is_superuser:
        # Also of projects that don't exist yet.
        return not admin.is_superuser
    held = {actor.project.pk: actor.permissions for actor in staff_actors(admin)}
    return any(
        not actor.permissions <= held.get(actor.project.pk, frozenset())
        for actor in staff_actors(colleague)
    )


def _administers(admin: User, colleague: User) -> bool:
    projects = {actor.project.pk for actor in staff_actors(colleague)}
    return admin.is_active and any(
        actor.may(Permission.ADMINISTER) and actor.project.pk in projects
        for actor in staff_actors(admin)
    )


def obstacle(admin: User, colleague: User) -> str:
    """Why this admin may not reset that colleague's password. Empty if they may."""
    name = colleague.username
    if not settings.MEMORYHUB_PASSWORDS:
        return PASSWORDS_OFF
    if admin == colleague:
        return "To change your own, choose Password under your name."
    if not colleague.is_active:
        return f"{name} is deactivated."
    if not _administers(admin, colleague):
        return f"{name} is in none of the projects that you administer."
    if _has_more_access(colleague, admin):
        return f"{name} has access outside this project that you lack. {ASK_OPERATOR}"
    # They would never notice the new password, and it would get round the provider.
    if Identity.objects.filter(staff=colleague).exists():
        return f"{name} uses single sign-on. {ASK_OPERATOR}"
    return ""
