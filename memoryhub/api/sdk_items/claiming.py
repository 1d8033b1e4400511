"""Recognises the items that a session has already, because our /v1 was the model.

/v1 stores a reply before the SDK hands it over. Such a message is "claimed": it gets
the items' own fields, and nothing is stored twice. It can be claimed only once, so the
same words, added again, are a new message.
"""

from dataclasses import dataclass
from itertools import takewhile

from memoryhub.api.sdk_items import forms
from memoryhub.api.sdk_items.forms import Json
from memoryhub.chat.alignment import Known
from memoryhub.conversations import gist
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message
from memoryhub.conversations.sessions import LockedSession

LOOK_BACK = 200
OURS = (Message.Origin.MODEL, Message.Origin.BUILTIN)


@dataclass(frozen=True)
class Given:
    """An item, and the unsaved message that it would become."""

    item: Json
    draft: Message

    @property
    def is_chat(self) -> bool:
        return "sdk_item" not in self.draft.body


Claim = tuple[Message, list[Given]]


def claim(session: LockedSession, given: list[Given]) -> list[Given]:
    """Claims the session's last messages if the items open with them.

    Returns the items that are new.
    """
    tail = _unclaimed(session)
    for start in range(len(tail)):
        if not any(message.origin in OURS for message in tail[start:]):
            break
        claims = _match(tail[start:], given)
        if claims:
            for message, own in claims:
                _mark(message, own)
            return given[sum(len(own) for _, own in claims) :]
    return given


def _unclaimed(session: LockedSession) -> list[Message]:
    """What the session has gained since the SDK last added to it, oldest first."""
    spoken = (
        session.messages.filter(seq__gte=session.history_start, replaced=False)
        .exclude(role__in=INSTRUCTION_ROLES)
        .exclude(origin=Message.Origin.MEMORY_TOOL)
    )
    newest = spoken.order_by("-seq")[:LOOK_BACK].iterator()
    found = list(takewhile(lambda message: not forms.is_from_sdk(message), newest))
    return found[::-1]


def _match(stored: list[Message], given: list[Given]) -> list[Claim]:
    """Deals the first items out to the messages. Nothing, unless each gets some."""
    claims = []
    for message in stored:
        if message.role == "assistant":
            own = _items_of_reply(message, given)
        else:
            own = [one for one in given[:1] if _says_the_same(message, one.draft)]
        if not own:
            return []
        claims.append((message, own))
        given = given[len(own) :]
    return claims


def _says_the_same(message: Message, draft: Message) -> bool:
    if message.role != draft.role:
        return False
    if Known.of_draft(message).matches(Known.of_draft(draft)):
        return True
    return message.role == "assistant" and gist.words(message) == gist.words(draft)


def _items_of_reply(reply: Message, given: list[Given]) -> list[Given]:
    """Its text and calls, with the reasoning that comes before or between them."""
    open_calls = [call.get("id") for call in reply.tool_calls]
    has_text = False
    count = 0
    for place, one in enumerate(given, start=1):
        if forms.is_call(one.item) and one.item["call_id"] in open_calls:
            open_calls.remove(one.item["call_id"])
            count = place
        elif one.item.get("role") == "assistant" and not has_text:
            has_text = True
            # Otherwise it is the reply's only if one of the reply's calls follows.
            if _says_the_same(reply, one.draft):
                count = place
        elif one.is_chat:
            break
    return given[:count]


def _mark(message: Message, own: list[Given]) -> None:
    if message.role == "assistant":
        outlines = [forms.outline_of(one.item) for one in own]
        message.body |= {"sdk_items": outlines}
    else:
        message.body |= {"sdk": own[0].draft.body["sdk"]}
    message.save(update_fields=["body"])
