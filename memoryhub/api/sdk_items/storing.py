"""Reads, adds and pops a session's items."""

from django.db import transaction
from django.db.models import Q, QuerySet

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.api.sdk_items import claiming, forms
from memoryhub.api.sdk_items.claiming import Given
from memoryhub.api.sdk_items.forms import Json
from memoryhub.audit import log as audit
from memoryhub.changes.kinds import Edit
from memoryhub.changes.messages import change_messages
from memoryhub.conversations import sessions, transcript
from memoryhub.conversations.incoming import draft, parse_messages
from memoryhub.conversations.models import INSTRUCTION_ROLES, Context, Message, Session
from memoryhub.conversations.sessions import LockedSession
from memoryhub.privacy.deletion import delete_message


def messages_of(session: Session) -> QuerySet[Message]:
    """The history, without what /v1 stores for itself when it is the SDK's model.

    That is its memory tools, and the agent's instructions, which the SDK sends anew.
    """
    is_added = Q(body__has_key="sdk")
    # /v1 takes an opening instruction for an older system prompt, and replaces it.
    is_live = Q(replaced=False) | Q(is_added, role__in=INSTRUCTION_ROLES)
    found = session.messages.filter(is_live, seq__gte=session.history_start)
    if session.contexts.exclude(model="").exists():
        found = found.filter(Q(pinned=False) | is_added)
    return found.exclude(origin=Message.Origin.MEMORY_TOOL)


def memory_calls(session: Session) -> set[str]:
    results = session.messages.filter(origin=Message.Origin.MEMORY_TOOL, role="tool")
    return set(map(str, results.values_list("body__tool_call_id", flat=True)))


def parse_items(actor: Actor, items: list[Json]) -> list[Given]:
    drafts = parse_messages(actor.project, [forms.as_message(item) for item in items])
    given = [Given(*pair) for pair in zip(items, drafts, strict=True)]
    for one in given:
        if not one.is_chat:
            # No chat request repeats it, so it is left out of comparisons with them.
            one.draft.fingerprints = ""
    return given


@transaction.atomic
def add(
    actor: Actor,
    session_id: str,
    given: list[Given],
    *,
    user_id: str | None = None,
    agent: str | None = None,
    context_id: str | None = None,
) -> None:
    """`context_id` is the recall that the first reply among them was written with."""
    session, version = transcript.open_for_appending(actor, session_id, user_id, agent)
    new = claiming.claim(session, given)
    replies = [one for one in new if one.is_chat and one.draft.role == "assistant"]
    if context_id and replies:
        replies[0].draft.context = _unanswered_context(session, context_id)
    if new:
        transcript.add_messages(session, version, [one.draft for one in new])


def _unanswered_context(session: Session, context_id: str) -> Context | None:
    """It may have been built before the session's first message was added."""
    is_theirs = Q(session=session) | Q(session=None, user=session.user_id)
    unanswered = Context.objects.filter(project=session.project_id, replies=None)
    return unanswered.filter(is_theirs, public_id=context_id).first()


@transaction.atomic
def pop(actor: Actor, session: Session, message_id: str, count: int) -> bool:
    """Removes the message's last item, if the message still has `count` of them."""
    actor.require(Permission.WRITE, session.user)
    locked = sessions.lock(session)
    message = messages_of(locked).filter(public_id=message_id).first()
    if message is None:
        return False
    items = forms.as_items(message, memory_calls(locked))
    if len(items) != count:
        return False
    if count > 1:
        _shorten(actor, locked, message, items[-1])
        return True
    delete_message(actor, message)
    # The client has dropped it too, so its next request won't repeat it.
    locked = sessions.lock(session)
    locked.deleted_turns = [
        turn for turn in locked.deleted_turns if turn[0] != message.seq
    ]
    locked.save(update_fields=["deleted_turns"])
    return True


def _shorten(actor: Actor, session: LockedSession, reply: Message, last: Json) -> None:
    shorter = draft(actor.project, reply.role, forms.without_last_item(reply, last))
    edit = Edit(shorter.body, None, shorter.fingerprints, shorter.image_data)
    change_messages(session, [reply], edit)
    if not shorter.text and not shorter.tool_calls:
        # Only reasoning is left, which no chat request repeats.
        Message.objects.filter(pk=reply.pk).update(fingerprints="")
    audit.record(
        actor, "message.edit", reply.public_id, user=session.user, version=reply.version
    )
