"""Audits what happens to an account, in every project that it reaches."""

from typing import Any

from django.contrib.auth.models import User

from memoryhub.accounts.actors import Actor, staff_actors
from memoryhub.accounts.projects import ensure_project
from memoryhub.audit import log as audit

UNKNOWN = "An unknown name"


def record(person: User | None, action: str, *, name: str = "", **details: Any) -> None:
    """What concerns no project's staff goes into the default project's log.

    `name` stands for someone without an account. Never pass what was typed into the
    sign-in form, which may be a password in the wrong field.
    """
    actors = staff_actors(person) if person else []
    if not actors:
        name = person.username if person else name or UNKNOWN
        actors = [Actor(ensure_project(), "visitor", None, name[:200], frozenset())]
    for actor in actors:
        audit.record(actor, action, **details)
