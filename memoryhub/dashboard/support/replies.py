"""Why this reply: what went into it, as it read then."""

from dataclasses import dataclass
from itertools import count
from typing import Any

from django import forms
from django.db.models import Prefetch
from django.http import HttpResponse
from django.shortcuts import render

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.audit import log as audit
from memoryhub.chat.prompt import Prompt
from memoryhub.conversations.contexts import failed_turns
from memoryhub.conversations.models import Context, ContextItem, Message
from memoryhub.conversations.sessions import find_message, messages_for
from memoryhub.dashboard.shared.dialogs import bound, dialog, text_area
from memoryhub.dashboard.shared.screen import PageRequest, form_screen, link, screen
from memoryhub.dashboard.support.messages import place_of
from memoryhub.dashboard.support.transcripts import numbered_images
from memoryhub.memories.models import Memory, Source
from memoryhub.memories.scopes import memories_for
from memoryhub.text.images import images_in
from memoryhub.text.tokens import content_text
from memoryhub.workbench.models import Fork
from memoryhub.workbench.sandbox import hand_over, question_behind


@dataclass(frozen=True)
class Evidence:
    """An item of a prompt, beside its memory or message as that is now.

    Both are None if the record is gone, or if this person may not see it.
    """

    item: ContextItem
    memory: Memory | None
    message: Message | None

    @property
    def has_changed(self) -> bool:
        return (
            self.memory is not None
            and self.memory.statement != self.item.content
            and not self.item.dropped
        )


def explanation(actor: Actor, prompt: Prompt) -> dict[str, Any]:
    """What pages show of a prompt: the used and the dropped items, and its text."""
    refs = [item.ref for item in prompt.items if item.ref]
    sources = Prefetch(
        "sources", Source.objects.select_related("message")[:3], to_attr="first_sources"
    )
    found = memories_for(actor).select_related("user").prefetch_related(sources)
    memories = found.in_bulk(refs, field_name="public_id")
    messages = messages_for(actor).in_bulk(refs, field_name="public_id")
    evidence = [
        Evidence(item, memories.get(item.ref), messages.get(item.ref))
        for item in prompt.items
    ]
    used = [entry for entry in evidence if not entry.item.dropped]
    # Variables go last: they are in every prompt, so they are the least likely cause.
    used.sort(key=lambda entry: entry.item.kind == "variable")
    return {
        "context": prompt.context,
        "used": used,
        "dropped": [entry for entry in evidence if entry.item.dropped],
        "prompt": _readable(prompt),
    }


def _readable(prompt: Prompt) -> list[tuple[Any, ...]]:
    """Each message with its text and its images, which are numbered throughout."""
    numbers = count()
    shown = []
    for message in prompt.outline:
        images = [(next(numbers), image) for image in images_in(message)]
        shown.append((message, content_text(message.get("content")), images))
    return shown


def explanation_of(actor: Actor, context: Context | None) -> dict[str, Any]:
    if context is None:
        return {}
    return explanation(actor, Prompt.stored(context))


@screen(Permission.READ, or_on_test_users=True)
def why(request: PageRequest, ref: str) -> HttpResponse:
    """Explains a reply, or the failed turn of a question that got none."""
    reply = find_message(request.actor, ref)
    audit.record(request.actor, "reply.view", ref, user=reply.session.user)
    failed = failed_turns([reply]).get(reply.seq)
    if failed:
        question: Message | None = reply
        context: Context | None = Context.objects.get(pk=failed.pk)
    else:
        question, context = question_behind(reply), reply.context
    shown = {
        "reply": reply,
        "session": reply.session,
        "question": question,
        "question_images": numbered_images(question) if question else [],
        **explanation_of(request.actor, context),
    }
    return render(request, "support/why.html", shown)


class HandOver(forms.Form):
    note = text_area("What should they look at?", required=False)


@form_screen(Permission.REVIEW)
def fork(request: PageRequest, ref: str) -> HttpResponse:
    reply = find_message(request.actor, ref)

    def destination(made: Fork) -> str:
        if request.actor.may(Permission.PLAY):
            return link(request, "fork", made.pk)
        return place_of(request, reply)

    return dialog(
        request,
        "Hand to developers",
        lambda data: hand_over(request.actor, reply, data["note"]),
        form=bound(request, HandOver),
        lead=(
            "Developers get this reply in the playground, on a copy of the user's "
            "memory and conversations as they were then. The real user is untouched, "
            "and the copy is erased with them."
        ),
        button="Hand over",
        done="Handed over. Developers will find it in the playground.",
        then=destination,
    )
