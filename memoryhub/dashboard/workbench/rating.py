"""Rating a reply in the playground, as its customer could."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render

from memoryhub.accounts.actors import Permission
from memoryhub.conversations import ratings
from memoryhub.conversations.models import Feedback, Message
from memoryhub.conversations.sessions import messages_for
from memoryhub.dashboard.shared.dialogs import bound, dialog, text_area
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    action,
    form_screen,
    link,
    one,
)
from memoryhub.dashboard.workbench.bench import test_users


class Remark(forms.Form):
    rating = forms.ChoiceField(choices=Feedback.Rating.choices)
    comment = text_area("Comment", required=False)


def _reply(request: PageRequest, ref: str) -> Message:
    """Only a test user's: a real customer's rating is theirs to give."""
    messages = messages_for(request.actor, test_users(request.actor))
    return one(messages.select_related("session__user"), "reply", public_id=ref)


@action(Permission.PLAY)
def rate(request: PageRequest, ref: str) -> HttpResponse:
    reply = _reply(request, ref)
    earlier = reply.feedback.first()
    feedback = ratings.rate(
        request.actor,
        reply.session,
        rating=request.POST.get("rating", ""),
        comment=earlier.comment if earlier else "",
        reply=reply,
    )
    shown = {"reply": reply, "feedback": feedback}
    return render(request, "workbench/playground/rating.html", shown)


@form_screen(Permission.PLAY)
def comment(request: PageRequest, ref: str) -> HttpResponse:
    reply = _reply(request, ref)
    session = reply.session

    def save(data: dict[str, Any]) -> None:
        ratings.rate(request.actor, session, reply=reply, **data)

    earlier = reply.feedback.values("rating", "comment").first()
    return dialog(
        request,
        "Rate this reply",
        save,
        form=bound(request, Remark, initial=earlier),
        button="Save",
        done="The rating is saved.",
        then=link(
            request, "playground", user=session.user_id, session=session.external_id
        ),
        stay=True,
    )
