"""All that is held about one user, as a page that they can read by itself."""

from collections.abc import Collection, Iterator
from operator import attrgetter

from django.template.loader import render_to_string
from django.utils import timezone

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser
from memoryhub.audit import log as audit
from memoryhub.conversations.images import light_batches
from memoryhub.conversations.models import (
    INSTRUCTION_ROLES,
    Context,
    Feedback,
    Flag,
    Message,
    Note,
    Session,
)
from memoryhub.core.database import batches, in_order
from memoryhub.memories.models import Memory, Revision
from memoryhub.ownership.declaration import Audience
from memoryhub.ownership.registry import owned_models, rows_of
from memoryhub.text.images import images_in

TEMPLATE = "support/users/export.html"
# These have a place of their own on the page, or are only in the JSON export.
LAID_OUT = (Session, Message, Context, Feedback, Note, Flag, Memory, Revision)


def _conversation(session: Session, left_out: Collection[Audience]) -> Iterator[str]:
    shown = {"session": session, "with_notes": Audience.NOTES not in left_out}
    yield render_to_string(f"{TEMPLATE}#session", shown)
    messages = session.messages.all()
    if Audience.PROMPTS in left_out:
        messages = messages.exclude(role__in=INSTRUCTION_ROLES)
    for batch in light_batches(in_order(messages, "seq"), 500, attrgetter("body")):
        said = [(message, list(images_in(message.as_sent()))) for message in batch]
        yield render_to_string(f"{TEMPLATE}#messages", {"said": said})


def _other_records(user: EndUser, left_out: Collection[Audience]) -> Iterator[str]:
    """The text of every other labelled record."""
    for model in owned_models():
        declared = model.ownership
        is_listed = declared.label and declared.text and model not in LAID_OUT
        if not is_listed or declared.audience in left_out:
            continue
        rows = rows_of(model, [user.pk]).values("pk", *declared.text)
        for batch in batches(in_order(rows)):
            texts = [row[name] for row in batch for name in declared.text if row[name]]
            shown = {"label": declared.label, "texts": texts}
            yield render_to_string(f"{TEMPLATE}#records", shown)


def _page(user: EndUser, left_out: Collection[Audience]) -> Iterator[str]:
    opening = {"person": user, "now": timezone.now()}
    yield render_to_string(f"{TEMPLATE}#opening", opening)
    memories = user.memories.defer("vector").prefetch_related("revisions", "sources")
    for batch in batches(in_order(memories)):
        yield render_to_string(f"{TEMPLATE}#memories", {"memories": batch})
    sessions = user.sessions.select_related("agent").prefetch_related(
        "feedback", "notes", "flags"
    )
    for session in in_order(sessions):
        yield from _conversation(session, left_out)
    yield from _other_records(user, left_out)
    yield "</main></body></html>\n"


def export_page(
    actor: Actor, user: EndUser, left_out: Collection[Audience]
) -> Iterator[str]:
    actor.require(Permission.EXPORT)
    audit.record(
        actor,
        "user.export",
        f"user:{user.pk}",
        user=user,
        format=["html"],
        left_out=sorted(left_out),
    )
    return _page(user, left_out)
