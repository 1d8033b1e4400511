"""What staff do to one message."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect

from memoryhub.accounts.actors import Permission
from memoryhub.audit import log as audit
from memoryhub.conversations.models import Message
from memoryhub.conversations.sessions import find_message
from memoryhub.core.errors import Invalid
from memoryhub.dashboard.shared.dialogs import bound, dialog, text_area, version_field
from memoryhub.dashboard.shared.screen import PageRequest, form_screen, screen
from memoryhub.dashboard.support.notes import flag_dialog, place_in
from memoryhub.privacy.amending import content_with_text, edit_message
from memoryhub.privacy.redaction import redact as redact_message


def place_of(request: PageRequest, message: Message) -> str:
    return place_in(request, message.session_id, at=message.seq)


@screen(Permission.READ, or_on_test_users=True)
def locate(request: PageRequest, ref: str) -> HttpResponse:
    return redirect(place_of(request, find_message(request.actor, ref)))


class Edit(forms.Form):
    content = text_area("Message", rows=8, required=False, strip=False)
    version = version_field()


@form_screen(Permission.WRITE, or_on_test_users=True)
def edit(request: PageRequest, ref: str) -> HttpResponse:
    message = find_message(request.actor, ref)

    def save(data: dict[str, Any]) -> None:
        edit_message(
            request.actor,
            message,
            content=content_with_text(message, data["content"]),
            expected_version=data["version"],
        )

    if request.method != "POST":
        audit.record(request.actor, "message.view", ref, user=message.session.user)
    current = {"content": message.text, "version": message.version}
    return dialog(
        request,
        "Edit message",
        save,
        form=bound(request, Edit, initial=current),
        lead="Prompts that were already sent keep the old text. To remove it from "
        "those too, redact it.",
        button="Save",
        done="The message is saved.",
        then=place_of(request, message),
    )


class Redaction(forms.Form):
    text = forms.CharField(
        label="Text to remove",
        required=False,
        help_text="Case and spacing don't matter.",
        # Keeps it out of the browser's suggestions, and out of drafts.
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    whole = forms.BooleanField(label="Remove the whole message instead", required=False)


@form_screen(Permission.WRITE, or_on_test_users=True)
def redact(request: PageRequest, ref: str) -> HttpResponse:
    message = find_message(request.actor, ref)

    def remove(data: dict[str, Any]) -> None:
        if data["whole"]:
            redact_message(request.actor, message, None)
        elif data["text"]:
            redact_message(request.actor, message, data["text"])
        else:
            raise Invalid("Type the text to remove, or tick the box.", field="text")

    return dialog(
        request,
        "Redact",
        remove,
        form=bound(request, Redaction),
        lead="The text is removed for good from all of this user's messages, "
        "memories, prompts and notes.",
        button="Redact",
        done="The text is redacted.",
        then=place_of(request, message),
        danger=True,
    )


@form_screen(Permission.REVIEW)
def flag(request: PageRequest, ref: str) -> HttpResponse:
    message = find_message(request.actor, ref)
    return flag_dialog(request, message.session, message)
