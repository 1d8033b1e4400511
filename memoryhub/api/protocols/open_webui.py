"""What Open WebUI's requests say beyond OpenAI's protocol."""

import re
from collections.abc import Sequence

from memoryhub.api.endpoint import Call
from memoryhub.api.protocols.turns import header_id
from memoryhub.conversations.models import INSTRUCTION_ROLES, Message

USER_HEADER = "X-OpenWebUI-User-Id"
CHAT_HEADER = "X-OpenWebUI-Chat-Id"
# Not sent by default. A connection can set it to {{TASK}}, which is empty for a turn.
TASK_HEADER = "X-OpenWebUI-Task"
TEMPORARY_CHAT = re.compile(r"(temporary|local)(:|$)")
CHANNEL = "channel:"

# Its default prompts for titles, tags, follow-ups, searches, images and autocompletion.
TASK_HEADING = "### Task:"
TASK_SUBJECT = re.compile(r"chat[ _]history|autocompletion", re.IGNORECASE)
# The same heading opens a real question, if documents were retrieved for it.
RETRIEVED = re.compile(r"^<context>", re.MULTILINE)
HISTORY = re.compile(r"^<chat_history>", re.MULTILINE)
# The openings of its other prompts: for an emoji, to merge replies and to choose tools.
OTHER_TASKS = (
    "Your task is to reflect the speaker's likely facial expression",
    "You have been provided with a set of responses from various models",
    "Available Tools:",
)


def user_id(call: Call) -> str | None:
    return _header(call, USER_HEADER)


def session_id(call: Call) -> str | None:
    """The chat's id. A channel's names no session, since several people share it."""
    chat_id = _header(call, CHAT_HEADER)
    if chat_id and chat_id.startswith(CHANNEL):
        return None
    return chat_id


def is_off_the_record(call: Call, drafts: Sequence[Message]) -> bool:
    """Whether this is a temporary chat, or a prompt that Open WebUI wrote itself."""
    headers = call.request.headers
    if headers.get(TASK_HEADER) or TEMPORARY_CHAT.match(headers.get(CHAT_HEADER, "")):
        return True
    said = [draft for draft in drafts if draft.role not in INSTRUCTION_ROLES]
    if len(said) != 1:
        return False
    prompt = said[0].text.lstrip()
    # Without its headers the sender may be any app, so only the full form counts.
    is_sender_known = USER_HEADER in headers or CHAT_HEADER in headers
    if is_sender_known and drafts[0].text.startswith(OTHER_TASKS):
        return True
    own_words = RETRIEVED.split(prompt, maxsplit=1)[0]
    has_heading = prompt.startswith(TASK_HEADING)
    if HISTORY.search(own_words):
        return has_heading or is_sender_known
    return has_heading and is_sender_known and bool(TASK_SUBJECT.search(own_words))


def _header(call: Call, name: str) -> str | None:
    # A header that is filled in from a template is empty when there is no value.
    if not call.request.headers.get(name):
        return None
    return header_id(call, name)
