"""Projects, and the secret that their data depends on."""

import re

from django.core.exceptions import ImproperlyConfigured

from memoryhub.accounts.models import Installation, Project
from memoryhub.core.crypto import keyed_digest
from memoryhub.core.errors import Invalid

DEFAULT_PROJECT = "default"


def ensure_project(name: str = DEFAULT_PROJECT) -> Project:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", name):
        raise Invalid(
            "A project's name is 1 to 60 letters, digits, hyphens or underscores.",
            field="project",
        )
    return Project.objects.get_or_create(name=name)[0]


def check_secret() -> None:
    fingerprint = keyed_digest("installation", "")
    installation, _ = Installation.objects.get_or_create(
        pk=1, defaults={"secret_fingerprint": fingerprint}
    )
    if installation.secret_fingerprint != fingerprint:
        raise ImproperlyConfigured(
            "MEMORYHUB_SECRET_KEY doesn't match this database. Set it to the secret that the database was "
            "created with; a generated one is in the file `secret` in that machine's MEMORYHUB_HOME."
        )
