"""Why this reply: what went into it, as it read then."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from memoryhub.accounts.actors import Permission
from memoryhub.audit import log as audit
from memoryhub.conversations.contexts import failed_turns
from memoryhub.conversations.models import Context, Message
from memoryhub.conversations.sessions import find_message
from memoryhub.dashboard.shared.dialogs import bound, dialog, text_area
from memoryhub.dashboard.shared.explaining import explanation_of
from memoryhub.dashboard.shared.screen import PageRequest, form_screen, link, screen
from memoryhub.dashboard.support.messages import place_of
from memoryhub.dashboard.support.transcripts import numbered_images
from memoryhub.workbench.models import Fork
from memoryhub.workbench.sandbox import hand_over, question_behind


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
