"""Projects, and the secret that their data depends on."""

import re

from django.core.exceptions import ImproperlyConfigured
from django.db import transaction

from memoryhub.accounts.models import Installation, Project
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.errors import Conflict, Invalid

DEFAULT_PROJECT = "default"


@transaction.atomic
def create_project(name: str) -> Project:
    """Creates a project. Refuses a name that differs from another only by its case."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", name):
        raise Invalid(
            "A project's name is 1 to 60 letters, digits, hyphens or underscores.",
            field="project",
        )
    lock_names()
    namesake = Project.objects.filter(name__iexact=name).first()
    if namesake:
        raise Conflict(
            f"A project called {namesake.name} exists already. Names must differ by "
            "more than their case.",
            field="project",
        )
    return Project.objects.create(name=name)


def ensure_project(name: str = DEFAULT_PROJECT) -> Project:
    """The project with exactly this name, which is created if it is new."""
    existing = Project.objects.filter(name=name)
    project = existing.first()
    if project:
        return project
    with transaction.atomic():
        lock_names()
        return existing.first() or create_project(name)


def lock_names() -> None:
    # No constraint can keep names apart, because a database may hold older clashes.
    Installation.objects.select_for_update().first()


def secret_fingerprint() -> str:
    return keyed_digest("installation", "")


def check_secret() -> None:
    """Refuses any secret but the one that this database was first used with."""
    fingerprint = secret_fingerprint()
    installation, _ = Installation.objects.get_or_create(
        pk=1, defaults={"secret_fingerprint": fingerprint}
    )
    if installation.secret_fingerprint != fingerprint:
        raise ImproperlyConfigured(
            "MEMORYHUB_SECRET_KEY doesn't match this database. Set it to the secret "
            "that the database was created with; a generated one is in the file "
            "`secret` in that machine's MEMORYHUB_HOME."
        )
