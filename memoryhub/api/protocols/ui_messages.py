"""Translates the UI messages of Vercel's AI SDK to chat messages, and back."""

import mimetypes
from contextlib import suppress
from itertools import zip_longest
from typing import Any, TypedDict

from memoryhub.accounts.models import Project
from memoryhub.api.protocols.reading import (
    as_content,
    image_address_in,
    objects_in,
    string_in,
    unsupported,
)
from memoryhub.api.resources.records import Json
from memoryhub.conversations.incoming import check_totals, parse_message
from memoryhub.conversations.models import Message, Session
from memoryhub.conversations.wire.chat_form import in_chat_form, parts_of, text_part
from memoryhub.core import limits
from memoryhub.core.errors import Invalid, TooLarge
from memoryhub.core.warnings import warn
from memoryhub.text.images import DATA_URL
from memoryhub.text.thinking import without_thinking

ROLES = ("user", "assistant", "system")
# How the types begin of the parts that are for the page, and not for a model.
FOR_THE_PAGE = (
    "data-",
    "step-start",
    "reasoning",
    "source-",
    "tool-",
    "dynamic-tool",
    "custom",
)


class UiMessage(TypedDict):
    id: str
    role: str
    parts: list[dict[str, Any]]


def read_messages(project: Project, raw: Any, session: Session | None) -> list[Message]:
    """Drafts the messages. The page's own id of one is kept in its body."""
    placed = objects_in(raw, "messages")
    check_totals(raw, field="messages")
    loaded = _loaded_from(session, [str(sent.get("id")) for _, sent in placed])
    drafts = []
    next_roles = [sent.get("role") for _, sent in placed[1:]]
    for (place, sent), next_role in zip_longest(placed, next_roles):
        # A page keeps a question that was refused, and sends it with every later one.
        was_passed_over = sent.get("role") == next_role == "user"
        try:
            message = _chat_message(sent, place)
            draft = parse_message(project, message, place)
        except (Invalid, TooLarge) as refusal:
            if not was_passed_over:
                raise
            warn(f"An earlier message was left out. {refusal.message}")
            continue
        if not message["content"] and (was_passed_over or draft.role != "user"):
            # Also a reply that failed, or was stopped, before its first word.
            continue
        original = loaded.get(str(sent.get("id")))
        if original and ui_message(original)["parts"] == sent["parts"]:
            draft.fingerprints += f" {original.fingerprints}"
        drafts.append(draft)
    return drafts


def _loaded_from(session: Session | None, sent_ids: list[str]) -> dict[str, Message]:
    """The stored messages among those sent. Their UI form may have lost details."""
    if session is None:
        return {}
    found = session.messages.filter(public_id__in=sent_ids)
    return {message.public_id: message for message in found}


def _chat_message(sent: Json, place: str) -> Json:
    role = sent.get("role")
    if role not in ROLES:
        raise Invalid(
            f"{place}.role must be one of: {', '.join(ROLES)}.", field=f"{place}.role"
        )
    placed = objects_in(sent.get("parts"), f"{place}.parts")
    parts = [_chat_part(part, at) for at, part in placed]
    message = {"role": role, "content": as_content([part for part in parts if part])}
    if role == "user" and sent.get("id"):
        message["id"] = limits.check_id(sent["id"], field=f"{place}.id")
    return message


def _chat_part(part: Json, place: str) -> Json | None:
    kind = string_in(part, "type", place)
    if kind == "text":
        text = string_in(part, "text", place)
        return text_part(text) if text.strip() else None
    if kind.startswith(FOR_THE_PAGE):
        return None
    if kind != "file":
        raise unsupported(kind, f"{place}.type", "Send text and file parts.")
    media_type = string_in(part, "mediaType", place)
    if not media_type.startswith("image"):
        raise unsupported(media_type, f"{place}.mediaType", "Attach only images.")
    address = image_address_in(part, "url", place)
    return {"type": "image_url", "image_url": {"url": address}}


def ui_message(message: Message) -> UiMessage:
    content = in_chat_form(message.as_sent())["content"]
    if message.role == "assistant" and isinstance(content, str):
        content = without_thinking(content)
    parts = [_ui_part(part) for part in parts_of(content)]
    return {"id": message.public_id, "role": message.role, "parts": parts}


def _ui_part(part: Json) -> Json:
    if part["type"] == "text":
        return text_part(part["text"])
    address = part["image_url"]["url"]
    return {"type": "file", "mediaType": _media_type(address), "url": address}


def _media_type(address: str) -> str:
    if header := DATA_URL.match(address):
        address = header.group()
    guessed = ""
    # An address is stored as it was sent, so it may be no URL at all.
    with suppress(ValueError):
        guessed = mimetypes.guess_type(address)[0] or ""
    return guessed if guessed.startswith("image/") else "image/*"
