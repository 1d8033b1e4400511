"""All that is held about one user, as a page that they can read. It needs no other file."""

from collections.abc import Iterator

from django.template.loader import render_to_string
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser
from memoryhub.audit import log as audit
from memoryhub.core.database import batches, in_order

TEMPLATE = "users/export.html"


def _page(user: EndUser) -> Iterator[str]:
    yield render_to_string(
        f"{TEMPLATE}#opening", {"person": user, "now": timezone.now()}
    )
    for memories in batches(
        in_order(user.memories.defer("vector").prefetch_related("revisions", "sources"))
    ):
        yield render_to_string(f"{TEMPLATE}#memories", {"memories": memories})
    for session in in_order(
        user.sessions.select_related("agent").prefetch_related("notes", "flags")
    ):
        yield render_to_string(f"{TEMPLATE}#session", {"session": session})
        for messages in batches(in_order(session.messages.all(), "seq")):
            yield render_to_string(f"{TEMPLATE}#messages", {"said": messages})
    yield "</main></body></html>\n"


def export_page(actor: Actor, user: EndUser) -> Iterator[str]:
    actor.require(Permission.EXPORT)
    audit.record(actor, "user.export", f"user:{user.pk}", user=user, format=["html"])
    return _page(user)
